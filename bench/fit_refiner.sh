#!/bin/sh
# Fits the built-in boundary refiner to the alignments of several kinds of model, and writes its weights. It then scores
# the default model with three more refiners, each on the third of the speakers that was left out of its fit.
# usage: fit_refiner.sh DROVER FIT_REFINER DATA WEIGHTS [OPTION...]
#   FIT_REFINER is build/bench/fit_refiner, and WEIGHTS is acoustic/boundaries/weights.inc. DATA is as for
#   accuracy.sh, with a folder for each speaker.
set -eu
drover=${1:?usage: fit_refiner.sh DROVER FIT_REFINER DATA WEIGHTS [OPTION...]} fit=$2 data=$3 weights=$4
shift 4
. "$(dirname "$0")/common.sh"

train() {
    name=$1 corpus=$2
    shift 2
    quietly align "$corpus" "$data/lexicon.txt" "$out/runs/$name" --set boundaries.refine=false "$@"
}
train default "$data/corpus" "$@"
train network "$data/corpus" --model "$out/runs/default/model.drover" --set final_model=nnet "$@"
set -- --set final_model=gmm "$@"
train narrow "$data/corpus" --set features.sample_rate=8000 --set seed=1 "$@"
train monophones "$data/corpus" --set tri.iterations=0 --set sat.iterations=0 --set seed=2 "$@"
count=0
for speaker in "$data"/corpus/*/; do
    train "speaker$count" "$speaker" "$@"
    find "$speaker" -name '*.lab' | sed 's|.*/||; s/.lab$//' >>"$out/fold$((count % 3))"
    count=$((count + 1))
done
shift 2

"$fit" "$data/ref" "$out"/runs/* >"$out/weights" &
for fold in 0 1 2; do
    awk 'NR == FNR { left[$1]; next } !($1 in left)' "$out/fold$fold" "$data/ref/phones.ctm" >"$out/phones$fold.ctm"
    "$fit" --attach "$out/runs/default/model.drover" "$out/model$fold" "$out/phones$fold.ctm" "$out"/runs/* &
done
wait
[ -s "$out/weights" ] && cp "$out/weights" "$weights"

mkdir "$out/held_out"
for fold in 0 1 2; do
    quietly align "$data/corpus" "$data/lexicon.txt" "$out/run" --model "$out/model$fold" "$@"
    for tier in words phones; do
        awk 'NR == FNR { left[$1]; next } { id = $1; sub(".*/", "", id) } id in left' "$out/fold$fold" \
            "$out/run/$tier.ctm" >>"$out/held_out/$tier.ctm"
    done
done
echo "unrefined: $(score "$data/ref" "$out/runs/default")"
echo "refined, on speakers left out: $(score "$data/ref" "$out/held_out")"
