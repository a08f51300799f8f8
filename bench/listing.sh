#!/bin/sh
# Lists a Kaldi data folder of so many utterances, and a flat folder of a fifth as many, and stops each run
# there. Prints each kind of job's number and longest time, and the most memory of any process.
# The recordings are absent or empty, since listing opens none.
# usage: listing.sh DROVER LEXICON [UTTERANCES [OPTIONS]]
set -eu
drover=${1:?usage: listing.sh DROVER LEXICON [UTTERANCES [OPTIONS]]} lexicon=$2 count=${3:-3000000}
shift $(($# > 2 ? 3 : 2))
. "$(dirname "$0")/common.sh"
. "$(dirname "$0")/gpu_common.sh"

mkdir "$out/data" "$out/flat"
awk -v count="$count" -v to="$out/data" 'BEGIN {
    for (i = 0; i < 30; i++) words = words " WORDS"
    for (i = 0; i < count; i++) {
        speaker = sprintf("s%05d", i / 120)
        id = sprintf("%s-%08d", speaker, i)
        print id, "/absent/" id ".wav" >(to "/wav.scp")
        print id words >(to "/text")
        print id, speaker >(to "/utt2spk")
    } }'
(cd "$out/flat" && seq $((count / 5)) | sed 's/.*/u&.wav u&.lab/' | xargs touch)

for corpus in data flat; do
    run=$out/$corpus.out
    "$drover" align "$out/$corpus" "$lexicon" "$run" --gpu no "$@" >"$out/log" 2>&1 &
    started=$!
    until [ -e "$run/jobs.db" ] &&
        [ "$(query "$run" "SELECT count(*) > 0 FROM jobs WHERE kind = 'check-part'" 2>/dev/null)" = 1 ]; do
        kill -0 "$started" && sleep 0.2
    done
    processes=$started
    for _ in worker executor; do processes=$started,$(pgrep -d, -P "$processes"); done
    for process in $(echo "$processes" | tr , ' '); do grep VmHWM "/proc/$process/status"; done |
        awk -v name="$corpus" '$2 > most { most = $2 } END { printf "%s: %.0f MB\n", name, most / 1000 }'
    kill "$started"
    wait "$started" 2>/dev/null || :
    query "$run" "SELECT ' ', kind, count(*), 'jobs, the longest', round(max(ended_at - started_at), 1), 's'
        FROM jobs JOIN attempts ON job = jobs.id WHERE kind <> 'check-part' GROUP BY kind ORDER BY min(job)"
done
