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
