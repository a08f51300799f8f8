#!/bin/bash
# The coordinator's rate of jobs, its idle cost, and how it fares with 1,000 workers and a million jobs.
# usage: service_speed.sh DROVER CROWD [RUN_PL]       (needs sqlite3, curl and iproute2)
#   CROWD is build/bench/crowd. RUN_PL is Kaldi's run.pl, the peer.
set -eu
drover=${1:?usage: service_speed.sh DROVER CROWD [RUN_PL]} crowd=$2 peer=${3:-}
. "$(dirname "$0")/service_common.sh"

seconds_of() {
    local TIMEFORMAT=%R
    { time "$@" >/dev/null 2>&1; } 2>&1
}

ticks_of() {
    for pid; do cat "/proc/$pid/stat"; done | awk '{ n += $14 + $15 } END { print n }'
}

if [ -n "$peer" ]; then
    seconds_of perl "$peer" --max-jobs-run 2 JOB=1:1000 "$out/peer/JOB.log" true |
        awk '{ printf "run.pl: %.0f a second\n", 1000 / $1 }'
fi
for slots in 2 8; do
    new_coordinator
    "$drover" worker --gpu no --slots $slots 2>/dev/null &
    worker=$!
    echo "$slots slots: $("$drover" bench jobs 2>/dev/null)"
    [ $slots = 8 ] || end $worker
done
read -ra family <<<"$coordinator $worker $(cat /proc/"$worker"/task/*/children)"
before=$(ticks_of "${family[@]}")
sleep 60
echo "idle: $(($(ticks_of "${family[@]}") - before)) $(getconf CLK_TCK)" |
    awk '{ printf "%s %.2f%% of a core\n", $1, 100 * $2 / $3 / 60 }'
end "$worker"

new_coordinator
"$crowd" tcp://127.0.0.1:7710 1000 3600 &
await "SELECT count(*) = 1000 FROM workers"
echo "1000 workers: $("$drover" bench jobs --jobs 1000000 2>/dev/null)"
echo "status: $(seconds_of "$drover" status) s, of the run: $(seconds_of "$drover" status 1) s"
for route in metrics api/{runs,run,timeline,failures}; do
    curl -sf --noproxy '*' -o /dev/null -w "/$route: %{time_total} s\n" \
        "http://127.0.0.1:7711/$route?run=1&token=$(cat "$out/head/state/http-token")"
done
grep VmHWM "/proc/$coordinator/status"

"$drover" bench jobs --jobs 50000 >/dev/null 2>&1 &
await "SELECT count(*) > 5000 FROM jobs WHERE run = 2"
end "$coordinator"
last=$(ask "SELECT max(id) FROM attempts")
started=$EPOCHREALTIME
start_coordinator
"$drover" status >/dev/null 2>&1
answered=$EPOCHREALTIME
await "SELECT count(DISTINCT worker) > 500 FROM attempts WHERE id > $last"
echo "$started $answered $EPOCHREALTIME" | awk '{ printf "restart in mid-run: answers after %.2f s, " \
    "most workers have new jobs after %.2f s\n", $2 - $1, $3 - $1 }'
"$drover" wait 2 2>/dev/null
grep VmHWM "/proc/$coordinator/status"
echo "$(ask "SELECT count(*) FROM jobs") jobs, $(du -m "$out/head/state/jobs.db" | cut -f 1) MB"
