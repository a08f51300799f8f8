#!/bin/sh
# The nnet stage of a real run with tdnn-1024, against what `drover bench train` predicts for its frames.
# usage: gpu_stage.sh DROVER CORPUS LEXICON TIMES SHARDS_PER_ITERATION EPOCHS
set -eu
drover=${1:?usage: gpu_stage.sh DROVER CORPUS LEXICON TIMES SHARDS_PER_ITERATION EPOCHS}
corpus=$(cd "$2" && pwd) lexicon=$3
. "$(dirname "$0")/common.sh"
. "$(dirname "$0")/gpu_common.sh"

repeat "$corpus" "$4"
quietly align "$out/many" "$lexicon" "$out/run" --gpu yes --set "$tdnn_1024" --set mono.iterations=6 \
    --set tri.iterations=2 --set tri.states=4096 --set tri.gaussians=8000 --set sat.iterations=0 \
    --set egs.chunk_frames=150 --set nnet.minibatch_chunks=128 --set nnet.replicas=1 \
    --set nnet.realignments=0 --set nnet.shards_per_iteration="$5" --set nnet.epochs="$6"
grep '^Aligned\|^note' "$out/log"
timeline "$out/run"
states=$(query "$out/run" "SELECT CAST(value AS INT) FROM metrics WHERE name = 'states'")
"$drover" bench train --net tdnn-1024 --inputs 80 --outputs "$states" --adam | tee "$out/bench"
step_ms=$(awk '/ms\/step/ { print $3 }' "$out/bench")
query "$out/run" "SELECT printf('%d states, %d iterations, %d steps: predicted %.1f s, took %.1f s', $states,
    max(iteration), sum(steps), sum(steps) * $step_ms / 1000, max(ended_at) - min(started_at))
    FROM attempts JOIN (SELECT *, json_extract(result, '\$.facts.steps') AS steps FROM jobs) AS j
    ON j.id = job WHERE stage = 'nnet'"
