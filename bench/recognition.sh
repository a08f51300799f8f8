#!/bin/sh
# Word error rates of each final model, with sclite's beside them, and the speed of aligning the
# training set again with the saved model.
# usage: recognition.sh DROVER TRAIN TEST LEXICON ARPA               (needs sctk, sox and GNU time)
set -eu
drover=${1:?usage: recognition.sh DROVER TRAIN TEST LEXICON ARPA} train=$2 test=$3 lexicon=$4 arpa=$5
. "$(dirname "$0")/common.sh"

for model in auto nnet gmm; do
    quietly align "$train" "$lexicon" "$out/run" --gpu no --set test.corpus="$test" --lm "$arpa" \
        --set final_model=$model
    [ $model != auto ] || cp "$out/run/model.drover" "$out/model"
    for side in ref hyp; do
        awk '{ $1 = ""; print $0, "(s_" NR ")" }' "$out/run/decode/$side.txt" >"$out/$side"
    done
    echo "$model: $(grep '^Word error' "$out/log")" \
        "sclite: $(sctk sclite -r "$out/ref" trn -h "$out/hyp" trn -i rm -o rsum stdout |
            awk '/Sum/ { printf "%d errors in %d words", $11, $5 }')"
done
"$(dirname "$0")/speed.sh" "$drover" "$train" "$lexicon" "$out/model"
