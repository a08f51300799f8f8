#!/bin/sh
# The error rate, time and memory of decoding a test set in LibriSpeech's layout on one core, as it is and joined
# into one recording.
# usage: decode_long.sh DROVER COPIES_PROGRAM TEST LEXICON ARPA MODEL                  (needs sox and GNU time)
set -eu
drover=${1:?usage: decode_long.sh DROVER COPIES_PROGRAM TEST LEXICON ARPA MODEL} lexicon=$4 arpa=$5 model=$6
. "$(dirname "$0")/common.sh"
export XDG_CACHE_HOME="$out/cache"

decode() {
    rm -rf "$out/run"
    quietly decode "$out/$1" "$lexicon" "$out/run" --model "$model" --lm "$arpa" --gpu no --workers 1
    echo "$1: $(grep '^Word error' "$out/log") $(usage)"
}

"$2" "$3" "$out/utterances" 1
mkdir "$out/one" "$out/joined"
find "$out/utterances" -name '*.wav' | LC_ALL=C sort >"$out/list"
cp "$(head -1 "$out/list")" "$out/one"
while read -r file; do
    sox "$file" -t s16 -
    { cat "${file%.wav}.lab" && echo; } >>"$out/joined/all.lab"
done <"$out/list" | sox -t s16 -r 16000 -c 1 - "$out/joined/all.wav"

decode one >/dev/null
decode utterances
decode joined
