#!/bin/sh
# Trains the default recipe on a corpus, and scores the alignments of the GMM and of the network.
# usage: accuracy.sh DROVER DATA SCORER [OPTION...]
#   DATA holds corpus/, lexicon.txt and ref/. SCORER is run as: python3 SCORER DATA/ref OUT
set -eu

drover=${1:?usage: accuracy.sh DROVER DATA SCORER [OPTION...]} data=$2 scorer=$3
shift 3
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT

for model in gmm nnet; do
    "$drover" align "$data/corpus" "$data/lexicon.txt" "$out/$model" --set final_model=$model "$@" \
        >"$out/log" 2>&1 || [ $? -eq 3 ] || { cat "$out/log" && exit 1; }
    grep -E '^(Aligned|Final model)' "$out/log"
    python3 "$scorer" "$data/ref" "$out/$model"
done
