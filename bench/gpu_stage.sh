#!/bin/sh
# The stages of a default run, and its nnet stage against what `drover bench train` predicts for its frames.
# From 28 hours the default network is that benchmark's tdnn-1024; build/bench/copies makes so much speech.
# usage: gpu_stage.sh DROVER CORPUS LEXICON [OPTIONS]
set -eu
drover=${1:?usage: gpu_stage.sh DROVER CORPUS LEXICON [OPTIONS]} corpus=$2 lexicon=$3
shift 3
. "$(dirname "$0")/common.sh"
. "$(dirname "$0")/gpu_common.sh"

watched "$out/run" align "$corpus" "$lexicon" --gpu yes "$@"
grep '^Aligned\|^note' "$out/log"
timeline "$out/run"
query "$out/run" "SELECT printf('  iteration %d: %d steps in %.2f s, %d shards read', iteration,
    json_extract(result, '\$.facts.steps'), ended_at - started_at, json_extract(result, '\$.facts.shards_read'))
    FROM attempts JOIN jobs ON jobs.id = job WHERE kind = 'nnet-train' ORDER BY started_at"
states=$(query "$out/run" "SELECT CAST(value AS INT) FROM metrics WHERE name = 'states'")
"$drover" bench train --net tdnn-1024 --inputs 80 --outputs "$states" --adam | tee "$out/bench"
speed=$(awk '/ms\/step/ { print $5 }' "$out/bench")
query "$out/run" "SELECT printf('%d states, %.1f M frames in %.1f s: %.2f M a second, %.0f%% of the benchmark',
        $states, frames / 1e6, seconds, frames / seconds / 1e6, 100 * frames / seconds / $speed)
    FROM (SELECT max(value) AS frames FROM metrics WHERE name = 'trained_frames'),
        (SELECT max(ended_at) - min(started_at) AS seconds FROM attempts JOIN jobs ON jobs.id = job
        WHERE stage = 'nnet')"
