#!/bin/sh
# Joins a corpus into one recording with one transcript, and moves its reference times to match.
# usage: join.sh DATA OUT TIMES [CLIP]                                              (needs sox)
#   DATA holds corpus/, lexicon.txt and ref/; OUT gets the same. The corpus is repeated TIMES times.
#   CLIP is untranscribed sound, put before the first utterance, in the middle and after the last.
set -eu

data=${1:?usage: join.sh DATA OUT TIMES [CLIP]} out=$2 times=$3 clip=${4:-}
mkdir -p "$out/corpus" "$out/ref"
cp "$data/lexicon.txt" "$out/lexicon.txt"
for _ in $(seq "$times"); do
    find -L "$data/corpus" -name '*.flac' -o -name '*.wav' | LC_ALL=C sort
done | awk -v clip="$clip" '
    { files[NR] = $0 }
    END {
        for (i = 0; i <= NR; i++) {
            if (i > 0) print files[i]
            if (clip != "" && (i == 0 || i == int(NR / 2) || i == NR)) print clip
        }
    }' >"$out/parts"

while read -r file; do
    sox -D "$file" -t s16 -r 16000 -c 1 - | tee -a "$out/raw" | wc -c | tr '\n' ' '
    basename "${file%.*}"
    [ "$file" = "$clip" ] || { cat "${file%.*}.lab" && echo; } >&3
done <"$out/parts" >"$out/sizes" 3>"$out/corpus/joined.lab"
sox -t s16 -r 16000 -c 1 "$out/raw" "$out/corpus/joined.wav"

for tier in words phones; do
    awk 'NR == FNR { lines[$1] = lines[$1] $3 " " $4 " " $5 " "; next }
        {
            count = split(lines[$2], f, " ")
            for (i = 1; i < count; i += 3) printf "joined 1 %.4f %s %s\n", f[i] + at, f[i + 1], f[i + 2]
            at += $1 / 32000
        }' "$data/ref/$tier.ctm" "$out/sizes" >"$out/ref/$tier.ctm"
done
rm "$out/raw" "$out/parts" "$out/sizes"
