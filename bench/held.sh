#!/bin/sh
# Draws out the vowels of a corpus, as a singer would, and scores the default recipe on it with and without
# `features.squeeze`. The middle of each vowel gains from 0.05 to 1.5 s.
# usage: held.sh DROVER DATA VOWELS                            (needs sox and praat)
#   DATA is as for accuracy.sh. VOWELS is a regular expression for their names.
set -eu
drover=${1:?usage: held.sh DROVER DATA VOWELS} data=$2 vowels=$3
. "$(dirname "$0")/common.sh"

mkdir "$out/ref"
find "$data/corpus" -name '*.lab' | sort | while read -r text; do
    stem=${text%.lab}
    id=$(basename "$stem") folder=$out/corpus/$(basename "$(dirname "$stem")")
    mkdir -p "$folder"
    cp "$text" "$folder"
    # Praat makes a sound at most three times as long, so it gets silence to spare.
    for audio in "$stem".*; do [ "$audio" = "$text" ] || sox "$audio" "$out/in.wav" pad 0 20; done
    seconds=$(awk -v id="$id" -v vowels="$vowels" -v out="$out" -v padded="$(soxi -D "$out/in.wav")" '
        function moved(time,  i, sum) {
            for (i = 1; i <= count; i++) sum += middle[i] < time ? gain[i] : 0
            return time + sum
        }
        function say(line) { print line >(out "/stretch.praat") }
        function slow(from, to, factor) {
            say("Add point: " from - 0.0005 ", 1\nAdd point: " from + 0.0005 ", " factor)
            say("Add point: " to - 0.0005 ", " factor "\nAdd point: " to + 0.0005 ", 1")
        }
        BEGIN {
            say("Read from file: \"in.wav\"\nedited = To Manipulation: 0.01, 60, 600")
            say("Create DurationTier: \"slow\", 0, " padded)
        }
        $1 != id { next }
        NR == FNR && $5 ~ vowels && $4 > 0.04 {
            middle[++count] = $3 + $4 / 2
            gain[count] = 0.05 * 30 ^ (FNR * 0.618034 % 1)
            slow($3 + 0.3 * $4, $3 + 0.7 * $4, 1 + gain[count] / (0.4 * $4))
        }
        { print id, 1, moved($3), moved($3 + $4) - moved($3), $5 >>(out "/ref/" (NR == FNR ? "phones" : "words") ".ctm") }
        END {
            say("plusObject: edited\nReplace duration tier\nselectObject: edited")
            say("Get resynthesis (overlap-add)\nSave as WAV file: \"slow.wav\"")
            print moved(padded - 20)
        }' "$data/ref/phones.ctm" "$data/ref/words.ctm")
    HOME=$out praat --run "$out/stretch.praat" 2>"$out/log" || { cat "$out/log" && exit 1; }
    sox "$out/slow.wav" "$folder/$id.wav" trim 0 "$seconds"
done

for squeeze in true false; do
    quietly align "$out/corpus" "$data/lexicon.txt" "$out/run" --gpu no --set features.squeeze=$squeeze
    echo "features.squeeze=$squeeze: $(score "$out/ref" "$out/run")"
done
