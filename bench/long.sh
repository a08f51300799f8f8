#!/bin/sh
# A corpus joined four times into one recording: trained on from nothing, and aligned with the model
# of the separate files.
# usage: long.sh DROVER DATA                   (accuracy.sh describes DATA; needs sox and GNU time)
set -eu
drover=${1:?usage: long.sh DROVER DATA} data=$2
. "$(dirname "$0")/common.sh"

measure() {
    name=$1 from=$2
    shift 2
    quietly align "$from/corpus" "$from/lexicon.txt" "$out/$name" --gpu no "$@"
    echo "$name: $(usage)"
    "$drover" evaluate "$from/ref" "$out/$name"
}
"$(dirname "$0")/join.sh" "$data" "$out/data" 4
measure separate "$data"
measure aligned "$out/data" --model "$out/separate/model.drover"
measure trained "$out/data"
