#!/bin/sh
# The nnet stage of a real run: its time against what `drover bench train` predicts for its frames, and
# the speed, CPU share and memory of each iteration. NET is tdnn-1024 (the default) or tdnn-256. Few
# GPU_MEGABYTES stand for a corpus that is too large for the GPU.
# usage: gpu_stage.sh DROVER CORPUS LEXICON TIMES SHARDS_PER_ITERATION EPOCHS [NET [GPU_MEGABYTES]]
set -eu
drover=${1:?usage: gpu_stage.sh DROVER CORPUS LEXICON TIMES SHARDS_PER_ITERATION EPOCHS [NET [GPU_MEGABYTES]]}
corpus=$(cd "$2" && pwd) lexicon=$3 net=${7:-tdnn-1024}
case $net in
tdnn-1024) states_max=4096 frames=150 chunks=128 ;;
tdnn-256) states_max=512 frames=50 chunks=32 ;;
*) echo "NET is tdnn-1024 or tdnn-256, not $net." >&2 && exit 2 ;;
esac
. "$(dirname "$0")/common.sh"
. "$(dirname "$0")/gpu_common.sh"

repeat "$corpus" "$4"
# Until this ends: the time, the CPU seconds so far of all drover's processes and of the host, and the
# megabytes of drover's largest process.
python3 -uc 'import glob, os, sys, time
def use(path):
    try:
        fields = open(path).read().split()
    except OSError:
        return 0, 0
    return (int(fields[13]) + int(fields[14]), int(fields[23])) if fields[1] == "(drover)" else (0, 0)
hertz, page = os.sysconf("SC_CLK_TCK"), os.sysconf("SC_PAGE_SIZE")
while os.path.exists(sys.argv[1]):
    user, nice, system, _, _, irq, softirq = map(int, open("/proc/stat").readline().split()[1:8])
    ticks, pages = zip(*map(use, glob.glob("/proc/[0-9]*/stat")))
    print(time.time(), sum(ticks) / hertz, (user + nice + system + irq + softirq) / hertz,
          max(pages) * page / 1e6)
    time.sleep(0.1)' "$out" >"$out/busy" &
quietly align "$out/many" "$lexicon" "$out/run" --gpu yes --set "$(layers "${net#tdnn-}")" \
    --set mono.iterations=6 --set tri.iterations=2 --set tri.states="$states_max" --set tri.gaussians=8000 \
    --set sat.iterations=0 --set egs.chunk_frames="$frames" --set nnet.minibatch_chunks="$chunks" \
    --set nnet.replicas=1 --set nnet.realignments=0 --set nnet.shards_per_iteration="$5" --set nnet.epochs="$6" \
    --set gpu.megabytes="${8:-auto}"
grep '^Aligned\|^note' "$out/log"
timeline "$out/run"
query "$out/run" "SELECT started_at, ended_at, json_extract(result, '\$.facts.steps'),
    json_extract(result, '\$.facts.shards_read')
    FROM attempts JOIN jobs ON jobs.id = job WHERE kind = 'nnet-train' ORDER BY started_at" |
    awk 'NR == FNR { from[NR] = $1; to[NR] = $2; steps[NR] = $3; read[NR] = $4; count = NR; next }
        { for (i in from) if (last[1] >= from[i] && $1 <= to[i]) {
              for (c = 1; c <= 3; c++) { sum[i, c] += $c - last[c]; all[c] += $c - last[c] }
              if ($4 > peak[i]) peak[i] = $4 }
          split($0, last) }
        END { for (i = 1; i <= count; i++) if (sum[i, 1])
                  printf "  iteration %d: %d steps of %.3f ms, %d shards read, %.2f of a core, %.0f MB\n", i,
                      steps[i], (to[i] - from[i]) * 1000 / steps[i], read[i], sum[i, 2] / sum[i, 1], peak[i]
              if (all[1])
                  printf "While training, drover uses %.2f of a core, and the whole host %.2f.\n",
                      all[2] / all[1], all[3] / all[1]
              else print "The iterations were too short to sample: raise SHARDS_PER_ITERATION." }' - "$out/busy"
states=$(query "$out/run" "SELECT CAST(value AS INT) FROM metrics WHERE name = 'states'")
"$drover" bench train --net "$net" --inputs 80 --outputs "$states" --adam | tee "$out/bench"
step_ms=$(awk '/ms\/step/ { print $3 }' "$out/bench")
query "$out/run" "SELECT printf('%d states, %d iterations, %d steps: predicted %.1f s, took %.1f s', $states,
    max(iteration), sum(steps), sum(steps) * $step_ms / 1000, max(ended_at) - min(started_at))
    FROM attempts JOIN (SELECT *, json_extract(result, '\$.facts.steps') AS steps FROM jobs) AS j
    ON j.id = job WHERE stage = 'nnet'"
