#!/bin/bash
# Times the whole of `drover align --model` on a GPU, on copies of a part of LibriSpeech, and compares the
# boundaries in a few speakers of one copy with the CPU's. With no MODEL, it trains one on the part itself.
# usage: gpu_align.sh DROVER COPIES_PROGRAM CORPUS LEXICON COUNT [MODEL]
set -eu
drover=${1:?usage: gpu_align.sh DROVER COPIES_PROGRAM CORPUS LEXICON COUNT [MODEL]} corpus=$3 lexicon=$4
. "$(dirname "$0")/common.sh"
. "$(dirname "$0")/gpu_common.sh"

model=${6:-$out/trained/model.drover}
[ $# -ge 6 ] || quietly align "$corpus" "$lexicon" "$out/trained" --gpu yes
"$2" "$corpus" "$out/many" "$5"
sync -f "$out"

for turn in 1 2; do
    watched "$out/run$turn" align "$out/many" "$lexicon" --model "$model" --gpu yes
    timeline "$out/run$turn"
    grep note "$out/log" || true
done
cmp "$out/run1/phones.ctm" "$out/run2/phones.ctm"

mkdir "$out/few"
find "$out/many" -mindepth 1 -maxdepth 1 -type d | sort | head -3 | xargs -d '\n' cp -rl -t "$out/few"
quietly align "$out/few" "$lexicon" "$out/cpu" --model "$model" --gpu no --set exact_scores=true
quietly align "$out/few" "$lexicon" "$out/gpu" --model "$model" --gpu yes --workers 2 --set gpu.batches=always
python3 -c 'import sys
def starts(path):
    return [(f[0], f[4], round(100 * float(f[2]))) for f in map(str.split, open(path))]
cpu = {(name, phone, frame + shift) for name, phone, frame in starts(sys.argv[1]) for shift in (-1, 0, 1)}
near = [start in cpu for start in starts(sys.argv[2])]
print(f"{100 * sum(near) / len(near):.2f}% of {len(near)} phones start within a frame of where the CPU has them")' \
    "$out/cpu/phones.ctm" "$out/gpu/phones.ctm"
