# shellcheck shell=bash
# What the service's benchmarks share. They set $drover first. The script moves into namespaces of its
# own, so it has its own network, and all that it starts ends with it.

if [ -z "${DROVER_BENCH_INSIDE:-}" ]; then
    DROVER_BENCH_INSIDE=1 exec unshare --map-root-user --mount --net --pid --mount-proc --kill-child \
        "$0" "$@"
fi
ip link set lo up
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT
export DROVER_KEYS=$out/keys TMPDIR=$out
unset DROVER_COORDINATOR DROVER_KEY

start_coordinator() {
    "${drover:?}" coordinator --state "$out/head/state" --listen 'tcp://*:7710' --http 7711 2>>"$out/coordinator.log" &
    coordinator=$!
}

# Kills processes that this script started, and waits for them.
end() {
    kill -9 "$@"
    wait "$@" 2>/dev/null || true
}

new_coordinator() {
    [ -z "${coordinator:-}" ] || end "$coordinator"
    rm -rf "$out/head/state"
    start_coordinator
}

ask() {
    sqlite3 -readonly -cmd '.timeout 10000' "$out/head/state/jobs.db" "$1"
}

await() {
    until [ "$(ask "$1" 2>/dev/null)" = 1 ]; do sleep 0.02; done
}
