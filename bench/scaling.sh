#!/bin/sh
# Trains on a corpus repeated, each time as new speakers, and gives the CPU time of one pass of each
# kind. The models' sizes are fixed, and the passes fewer than by default. OPTIONs can change both.
# usage: scaling.sh DROVER CORPUS LEXICON "TIMES..." [OPTION...]       (needs sqlite3 and GNU time)
set -eu
drover=${1:?usage: scaling.sh DROVER CORPUS LEXICON TIMES [OPTION...]}
corpus=$(cd "$2" && pwd) lexicon=$3 sizes=$4
shift 4
. "$(dirname "$0")/common.sh"

for times in $sizes; do
    rm -rf "$out/corpus" "$out/run"
    mkdir "$out/corpus"
    for copy in $(seq "$times"); do cp -rs "$corpus" "$out/corpus/$copy"; done
    quietly align "$out/corpus" "$lexicon" "$out/run" --gpu no --set mono.iterations=8 \
        --set tri.iterations=6 --set sat.iterations=1 --set nnet.epochs=1 --set nnet.realignments=0 \
        --set mono.gaussians=2000 --set tri.states=400 --set tri.gaussians=4000 --set nnet.minibatch_chunks=8 \
        --set 'nnet.layers=[{offsets: [-2, -1, 0, 1, 2], dim: 192}, {offsets: [-1, 0, 1], dim: 192},
            {offsets: [-2, 0, 2], dim: 192}]' "$@"
    grep '^Aligned' "$out/log"
    usage
    sqlite3 "$out/run/jobs.db" "SELECT stage, kind, round(max(seconds), 1) FROM (
        SELECT stage, kind, sum(ended_at - started_at) AS seconds, min(job) AS first
        FROM attempts JOIN jobs ON jobs.id = job GROUP BY stage, kind, iif(stage = 'nnet', 0, iteration))
        GROUP BY stage, kind HAVING kind IN ('features', 'gmm-accumulate', 'adapt', 'align', 'nnet-train')
        ORDER BY min(first)"
done
