#!/bin/sh
# Holds out a random tenth of a lexicon's words, and counts those whose first guess is none of their
# pronunciations.
# usage: g2p.sh DROVER LEXICON
set -eu
drover=${1:?usage: g2p.sh DROVER LEXICON} lexicon=$2
. "$(dirname "$0")/common.sh"

awk -v out="$out" 'BEGIN { srand(1) }
    { sub(/\([0-9]+\)$/, "", $1) }
    !($1 in held) && (held[$1] = rand() < 0.1) { print $1 >(out "/words") }
    { print >(out (held[$1] ? "/right" : "/learnt")) }' "$lexicon"
quietly g2p "$out/learnt" "$out/words"
awk -v words="$(wc -l <"$out/words")" '{ $1 = $1 } NR == FNR { right[$0]; next } { good += $0 in right }
    END { printf "%.1f%% of %d words are wrong; ", 100 * (1 - good / words), words }' "$out/right" "$out/log"
usage
