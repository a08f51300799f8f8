# shellcheck shell=sh
# What the benchmarks on a GPU share, beyond common.sh.

# GPU nodes often lack the sqlite3 program.
query() {
    python3 -c 'import sqlite3, sys
for row in sqlite3.connect(sys.argv[1]).execute(sys.argv[2]): print(*row)' "$1/jobs.db" "$2"
}

timeline() {
    query "$1" "SELECT '  ' || stage, kind, count(*), 'jobs, from',
        round(min(started_at) - (SELECT min(started_at) FROM runs), 2), 'to',
        round(max(ended_at) - (SELECT min(started_at) FROM runs), 2), 's; busy',
        round(sum(ended_at - started_at), 1), 's' FROM attempts JOIN jobs ON jobs.id = job
        GROUP BY stage, kind ORDER BY min(job)"
}

# Runs drover as quietly does, and then gives its speed, the GPU's busy share, and its largest process.
# usage: watched OUT ARGUMENT...
watched() {
    run=$1
    shift
    nvidia-smi --query-gpu=utilization.gpu --format=csv,noheader,nounits -lms 100 >"${out:?}/busy" &
    python3 -c 'import resource, subprocess, sys, time
started = time.monotonic()
status = subprocess.call(sys.argv[1:], stdout=sys.stderr)
print(time.monotonic() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status not in (0, 3))' "${drover:?}" "$@" --out "$run" >"$out/time" 2>"$out/log" || { kill $! && cat "$out/log" && exit 1; }
    kill $!
    read -r seconds kilobytes <"$out/time"
    awk -F '\t' -v seconds="$seconds" -v kilobytes="$kilobytes" 'NR == FNR { busy += $1; samples++ }
        $2 == "aligned" { audio += $5 }
        END { printf "%.1f h in %.2f s: %.0f times real time; the GPU is busy for %.0f%%; the largest process has %.2f GB\n",
            audio / 3600, seconds, audio / seconds, busy / samples, kilobytes / 1e6 }' "$out/busy" "$run/utterances.tsv"
}
