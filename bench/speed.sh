#!/bin/sh
# Seconds of audio for each second of CPU time, over all that aligning with a saved model takes; the
# best of three. For the scorers with a network, it is also measured with exact_scores, and the two
# results' boundaries are compared.
# usage: speed.sh DROVER CORPUS LEXICON MODEL [SCORER...]                          (needs GNU time)
set -eu
drover=${1:?usage: speed.sh DROVER CORPUS LEXICON MODEL [SCORER...]} corpus=$2 lexicon=$3 model=$4
. "$(dirname "$0")/common.sh"
shift 4
[ $# -gt 0 ] || set -- gmm nnet combined

# Takes the scorer and exact_scores, and leaves its results in a folder named for the latter.
measure() {
    for _ in 1 2 3; do
        rm -rf "${out:?}/$2"
        quietly align "$corpus" "$lexicon" "$out/$2" --model "$model" --gpu no --workers 1 \
            --set final_model="$1" --set exact_scores="$2"
        awk -F '\t' 'NR == FNR { split($0, t, " "); next } { seconds += $5 }
            END { printf "%.0f\n", seconds / (t[2] + t[3]) }' "$out/time" "$out/$2/utterances.tsv"
    done | sort -n | tail -n 1 | sed "s/.*/$1, exact_scores=$2: & times real time/"
}

for scorer; do
    measure "$scorer" false
    [ "$scorer" != gmm ] || continue
    measure "$scorer" true
    "$drover" evaluate "$out/true" "$out/false"
done
