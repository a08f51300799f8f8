#!/bin/sh
# Trains the default recipe on a corpus, and scores the alignment of each final model.
# usage: accuracy.sh DROVER DATA [OPTION...]
#   DATA holds corpus/, lexicon.txt and ref/. The last has words.ctm and phones.ctm.
set -eu
drover=${1:?usage: accuracy.sh DROVER DATA [OPTION...]} data=$2
shift 2
. "$(dirname "$0")/common.sh"

for model in auto nnet gmm; do
    quietly align "$data/corpus" "$data/lexicon.txt" "$out/run" --set final_model=$model "$@"
    grep -E '^(Aligned|Final model)' "$out/log"
    score "$data/ref" "$out/run"
done
