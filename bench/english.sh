#!/bin/sh
# The ready English model: its accuracy, also through a telephone band and with a tenth of the words
# guessed, and its speed on one short file and on an hour. It needs SoX.
# usage: english.sh DROVER CORPUS REFERENCE CMUDICT
# CORPUS has a folder of FLAC and .lab files for each speaker, as TIMIT's sample does.
set -eu
drover=${1:?usage: english.sh DROVER CORPUS REFERENCE CMUDICT} corpus=$2 reference=$3 cmudict=$4
. "$(dirname "$0")/common.sh"

# usage: measure NAME ARGUMENT...
measure() {
    name=$1
    shift
    quietly align "$@" "$out/$name" --gpu no
    echo "$name: $(score "$reference" "$out/$name")"
}
measure wide-band "$corpus" --model english

for file in "$corpus"/*/*.flac; do
    copy=$out/line/${file#"$corpus"/}
    mkdir -p "${copy%/*}"
    sox -R -V1 "$file" -r 8000 -e u-law "${copy%.flac}.wav" sinc 300-3400
    cp "${file%.flac}.lab" "${copy%/*}"
done
measure telephone "$out/line" --model english

# A tenth of the different words are taken out of the lexicon.
cat "$corpus"/*/*.lab | tr -cs "[:alpha:]'" '\n' | tr '[:upper:]' '[:lower:]' | sort -u | awk 'NR % 10 == 0' >"$out/taken"
awk 'NR == FNR { taken[$1]; next } { word = $1; sub(/\(.*/, "", word) } !(word in taken)' "$out/taken" "$cmudict" >"$out/less.dict"
quietly pack english "$out/less.drover" --lexicon "$out/less.dict"
measure guessed "$corpus" --model "$out/less.drover"
grep '^Words not' "$out/log"

# usage: align_joined NAME MILLISECONDS
align_joined() {
    name=$1 left=$2
    set --
    while [ "$left" -gt 0 ]; do
        for file in "$corpus"/*/*.flac; do
            [ "$left" -gt 0 ] || break
            left=$((left - $(soxi -s "$file") * 1000 / $(soxi -r "$file")))
            set -- "$@" "$file"
            cat "${file%.flac}.lab" >>"$out/$name.txt"
        done
    done
    sox "$@" "$out/$name.wav"
    quietly align "$out/$name.wav" "$out/$name" --model english --gpu no --workers 2
    echo "$(soxi -D "$out/$name.wav") s of speech: $(usage)"
}
align_joined short 10000
align_joined hour 3600000
