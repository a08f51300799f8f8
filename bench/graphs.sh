#!/bin/sh
# The time and memory of a lang folder, and of HCLG for a 20,000-word trigram model, which is made
# from the text of Debian's fortunes.
# usage: graphs.sh DROVER LEXICON MODEL CORPUS      (needs fortunes, sqlite3 and GNU time)
#   MODEL has the phones of LEXICON, an English dictionary in lower case. CORPUS is decoded with it.
set -eu
drover=${1:?usage: graphs.sh DROVER LEXICON MODEL CORPUS} lexicon=$2 model=$3 corpus=$4
. "$(dirname "$0")/common.sh"

quietly lang "$lexicon" "$out/lang"
echo "lang folder of $(wc -l <"$lexicon") entries: $(usage)"

find /usr/share/games/fortunes -type f ! -name '*.*' | LC_ALL=C sort | xargs cat |
    tr '[:upper:]' '[:lower:]' | tr -c "a-z'.!?%" ' ' | tr '.!?%' '\n' >"$out/text"
tr -s ' ' '\n' <"$out/text" | awk 'NR == FNR { known[$1]; next } $1 in known' "$lexicon" - |
    sort | uniq -c | sort -rn | awk 'NR <= 20000 { print $2 }' >"$out/words"
awk 'NR == FNR { kept[$1]; next }
    NF { printf "<s>"; for (i = 1; i <= NF; i++) if ($i in kept) printf " %s", $i; print " </s>" }' \
    "$out/words" "$out/text" >"$out/sentences"
quietly lm "$out/sentences" "$out/lm.arpa" --verbatim
grep '^ngram' "$out/lm.arpa"

export XDG_CACHE_HOME="$out/cache"
quietly decode "$corpus" "$lexicon" "$out/run" --model "$model" --lm "$out/lm.arpa" --gpu no
sqlite3 "$out/run/jobs.db" "SELECT 'HCLG', name, round(value, 1) FROM metrics WHERE stage = 'graph'"
echo "all of decoding: $(usage)"
