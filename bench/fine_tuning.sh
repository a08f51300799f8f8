#!/bin/sh
# Word error rates of a saved model, of that model adapted on a tenth of a training set, and of
# models trained on that tenth alone. The tenth is every tenth speaker, counting from FIRST (0 to 9).
# usage: fine_tuning.sh DROVER MODEL TRAIN TEST LEXICON ARPA [FIRST [OPTION...]]
set -eu
drover=${1:?usage: fine_tuning.sh DROVER MODEL TRAIN TEST LEXICON ARPA [FIRST [OPTION...]]}
model=$2 train=$3 test=$4 lexicon=$5 arpa=$6 first=${7:-0}
shift $(($# < 7 ? 6 : 7))
. "$(dirname "$0")/common.sh"

mkdir "$out/tenth"
find "$train" -mindepth 1 -maxdepth 1 -type d | LC_ALL=C sort |
    awk -v first="$first" '(NR - 1) % 10 == first' |
    while read -r speaker; do cp -r "$speaker" "$out/tenth"; done

report() {
    echo "$1: $(grep -h '^Word error\|^Aligned' "$out/log" | tr '\n' ' ')"
}

quietly decode "$test" "$lexicon" "$out/saved" --model "$model" --lm "$arpa" "$@"
report "the saved model"
quietly align "$out/tenth" "$lexicon" "$out/adapted" --start-from "$model" \
    --set test.corpus="$test" --lm "$arpa" "$@"
report "adapted on the tenth"
for objective in cross-entropy lf-mmi; do
    quietly align "$out/tenth" "$lexicon" "$out/$objective" --set nnet.objective=$objective \
        --set test.corpus="$test" --lm "$arpa" "$@"
    report "the tenth alone, $objective"
done
