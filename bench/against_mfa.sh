#!/bin/sh
# Times the default recipe and `mfa train -j 2`, one after the other, on one corpus.
# usage: against_mfa.sh DROVER CORPUS LEXICON        (mfa and GNU time must be on the path)
set -eu
drover=${1:?usage: against_mfa.sh DROVER CORPUS LEXICON} corpus=$2 lexicon=$3
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT

timed() {
    name=$1
    shift
    env time -o "$out/$name.time" -f '%e %U %S' "$@" >"$out/log" 2>&1 || { cat "$out/log" && exit 1; }
}

# The Montreal Forced Aligner wants a tab after the word, and no "(2)" on a variant.
sed -E 's/\([0-9]+\)//; s/[[:space:]]+/\t/' "$lexicon" >"$out/lexicon.dict"
timed drover "$drover" align "$corpus" "$lexicon" "$out/drover" --gpu no --workers 2
timed mfa env MFA_ROOT_DIR="$out/root" mfa train -j 2 "$corpus" "$out/lexicon.dict" "$out/model.zip" \
    --output_directory "$out/mfa"
cat "$out/drover.time" "$out/mfa.time" | awk '
    { wall[NR] = $1; printf "%-7s %7.1f s, %7.1f CPU s\n", NR == 1 ? "drover" : "mfa", $1, $2 + $3 }
    END { printf "drover is %.1f times as fast\n", wall[2] / wall[1] }'
