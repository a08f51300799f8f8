#!/bin/sh
# The final held-out objective of one, two and four replicas, on the same frames and labels, and the
# time that their training takes.
# usage: replicas.sh DROVER CORPUS LEXICON EPOCHS [OPTIONS]
set -eu
drover=${1:?usage: replicas.sh DROVER CORPUS LEXICON EPOCHS [OPTIONS]} corpus=$2 lexicon=$3 epochs=$4
shift 4
. "$(dirname "$0")/common.sh"
. "$(dirname "$0")/gpu_common.sh"

for replicas in 1 2 4; do
    quietly align "$corpus" "$lexicon" "$out/run" --set nnet.realignments=0 --set nnet.epochs="$epochs" \
        --set nnet.replicas=$replicas "$@"
    query "$out/run" "SELECT printf('$replicas replicas, $epochs epochs: %.4f, after %d iterations in %.1f s', value,
        max(jobs.iteration), max(ended_at) - min(started_at))
        FROM metrics JOIN jobs USING (run, stage) JOIN attempts ON job = jobs.id
        WHERE name = 'final_held_out_objective' AND run = (SELECT max(id) FROM runs)"
done
