#!/bin/bash
# Times the whole of `drover decode` on a GPU with the graph already built, and watches its memory. The corpus
# is WAV files of 16 kHz, such as build/bench/copies makes. The graph stays in the user's cache, so a second run is quick.
# usage: gpu_decode.sh DROVER CORPUS LEXICON ARPA MODEL [OPTION...]
set -eu
drover=${1:?usage: gpu_decode.sh DROVER CORPUS LEXICON ARPA MODEL [OPTION...]} corpus=$2 lexicon=$3 arpa=$4 model=$5
shift 5
. "$(dirname "$0")/common.sh"
. "$(dirname "$0")/gpu_common.sh"

# Lines of the GPU's busy share and megabytes, and of the kilobytes of drover's processes: their RSS, which
# counts a shared library once for each, and their PSS, which counts it once.
watch_memory() {
    while sleep 0.3 && [ -d "$out" ] && [ ! -e "$out/done" ]; do
        echo "$(nvidia-smi --query-gpu=utilization.gpu,memory.used --format=csv,noheader,nounits | head -1)," \
            "$(pgrep -x "$(basename "$drover")" | sed 's|.*|/proc/&/smaps_rollup|' | xargs -r cat 2>/dev/null |
                awk '{ sum[$1] += $2 } END { print sum["Rss:"] + 0 ",", sum["Pss:"] + 0 }')"
    done
}

build_graph "$corpus"
seconds=$(find "$corpus" -name '*.wav' -printf '%s\n' | awk '{ sum += $1 - 44 } END { print sum / 32000 }')
watch_memory >"$out/watched" &
started=$EPOCHREALTIME
quietly decode "$corpus" "$lexicon" "$out/run" --model "$model" --lm "$arpa" --gpu yes "$@"
ended=$EPOCHREALTIME
touch "$out/done"

awk -F , -v from="$started" -v to="$ended" -v seconds="$seconds" '
    function sampled(i) { return NR > 20 ? int(i * NR / 20) : i }
    function row(name, column, unit) {
        printf "  %s:", name
        for (i = 1; i <= 20 && i <= NR; i++) printf " %.1f", value[sampled(i), column] / unit
        print ""
    }
    { busy += $1; for (i = 2; i <= 4; i++) value[NR, i] = $i }
    END { printf "%.1f h in %.2f s: %.0f times real time; the GPU is busy for %.0f%%\n",
            seconds / 3600, to - from, seconds / (to - from), busy / NR
        row("GB on the GPU", 2, 1e3); row("GB of RSS", 3, 1e6); row("GB of PSS", 4, 1e6) }' "$out/watched"
grep '^Word error' "$out/log"
timeline "$out/run"
