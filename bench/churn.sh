#!/bin/bash
# The speed that a submitted CPU run keeps while its workers are killed in turn with SIGKILL and
# started again, against the same run left alone. Each worker has one core.
# usage: churn.sh DROVER CORPUS LEXICON [WORKERS [SECONDS_BETWEEN_KILLS [KEY=VALUE...]]]
set -eu

drover=$(realpath "${1:?usage: churn.sh DROVER CORPUS LEXICON [WORKERS [SECONDS [KEY=VALUE...]]]}")
corpus=$(realpath "$2") lexicon=$(realpath "$3") count=${4:-$(nproc)} interval=${5:-60}
shift $(($# < 5 ? $# : 5))
out=$(mktemp -d)
workers=() coordinator='' waiter=''
stop() {
    # shellcheck disable=SC2086 # the last two may be empty
    kill -9 "${workers[@]}" $coordinator $waiter 2>/dev/null || true
    wait 2>/dev/null
    workers=() coordinator='' waiter=''
}
trap 'stop; rm -rf "$out"' EXIT
export DROVER_KEYS=$out/keys TMPDIR=$out
unset DROVER_KEY
printf 'corpus: "%s"\nlexicon: "%s"\n' "$corpus" "$lexicon" >"$out/recipe.yaml"

start_worker() {
    "$drover" worker --gpu no --slots 1 2>>"$out/log" &
    workers[$1]=$!
}

# Sets $seconds and $kills. The first argument names the run, and "killed" has the kills.
measure() {
    local name=$1 index start
    shift
    "$drover" coordinator --state "$out/$name-state" --listen 'tcp://127.0.0.1:*' 2>>"$out/log" &
    coordinator=$!
    until [ -s "$out/$name-state/address" ]; do kill -0 $coordinator && sleep 0.05; done
    DROVER_COORDINATOR=$(cat "$out/$name-state/address")
    export DROVER_COORDINATOR
    for ((index = 0; index < count; index++)); do start_worker $index; done
    start=$EPOCHREALTIME kills=0
    "$drover" submit "$out/recipe.yaml" --out "$out/$name" --gpu no --wait "${@/#/--set=}" >"$out/summary" 2>&1 &
    waiter=$!
    while [ "$name" = killed ] && ! timeout "$interval" tail -s 0.1 --pid $waiter -f /dev/null; do
        index=$((kills++ % count))
        kill -9 "${workers[index]}"
        wait "${workers[index]}" 2>/dev/null || true
        start_worker $index
    done
    wait $waiter || [ $? -eq 3 ] || { cat "$out/summary" && exit 1; }
    seconds=$(awk "BEGIN { print $EPOCHREALTIME - $start }")
    stop
}

measure calm "$@"
calm=$seconds
measure killed "$@"
awk "BEGIN { printf \"$count workers: %.0f s left alone, and %.0f s with $kills kills, which is %.1f%% of the speed\n\",
    $calm, $seconds, 100 * $calm / $seconds }"
sqlite3 "$out/killed-state/jobs.db" "SELECT printf('%d attempts lost, which had been leased for %.1f s in all',
    count(*), total(ended_at - started_at)) FROM attempts WHERE outcome != 'done'"
cmp "$out/calm/phones.ctm" "$out/killed/phones.ctm"
echo "phones.ctm is identical"
