#!/bin/bash
# Times the whole of `drover align --model` with tdnn-1024 on a GPU, and compares its boundaries with the
# CPU's.
# usage: gpu_align.sh DROVER CORPUS LEXICON TIMES       (CORPUS holds WAV files, and is repeated)
set -eu
drover=${1:?usage: gpu_align.sh DROVER CORPUS LEXICON TIMES} corpus=$(cd "$2" && pwd) lexicon=$3
. "$(dirname "$0")/common.sh"
. "$(dirname "$0")/gpu_common.sh"

quietly align "$corpus" "$lexicon" "$out/trained" --gpu yes --set "$(layers 1024)" \
    --set nnet.learning_rate=0.001 --set nnet.minibatch_chunks=32 --set nnet.epochs=3 \
    --set egs.shard_frames=50000 --set nnet.replicas=1 --set nnet.realignments=0
model=$out/trained/model.drover
quietly align "$corpus" "$lexicon" "$out/cpu" --model "$model" --gpu no
quietly align "$corpus" "$lexicon" "$out/gpu" --model "$model" --gpu yes --workers 2 --set gpu.batches=always
python3 -c 'import sys
def edges(path):
    return {(f[0], f[4], round(100 * float(f[2])) + shift) for f in map(str.split, open(path)) for shift in (-1, 0, 1)}
cpu = edges(sys.argv[1])
gpu = [(f[0], f[4], round(100 * float(f[2]))) in cpu for f in map(str.split, open(sys.argv[2]))]
print(f"{100 * sum(gpu) / len(gpu):.2f}% of {len(gpu)} phones start within a frame of where the CPU has them")' \
    "$out/cpu/phones.ctm" "$out/gpu/phones.ctm"

repeat "$corpus" "$4"
for _ in 1 2; do
    rm -rf "$out/run"
    started=$EPOCHREALTIME
    quietly align "$out/many" "$lexicon" "$out/run" --model "$model" --gpu yes
    awk -F '\t' -v from="$started" -v to="$EPOCHREALTIME" '$2 == "aligned" { seconds += $5 } END {
        printf "%.1f h in %.2f s: %.0f times real time\n", seconds / 3600, to - from, seconds / (to - from) }' \
        "$out/run/utterances.tsv"
    timeline "$out/run"
done
grep note "$out/log" || true
