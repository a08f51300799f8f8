#!/bin/sh
# Training speed on a GPU, over 20,000 steps too, beside PyTorch's; and LF-MMI's beside cross-entropy's.
# usage: gpu_train.sh DROVER TORCH_SCRIPT
set -eu
drover=${1:?usage: gpu_train.sh DROVER TORCH_SCRIPT} peer=$2
. "$(dirname "$0")/common.sh"

for net in tdnn-1024 tdnn-256; do
    "$drover" bench train --gpu yes --net $net --soak 20000
done
for chunks in 64 128; do
    "$drover" bench train --gpu yes --net tdnnf-768 --adam --chunks $chunks
done
python3 -u "$peer" 2>"$out/log" || { cat "$out/log" && exit 1; }
