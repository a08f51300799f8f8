#!/bin/bash
# Kills a CPU run with SIGKILL again and again, at random moments and with random numbers of
# workers, and compares its outputs with those of an unbroken run on one worker.
# usage: kills.sh DROVER CORPUS LEXICON [LONGEST_LIFE_MS]
set -eu

drover=${1:?usage: kills.sh DROVER CORPUS LEXICON [LONGEST_LIFE_MS]} corpus=$2 lexicon=$3
life=${4:-2000}
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT
"$drover" align "$corpus" "$lexicon" "$out/unbroken" --gpu no --workers 1 >"$out/log" 2>&1 || [ $? -eq 3 ]

kills=0 orphans=0
while ((kills < 1000)); do
    "$drover" align "$corpus" "$lexicon" "$out/killed" --gpu no --workers $((1 + RANDOM % 4)) >"$out/log" 2>&1 &
    sleep "$((RANDOM % life))e-3"
    family=$(pgrep -P $! | paste -sd , -)
    family=$(echo "$family" | tr , ' '; [ -z "$family" ] || pgrep -P "$family" || true)
    kill -9 $! 2>/dev/null || true
    status=0
    wait $! 2>/dev/null || status=$?
    ((status == 137)) || break
    kills=$((kills + 1))
    sleep 0.2
    for pid in $family; do
        ! grep -qs '^State:.[^Z]' "/proc/$pid/status" || orphans=$((orphans + 1))
    done
done

echo "$kills kills, $orphans orphans, last exit status $status"
for file in words.ctm phones.ctm model.drover; do
    cmp "$out/unbroken/$file" "$out/killed/$file"
    echo "$file is identical"
done
((orphans == 0))
