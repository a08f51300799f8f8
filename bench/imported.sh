#!/bin/sh
# Aligns a corpus with a Kaldi or MFA model and no refiner, and compares the times with the toolkit's
# own. Those are REFERENCE, as `drover evaluate` takes it. Without one, `mfa align` makes them, and
# both programs are timed on two cores.
# usage: imported.sh DROVER CORPUS LEXICON MODEL [REFERENCE]           (needs GNU time, and maybe mfa)
set -eu
drover=${1:?usage: imported.sh DROVER CORPUS LEXICON MODEL [REFERENCE]} corpus=$2 lexicon=$3 model=$4
. "$(dirname "$0")/common.sh"

quietly align "$corpus" "$lexicon" "$out/drover" --model "$model" --gpu no --workers 2 \
    --set boundaries.refine=false
echo "drover: $(usage)"
own=$(cut -d ' ' -f 1 "$out/time")
if [ $# -lt 5 ]; then
    MFA_ROOT_DIR="$out/root" /usr/bin/time -q -o "$out/time" -f '%e %U %S %M' \
        mfa align -j 2 "$corpus" "$lexicon" "$model" "$out/mfa" >"$out/log" 2>&1 || { cat "$out/log" && exit 1; }
    echo "mfa: $(usage)"
    awk -v own="$own" '{ printf "drover is %.1f times as fast\n", $1 / own }' "$out/time"
fi
"$drover" evaluate "${5:-$out/mfa}" "$out/drover"
