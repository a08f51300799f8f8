#!/bin/sh
# Each speaker's utterances joined into one recording, with a plain transcript and with subtitles
# whose times are up to 2 s off. Both are aligned with MODEL, or without one trained on from nothing.
# usage: subtitles.sh DROVER DATA [MODEL]      (accuracy.sh describes DATA; needs sox)
set -eu
drover=${1:?usage: subtitles.sh DROVER DATA [MODEL]} data=$2 model=${3:-}
. "$(dirname "$0")/common.sh"

mkdir -p "$out/one/corpus" "$out/plain" "$out/subtitles" "$out/ref"
cp -R "$data/lexicon.txt" "$data/ref" "$out/one"
for folder in "$data"/corpus/*/; do
    speaker=$(basename "$folder")
    ln -sfn "$(realpath "$folder")" "$out/one/corpus/speaker"
    "$(dirname "$0")/join.sh" "$out/one" "$out/joined" 1
    for tier in words phones; do
        sed "s/^joined/$speaker/" "$out/joined/ref/$tier.ctm" >>"$out/ref/$tier.ctm"
    done
    mv "$out/joined/corpus/joined.lab" "$out/plain/$speaker.lab"
    mv "$out/joined/corpus/joined.wav" "$out/plain/$speaker.wav"
    ln "$out/plain/$speaker.wav" "$out/subtitles"
    # A cue for each utterance. Its error is its own, so cues overlap, swap and leave speech out.
    find -L "$folder" -name '*.flac' -o -name '*.wav' | LC_ALL=C sort | while read -r file; do
        echo "$(soxi -D "$file") $(cat "${file%.*}.lab")"
    done | awk '
        function clock(s) {
            s = int(1000 * (s < 0 ? 0 : s))
            return sprintf("%02d:%02d:%02d,%03d", s / 3600000, s / 60000 % 60, s / 1000 % 60, s % 1000)
        }
        {
            off = NR * 37 % 41 / 10 - 2
            printf "%d\n%s --> %s\n", NR, clock(at + off), clock(at + $1 + off)
            at += $1
            print substr($0, length($1) + 2) "\n"
        }' >"$out/subtitles/$speaker.srt"
done

for kind in plain subtitles; do
    quietly align "$out/$kind" "$data/lexicon.txt" "$out/$kind.out" --gpu no ${model:+--model "$model"}
    echo "$kind:"
    "$drover" evaluate "$out/ref" "$out/$kind.out"
done
