#!/bin/sh
# Trains the default recipe on a corpus, and scores the alignment of each final model.
# usage: accuracy.sh DROVER DATA SCORER [OPTION...]
#   DATA holds corpus/, lexicon.txt and ref/. SCORER is run as: python3 SCORER DATA/ref OUT
set -eu
drover=${1:?usage: accuracy.sh DROVER DATA SCORER [OPTION...]} data=$2 scorer=$3
shift 3
. "$(dirname "$0")/common.sh"

for model in auto nnet gmm; do
    quietly align "$data/corpus" "$data/lexicon.txt" "$out/run" --set final_model=$model "$@"
    grep -E '^(Aligned|Final model)' "$out/log"
    python3 "$scorer" "$data/ref" "$out/run"
done
