#!/bin/sh
# Times `drover check` on copies of a corpus of speakers' folders.
# usage: check.sh DROVER CORPUS LEXICON COPIES
set -eu
drover=${1:?usage: check.sh DROVER CORPUS LEXICON COPIES}
. "$(dirname "$0")/common.sh"

mkdir "$out/many"
for copy in $(seq "$4"); do
    cp -rL "$2" "$out/many/$copy"
done
quietly check "$out/many" "$3"
echo "$(tail -n 1 "$out/log") $(usage)"
