#!/bin/sh
# drover lm against KenLM: the perplexity of every tenth sentence, as KenLM's query finds it in both
# models, and the time and memory of estimating them.
# usage: lm.sh DROVER KENLM_BIN LIBRISPEECH_FOLDER      (needs dict-gcide and GNU time)
set -eu
drover=${1:?usage: lm.sh DROVER KENLM_BIN LIBRISPEECH_FOLDER} kenlm=$2 libri=$3
. "$(dirname "$0")/common.sh"

find "$libri/" -name '*.trans.txt' | LC_ALL=C sort | xargs cat | cut -d ' ' -f 2- >"$out/libri"
zcat /usr/share/dictd/gcide.dict.dz | LC_ALL=C tr '[:upper:]' '[:lower:]' |
    LC_ALL=C tr -cs 'a-z.;' ' ' | tr '.;' '\n' | grep '[a-z]' >"$out/gcide"

perplexity() {
    "$kenlm/query" -v summary "$1" <"$out/held-out" 2>/dev/null | awk '/including OOVs/ { print $NF }'
}

# compare TEXT ORDER THRESHOLDS MEGABYTES
compare() {
    awk 'NR % 10' "$out/$1" >"$out/train"
    awk 'NR % 10 == 0' "$out/$1" >"$out/held-out"
    echo "$1, $(wc -w <"$out/train") words, order $2, pruned $3, $4 MB:"
    quietly lm "$out/train" "$out/drover.arpa" --order "$2" --prune "$3" --megabytes "$4"
    echo "  drover $(perplexity "$out/drover.arpa"), $(usage)"
    # shellcheck disable=SC2046 # a word for each threshold
    /usr/bin/time -f '%e s and %M kB' -o "$out/kenlm.time" "$kenlm/lmplz" -o "$2" -S "$4M" -T "$out" \
        --prune $(echo "$3" | tr , ' ') <"$out/train" >"$out/kenlm.arpa" 2>/dev/null
    echo "  KenLM  $(perplexity "$out/kenlm.arpa"), $(cat "$out/kenlm.time")"
}

compare libri 3 0 1000
compare libri 4 0,0,1 1000
compare gcide 3 0 1000
compare gcide 5 0,1,1,2 100
