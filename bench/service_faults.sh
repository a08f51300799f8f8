#!/bin/bash
# Runs the default recipe through a coordinator under real faults, and compares each outcome with a
# local run's.
# usage: service_faults.sh DROVER CORPUS LEXICON       (needs sqlite3 and iproute2)
set -eu
drover=${1:?usage: service_faults.sh DROVER CORPUS LEXICON}
. "$(dirname "$0")/service_common.sh"

# All that the coordinator can see is in one folder, which remote workers have hidden from them.
mkdir -p "$out/head/state"
cp -RL "$2" "$out/head/corpus"
cp "$3" "$out/head/lexicon"
chmod -R u+w "$out/head"
printf 'corpus: corpus\nlexicon: lexicon\n' >"$out/head/recipe.yaml"
"$drover" run "$out/head/recipe.yaml" --out "$out/local" --gpu no >/dev/null 2>&1 || [ $? -eq 3 ]
total=$(sqlite3 "$out/local/jobs.db" "SELECT count(*) FROM jobs")
declare -a workers

start_worker() {
    "$drover" worker --gpu no --slots 1 2>>"$out/workers.log" &
    workers[$1]=$!
}

await_share() {
    await "SELECT count(*) >= $total * $1 / 100 FROM jobs WHERE state = 'done'"
}

submit() {
    rm -rf "$out/head/out"
    "$drover" submit "$out/head/recipe.yaml" --out "$out/head/out" >/dev/null
}

begin() {
    new_coordinator
    start_worker 0
    start_worker 1
    submit
}

finish() {
    "$drover" wait 1 >"$out/log" 2>&1 || [ $? -eq 3 ] || { cat "$out/log" && exit 1; }
    for file in words.ctm phones.ctm model.drover; do cmp "$out/local/$file" "$out/head/out/$file"; done
    echo "$1: identical; failures: $(ask "SELECT coalesce(group_concat(n || ' ' || class, ', '), 'none')
        FROM (SELECT class, count(*) AS n FROM failures GROUP BY class)")"
    end "${workers[@]}"
}

begin
for kill in $(seq 30); do
    await_share $((3 * kill))
    sleep "$((RANDOM % 200))e-3"
    victim=$((RANDOM % 3))
    if ((victim == 2)); then
        end "$coordinator"
        start_coordinator
    else
        end "${workers[victim]}"
        start_worker $victim
    fi
done
finish "30 kills"

begin
await_share 30
# shellcheck disable=SC2046 # the one executor of this script's worker
kill -STOP $(cat "/proc/${workers[0]}/task/${workers[0]}/children")
finish "a stopped executor"

begin
await "SELECT count(*) > 0 FROM jobs WHERE stage = 'tri'"
truncate -s 1000 "$out/head/state/artifacts/"*"/$(ask "SELECT json_extract(result, '\$.outputs.features[0]')
    FROM jobs WHERE kind = 'features' LIMIT 1")"
for index in 0 1; do end "${workers[index]}" && start_worker $index; done
finish "a truncated artifact"

end "$coordinator"
mount -t tmpfs -o size=1g tmpfs "$out/head/state"
start_coordinator
start_worker 0
start_worker 1
submit
await_share 50
for _ in $(seq 100); do cat /dev/zero >>"$out/head/state/filler" 2>/dev/null || sleep 0.1; done
rm "$out/head/state/filler"
until "$drover" wait 1 >/dev/null 2>&1 || [ "$(ask "SELECT state FROM runs")" != paused ]; do
    "$drover" resume 1 >/dev/null
done
finish "a full disk"
end "$coordinator"
umount "$out/head/state"

coordinator=
new_coordinator
for index in 0 1; do
    # shellcheck disable=SC2016 # for the inner shell
    unshare --net --mount sh -ec 'mount -t tmpfs tmpfs "$1"
        until ip address add "10.7.$2.2/24" dev far 2>/dev/null; do sleep 0.1; done
        ip link set far up
        TMPDIR=$1 exec "$0" worker --gpu no --slots 1 --coordinator "10.7.$2.1"' \
        "$drover" "$out/head" $index 2>>"$out/workers.log" &
    workers[index]=$!
    while [ "$(readlink "/proc/$!/ns/net")" = "$(readlink /proc/self/ns/net)" ]; do sleep 0.01; done
    ip link add "near$index" type veth peer name far netns $!
    ip address add "10.7.$index.1/24" dev "near$index"
    ip link set "near$index" up
done
submit
await_share 40
for index in 0 1; do ip link set "near$index" down; done
sleep 60
for index in 0 1; do ip link set "near$index" up; done
finish "no shared folder, and both links cut for a minute"
