#!/bin/sh
# The nnet stage of a real run with tdnn-1024, against what `drover bench train` predicts for its frames.
# usage: gpu_stage.sh DROVER CORPUS LEXICON TIMES SHARDS_PER_ITERATION EPOCHS
set -eu
drover=${1:?usage: gpu_stage.sh DROVER CORPUS LEXICON TIMES SHARDS_PER_ITERATION EPOCHS}
corpus=$(cd "$2" && pwd) lexicon=$3
. "$(dirname "$0")/common.sh"
. "$(dirname "$0")/gpu_common.sh"

repeat "$corpus" "$4"
# The time, and the CPU seconds so far of all drover's processes and of the host, until this ends.
python3 -uc 'import glob, os, sys, time
def ticks(path):
    try:
        fields = open(path).read().split()
    except OSError:
        return 0
    return int(fields[13]) + int(fields[14]) if fields[1] == "(drover)" else 0
hertz = os.sysconf("SC_CLK_TCK")
while os.path.exists(sys.argv[1]):
    user, nice, system, _, _, irq, softirq = map(int, open("/proc/stat").readline().split()[1:8])
    own = sum(map(ticks, glob.glob("/proc/[0-9]*/stat")))
    print(time.time(), own / hertz, (user + nice + system + irq + softirq) / hertz)
    time.sleep(0.25)' "$out" >"$out/busy" &
quietly align "$out/many" "$lexicon" "$out/run" --gpu yes --set "$tdnn_1024" --set mono.iterations=6 \
    --set tri.iterations=2 --set tri.states=4096 --set tri.gaussians=8000 --set sat.iterations=0 \
    --set egs.chunk_frames=150 --set nnet.minibatch_chunks=128 --set nnet.replicas=1 \
    --set nnet.realignments=0 --set nnet.shards_per_iteration="$5" --set nnet.epochs="$6"
grep '^Aligned\|^note' "$out/log"
timeline "$out/run"
query "$out/run" "SELECT started_at, ended_at FROM attempts JOIN jobs ON jobs.id = job WHERE kind = 'nnet-train'" |
    awk 'NR == FNR { from[NR] = $1; to[NR] = $2; next }
        { for (i in from) if (last[1] >= from[i] && $1 <= to[i]) for (c = 1; c <= 3; c++) sum[c] += $c - last[c]
          split($0, last) }
        END { printf "While training, drover uses %.2f of a core, and the whole host %.2f.\n",
            sum[2] / sum[1], sum[3] / sum[1] }' - "$out/busy"
states=$(query "$out/run" "SELECT CAST(value AS INT) FROM metrics WHERE name = 'states'")
"$drover" bench train --net tdnn-1024 --inputs 80 --outputs "$states" --adam | tee "$out/bench"
step_ms=$(awk '/ms\/step/ { print $3 }' "$out/bench")
query "$out/run" "SELECT printf('%d states, %d iterations, %d steps: predicted %.1f s, took %.1f s', $states,
    max(iteration), sum(steps), sum(steps) * $step_ms / 1000, max(ended_at) - min(started_at))
    FROM attempts JOIN (SELECT *, json_extract(result, '\$.facts.steps') AS steps FROM jobs) AS j
    ON j.id = job WHERE stage = 'nnet'"
