#!/bin/sh
# One replica against two on a single GPU, through the store and through NCCL: the final held-out objective, and
# the time of the nnet stage and of the whole command from nothing. The stages before nnet do not depend on the
# replicas, so only the first run does them, and their time is added to the others'. Two workers share the GPU, and
# NCCL takes them for two hosts.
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

until [ "$(query "$out/state" 'SELECT count(*) FROM gpus')" -eq 2 ]; do kill -0 "${started%% *}" && sleep 0.1; done

: >"$out/recipe.yaml"
for way in "1 auto" "2 0" "2 auto"; do
    quietly submit "$out/recipe.yaml" --out "$out/run $way" --gpu yes --wait --set corpus="$corpus" \
        --set lexicon="$lexicon" --set nnet.replicas="${way% *}" --set nnet.sync_minibatches="${way#* }" "$@"
done
query "$out/state" "WITH stages AS (
        SELECT run, min(started_at) AS began, max(ended_at) AS ended, max(iteration) AS iterations,
            max(CASE kind WHEN 'nnet-train' THEN shard + 1 END) AS replicas, max(json_extract(spec, '\$.gang')) AS gang
        FROM jobs JOIN attempts ON job = jobs.id WHERE stage = 'nnet' GROUP BY run),
    times AS (
        SELECT *, finished_at - began + (SELECT began - started_at FROM stages JOIN runs ON id = run ORDER BY run) AS whole
        FROM stages JOIN runs ON id = run)
    SELECT printf('%d replicas%s: %.4f after %d iterations; nnet %.1f s, whole %.1f s, %.2f times the first',
        replicas, CASE WHEN gang THEN ' through NCCL' END, value, iterations, ended - began, whole,
        whole / (SELECT whole FROM times ORDER BY run))
    FROM times JOIN metrics USING (run) WHERE name = 'final_held_out_objective' ORDER BY run"
