#!/bin/sh
# Seconds of audio for each second of CPU time, over all that aligning with a saved model
# takes. The best of three.
# usage: speed.sh DROVER CORPUS LEXICON MODEL                                      (needs GNU time)
set -eu
drover=${1:?usage: speed.sh DROVER CORPUS LEXICON MODEL} corpus=$2 lexicon=$3 model=$4
. "$(dirname "$0")/common.sh"

for scorer in gmm nnet combined; do
    for _ in 1 2 3; do
        rm -rf "$out/run"
        quietly align "$corpus" "$lexicon" "$out/run" --model "$model" --gpu no --workers 1 \
            --set final_model=$scorer
        awk -F '\t' 'NR == FNR { split($0, t, " "); next } { seconds += $5 }
            END { printf "%.0f\n", seconds / (t[2] + t[3]) }' "$out/time" "$out/run/utterances.tsv"
    done | sort -n | tail -n 1 | sed "s/.*/$scorer: & times real time/"
done
