#!/bin/sh
# Decodes a test set in LibriSpeech's layout on one core, with the graph already built: at several beams, and joined
# into one recording.
# usage: decode.sh DROVER COPIES_PROGRAM TEST LEXICON ARPA MODEL                       (needs sox and GNU time)
set -eu
drover=${1:?usage: decode.sh DROVER COPIES_PROGRAM TEST LEXICON ARPA MODEL} lexicon=$4 arpa=$5 model=$6
. "$(dirname "$0")/common.sh"
export XDG_CACHE_HOME="$out/cache"

decode() {
    rm -rf "$out/run"
    quietly decode "$out/$1" "$lexicon" "$out/run" --model "$model" --lm "$arpa" --gpu no --workers 1 \
        --set test.beam="$2"
    echo "$1, beam $2: $(grep '^Word error' "$out/log") $(usage)"
}

"$2" "$3" "$out/utterances" 1
mkdir "$out/one" "$out/joined"
find "$out/utterances" -name '*.wav' | LC_ALL=C sort >"$out/list"
cp "$(head -1 "$out/list")" "$out/one"
while read -r file; do
    sox "$file" -t s16 -
    { cat "${file%.wav}.lab" && echo; } >>"$out/joined/all.lab"
done <"$out/list" | sox -t s16 -r 16000 -c 1 - "$out/joined/all.wav"

decode one 16 >/dev/null
for beam in 11 13 16 20; do
    decode utterances $beam
done
decode joined 16
