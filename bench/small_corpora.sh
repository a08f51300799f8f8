#!/bin/sh
# Trains from nothing on a corpus as a whole, on each of its speakers alone, and on its first two speakers and all of them
# joined into one recording each, in one folder. With BEFORE, another drover, it also sorts both programs' gross errors.
# usage: [BEFORE=DROVER] small_corpora.sh DROVER DATA [OPTION...]                     (needs sox)
#   DATA is as for accuracy.sh, with a folder for each speaker. A corpus with none is only trained on whole.
set -eu
drover=${1:?usage: small_corpora.sh DROVER DATA [OPTION...]} data=$(cd "$2" && pwd)
shift 2
bench=$(dirname "$0")
. "$bench/common.sh"

measure() {
    name=$1 from=$2
    shift 2
    quietly align "$from/corpus" "$data/lexicon.txt" "$out/runs/$name" --gpu no "$@"
    echo "$name: $(score "$from/ref" "$out/runs/$name")"
}

# Adds a speaker's recordings and references to the corpus in $2.
add_speaker() {
    mkdir -p "$2/corpus" "$2/ref"
    ln -s "$1" "$2/corpus"
    ln -sf "$data/lexicon.txt" "$2"
    for tier in words phones; do
        find -L "$1" -name '*.lab' | sed 's|.*/||; s/.lab$//' | awk 'NR == FNR { own[$1]; next } $1 in own' - \
            "$data/ref/$tier.ctm" >>"$2/ref/$tier.ctm"
    done
}

# Adds the one recording of the joined corpus in $1, under the name $2, to the corpus in $3.
add_joined() {
    mkdir -p "$3/corpus" "$3/ref"
    cp "$1/corpus/joined.wav" "$3/corpus/$2.wav"
    cp "$1/corpus/joined.lab" "$3/corpus/$2.lab"
    for tier in words phones; do
        awk -v id="$2" '{ $1 = id; print }' "$1/ref/$tier.ctm" >>"$3/ref/$tier.ctm"
    done
}

measure whole "$data" "$@"
if [ -n "${BEFORE:-}" ]; then
    (drover=$BEFORE && measure before "$data" "$@")
    python3 "$bench/gross_errors.py" "$data/ref" "$out/runs/before" "$out/runs/whole"
fi

count=0
for folder in "$data"/corpus/*/; do
    [ -d "$folder" ] || exit 0
    speaker=$(basename "$folder") count=$((count + 1))
    add_speaker "${folder%/}" "$out/alone/$speaker"
    measure "speaker $speaker" "$out/alone/$speaker" "$@"
    "$bench/join.sh" "$out/alone/$speaker" "$out/joined/$speaker" 1
    add_joined "$out/joined/$speaker" "$speaker" "$out/all_joined"
    [ $count -gt 2 ] || add_joined "$out/joined/$speaker" "$speaker" "$out/two_joined"
    [ $count -gt 2 ] || add_speaker "${folder%/}" "$out/two"
done
measure "two speakers" "$out/two" "$@"
measure "two speakers, joined" "$out/two_joined" "$@"
measure "all speakers, joined" "$out/all_joined" "$@"
