#!/bin/sh
# Times `drover check` on tables of 10,000 and 100,000 rows, in three formats. The recordings are
# hard links to 1,000 copies of one short file.
# usage: check_rows.sh DROVER WAV
set -eu
drover=${1:?usage: check_rows.sh DROVER WAV}
. "$(dirname "$0")/common.sh"

mkdir "$out/first"
for n in $(seq 1000); do cp "$2" "$out/first/$n.wav"; done
echo 'word W ER D' >"$out/lexicon"

# table SPEAKERS NAME HEADER ROW, where ROW is a format for the speaker and the recording.
table() {
    awk -v speakers="$1" -v header="$3" -v row="$4" 'BEGIN {
        printf header
        for (s = 1; s <= speakers; s++) for (n = 1; n <= 1000; n++) printf row, s, n
    }' >"$out/$1/$2"
    quietly check "$out/$1" "$out/lexicon"
    echo "$2: $(tail -n 1 "$out/log") $(awk '{ printf "%.2f s, %.2f CPU s, %.0f MB", $1, $2 + $3, $4 / 1000 }' "$out/time")"
    rm "$out/$1/$2"
}

for speakers in 10 100; do
    mkdir "$out/$speakers"
    for s in $(seq "$speakers"); do cp -al "$out/first" "$out/$speakers/s$s"; done
    table "$speakers" names.csv 'speaker,file,text\n' 's%d,%d,"word, word"\n'
    table "$speakers" manifest.json '' '{"audio_filepath": "s%d/%d.wav", "text": "word word"}\n'
    table "$speakers" transcripts.txt '' 's%d/%d word word\n'
done
