#!/bin/sh
# One replica against two on a single GPU, through the store and through NCCL: the final held-out objective,
# on the same frames and labels, and the time of the nnet stage. Two workers share the GPU, and NCCL takes
# them for two hosts.
# usage: replicas.sh DROVER CORPUS LEXICON [OPTIONS]
set -eu
drover=${1:?usage: replicas.sh DROVER CORPUS LEXICON [OPTIONS]} corpus=$(realpath "$2") lexicon=$(realpath "$3")
shift 3
. "$(dirname "$0")/common.sh"
. "$(dirname "$0")/gpu_common.sh"

export DROVER_KEYS="$out/keys" NCCL_SOCKET_IFNAME=lo NCCL_IB_DISABLE=1
"$drover" coordinator --state "$out/state" --listen 'tcp://127.0.0.1:*' >"$out/coordinator" 2>&1 &
started=$!
trap 'kill $started; wait; rm -rf --one-file-system "$out"' EXIT
until grep -qs 'listening at' "$out/coordinator"; do kill -0 "$started" && sleep 0.1; done
DROVER_COORDINATOR=$(cat "$out/state/address")
export DROVER_COORDINATOR
for host in a b; do
    NCCL_HOSTID=$host "$drover" worker --gpu 0 --slots $((($(nproc) + 1) / 2)) >"$out/$host" 2>&1 &
    started="$! $started"
done

: >"$out/recipe.yaml"
for way in "1 auto" "2 0" "2 auto"; do
    quietly submit "$out/recipe.yaml" --out "$out/run" --gpu yes --wait --set corpus="$corpus" \
        --set lexicon="$lexicon" --set nnet.realignments=0 --set nnet.replicas="${way% *}" \
        --set nnet.sync_minibatches="${way#* }" "$@"
    query "$out/state" "SELECT printf('${way% *} replicas%s: %.4f, after %d iterations in %.1f s',
        CASE WHEN max(json_extract(spec, '\$.gang')) THEN ' through NCCL' END, value, max(jobs.iteration),
        max(ended_at) - min(started_at)) FROM metrics JOIN jobs USING (run, stage) JOIN attempts ON job = jobs.id
        WHERE name = 'final_held_out_objective' AND run = (SELECT max(id) FROM runs)"
done
