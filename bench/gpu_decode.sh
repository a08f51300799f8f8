#!/bin/bash
# Times the whole of `drover decode` on a GPU, on copies of a part of LibriSpeech with the graph already built,
# with and without lattices. It also gives the error rate of a test set, as usual and in little memory.
# usage: gpu_decode.sh DROVER COPIES_PROGRAM CORPUS COUNT TEST LEXICON ARPA MODEL...
set -eu
drover=${1:?usage: gpu_decode.sh DROVER COPIES_PROGRAM CORPUS COUNT TEST LEXICON ARPA MODEL...}
copies=$2 corpus=$3 count=$4 test=$5 lexicon=$6 arpa=$7
shift 7
. "$(dirname "$0")/common.sh"
. "$(dirname "$0")/gpu_common.sh"
export XDG_CACHE_HOME=$out/cache

decode() {
    rm -rf "$out/run"
    quietly decode "$1" "$lexicon" "$out/run" --model "$model" --lm "$arpa" --gpu yes "${@:2}"
}

# Lines of the GPU's busy share and megabytes, and of the megabytes that drover's processes hold.
watch_memory() {
    while sleep 0.25; do
        echo "$(nvidia-smi --query-gpu=utilization.gpu,memory.used --format=csv,noheader,nounits | head -1)," \
            "$(ps -C "$(basename "$drover")" -o rss= | awk '{ sum += $1 } END { print sum / 1000 }')"
    done
}

time_copies() {
    watch_memory >"$out/watched" &
    local started=$EPOCHREALTIME
    decode "$out/many" "$@"
    local ended=$EPOCHREALTIME
    kill $!
    awk -F , -v from="$started" -v to="$ended" -v seconds="$seconds" -v name="$*" '
        { busy += $1; gpu[NR] = $2; host[NR] = $3 }
        END { printf "%s: %.1f h in %.2f s: %.0f times real time; the GPU is busy for %.0f%%\n  GB on the GPU/host:",
                name, seconds / 3600, to - from, seconds / (to - from), busy / NR
            for (i = 1; i <= 10; i++) printf " %.1f/%.1f", gpu[int(i * NR / 10)] / 1000, host[int(i * NR / 10)] / 1000
            print "" }' "$out/watched"
    timeline "$out/run"
}

"$copies" "$corpus" "$out/many" "$count"
sync -f "$out"
seconds=$(find "$out/many" -name '*.wav' -printf '%s\n' | awk '{ sum += $1 - 44 } END { print sum / 32000 }')

for model; do
    echo "$model"
    for setting in test.beam=16 gpu.megabytes=2000; do
        decode "$test" --set $setting --set jobs.shard_seconds=2000 --set gpu.batches=always
        echo "$setting: $(grep '^Word error' "$out/log")"
    done
    time_copies --set test.lattices=false
    time_copies --set test.lattices=true
done
