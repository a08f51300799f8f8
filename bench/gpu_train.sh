#!/bin/sh
# Training speed on a GPU, over 20,000 steps too, beside PyTorch's.
# usage: gpu_train.sh DROVER TORCH_SCRIPT
set -eu
drover=${1:?usage: gpu_train.sh DROVER TORCH_SCRIPT} peer=$2
. "$(dirname "$0")/common.sh"

"$drover" bench train --gpu yes --soak 20000
python3 -u "$peer" 2>"$out/log" || { cat "$out/log" && exit 1; }
