#!/bin/sh
# Training speed on a GPU, over 20,000 steps too, beside PyTorch's; and LF-MMI's beside cross-entropy's.
# usage: gpu_train.sh DROVER TORCH_SCRIPT
set -eu
drover=${1:?usage: gpu_train.sh DROVER TORCH_SCRIPT} peer=$2
. "$(dirname "$0")/common.sh"

"$drover" bench train --gpu yes --soak 20000
"$drover" bench train --gpu yes --net tdnnf-768 --adam --chunks 64
python3 -u "$peer" 2>"$out/log" || { cat "$out/log" && exit 1; }
