#!/bin/sh
# Takes the references of ten utterances of each of two speakers as corrections, and scores the other speakers: without
# them, with a saved model that learns from them, and trained from nothing with them.
# usage: corrections.sh DROVER DATA LEXICON [FIT_REFINER]
#   DATA is as for accuracy.sh, with a folder for each speaker. FIRST, from 1, is the first of the two speakers.
#   With build/bench/fit_refiner, it also starts from a refiner that has been fitted to nothing.
set -eu
drover=${1:?usage: corrections.sh DROVER DATA LEXICON [FIT_REFINER]} data=$2 lexicon=$3 fit=${4:-}
. "$(dirname "$0")/common.sh"

run() {
    name=$1
    shift
    quietly align "$data/corpus" "$lexicon" "$out/$name" "$@"
    echo "$name: $(score "$out/others" "$out/$name")"
}
quietly align "$data/corpus" "$lexicon" "$out/plain"

mkdir "$out/corrected" "$out/others"
awk -F '\t' -v first="${FIRST:-1}" 'NR > 1 && $4 != speaker { speaker = $4; speakers++; count = 0 }
    speakers == first || speakers == first + 1 { sub(".*/", "", $1); print $1, $5, count++ < 10 }' \
    "$out/plain/utterances.tsv" >"$out/theirs"
for tier in words phones; do
    awk 'NR == FNR { theirs[$1]; next } !($1 in theirs)' "$out/theirs" "$data/ref/$tier.ctm" >"$out/others/$tier.ctm"
done
awk '$3 { print $1, $2 }' "$out/theirs" | while read -r id seconds; do
    printf '"ooTextFile" "TextGrid" 0 %s <exists> 2\n' "$seconds"  >"$out/corrected/$id.TextGrid"
    for tier in words phones; do
        awk -v id="$id" -v tier=$tier -v seconds="$seconds" '
            $1 == id { lines = lines $3 " " $3 + $4 " \"" $5 "\"\n"; count++ }
            END { printf "\"IntervalTier\" \"%s\" 0 %s %d\n%s", tier, seconds, count, lines }' "$data/ref/$tier.ctm"
    done >>"$out/corrected/$id.TextGrid"
done

run plain
run saved --model "$out/plain/model.drover" --corrected "$out/corrected"
run trained --corrected "$out/corrected"
[ -n "$fit" ] || exit 0
"$fit" --attach "$out/plain/model.drover" "$out/blank.drover" "$data/ref"
run blank --model "$out/blank.drover"
run blank_taught --model "$out/blank.drover" --corrected "$out/corrected"
