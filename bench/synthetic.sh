#!/bin/sh
# Makes FOLDER/corpus and FOLDER/lexicon.txt: synthetic English in noise, as much as is wanted and with no
# recording twice. Each speaker reads 25 passages of TEXT, which take about three minutes.
# usage: synthetic.sh TEXT SPEAKERS FOLDER                                   (needs espeak-ng and sox)
set -eu
text=${1:?usage: synthetic.sh TEXT SPEAKERS FOLDER} speakers=$2 folder=$3
. "$(dirname "$0")/common.sh"

mkdir -p "$folder/corpus"
LC_ALL=C tr -cs '[:alpha:]' '\n' <"$text" | tr '[:upper:]' '[:lower:]' | grep '[aeiouy]' >"$out/words"
sort -u "$out/words" >"$out/vocabulary"
sed 's/$/./' "$out/vocabulary" | espeak-ng -q -x --sep=' ' -v en-us | tr -d "',_|;:!%=" |
    paste "$out/vocabulary" - >"$folder/lexicon.txt"

# A line for each utterance: its name, voice, pitch and speed; a resonance; the noise's level; its words.
awk -v speakers="$speakers" 'function pick(low, high) { return low + int(rand() * (high - low + 1)) }
    { words[NR] = $0 }
    END { srand(1)
          count = split("m1 m2 m3 m4 m5 m6 m7 f1 f2 f3 f4 f5 Alex Andy Annie Denis Gene Lee Mike adam anika " \
              "belinda boris david ed john linda max paul steph travis zac klatt klatt2 klatt3", voices)
          for (s = 0; s < speakers; s++) {
              voice = voices[pick(1, count)]; pitch = pick(25, 75)
              for (u = 0; u < 25; u++) {
                  printf "s%d/u%d %s %d %d %d %d %d", s, u, voice, pitch + pick(-15, 15), pick(130, 200),
                      pick(300, 4000), pick(-12, 6), pick(-48, -28)
                  first = pick(1, NR - 30)
                  for (left = pick(15, 30); left > 0; left--) printf " %s", words[first++]
                  print "" } } }' "$out/words" >"$out/plan"

# shellcheck disable=SC2016
(cd "$folder/corpus" && xargs -P "$(nproc)" -L 1 sh -ec '
    name=$1 voice=$2 pitch=$3 speed=$4 hertz=$5 boost=$6 noise=$7
    shift 7
    mkdir -p "${name%/*}"
    echo "$*" >"$name.lab"
    espeak-ng -v "en-us+$voice" -p "$pitch" -s "$speed" --stdout "$*" |
        sox -V1 -t wav - "$name.au" gain -12 equalizer "$hertz" 1q "$boost" pad 0.2 norm -6
    sox "$name.au" -p synth pinknoise gain "$noise" | sox -m -v 1 "$name.au" -v 1 -t sox - -b 16 "$name.wav"
    rm "$name.au"' sh <"$out/plan")
