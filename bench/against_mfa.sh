#!/bin/sh
# Times the default recipe and then `mfa train -j 2` on one corpus. The peer is stopped once it has
# taken LIMIT times as long.
# usage: against_mfa.sh DROVER CORPUS LEXICON [LIMIT]                     (needs mfa and GNU time)
set -eu
drover=${1:?usage: against_mfa.sh DROVER CORPUS LEXICON [LIMIT]} corpus=$2 lexicon=$3 limit=${4:-1000}
. "$(dirname "$0")/common.sh"

quietly align "$corpus" "$lexicon" "$out/drover" --gpu no --workers 2
echo "drover: $(usage)"
own=$(cut -d ' ' -f 1 "$out/time")

# The Montreal Forced Aligner wants a tab after the word, and no "(2)" on a variant.
sed -E 's/\([0-9]+\)//; s/[[:space:]]+/\t/' "$lexicon" >"$out/lexicon.dict"
status=0
MFA_ROOT_DIR="$out/root" /usr/bin/time -q -o "$out/time" -f '%e %U %S %M' \
    timeout "$(echo "$own $limit" | awk '{ print $1 * $2 }')" mfa train -j 2 "$corpus" \
    "$out/lexicon.dict" "$out/model.zip" --output_directory "$out/mfa" >"$out/log" 2>&1 || status=$?
[ $status -eq 0 ] || [ $status -eq 124 ] || { cat "$out/log" && exit 1; }
echo "mfa: $(usage)$([ $status -eq 0 ] || echo ', stopped unfinished')"
awk -v own="$own" '{ printf "drover is %.1f times as fast\n", $1 / own }' "$out/time"
