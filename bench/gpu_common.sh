# shellcheck shell=sh
# What the benchmarks on a GPU share, beyond common.sh.

# The setting for the layers of `drover bench train`'s networks, of the given width.
layers() {
    echo "nnet.layers=[{offsets: [-2, -1, 0, 1, 2], dim: $1}, {offsets: [-1, 0, 1], dim: $1},
        {offsets: [-1, 0, 1], dim: $1}, {offsets: [-3, 0, 3], dim: $1},
        {offsets: [-3, 0, 3], dim: $1}, {offsets: [-3, 0, 3], dim: $1}]"
}

# Makes $out/many of a corpus of speakers' folders, so many times over, in links. Each copy is other
# speakers and lacks other utterances, so no job or artifact of one can stand for another's.
repeat() {
    python3 -c 'import os, pathlib, random, sys
corpus, target = map(pathlib.Path, sys.argv[1:3])
files = sorted(corpus.glob("*/*.wav"))
for copy in range(int(sys.argv[3])):
    for path in random.Random(copy).sample(files, len(files) - 3):
        folder = f"{target}/{copy}/{path.parent.name}"
        os.makedirs(folder, exist_ok=True)
        for suffix in ".wav", ".lab":
            os.symlink(f"{path.parent}/{path.stem}{suffix}", f"{folder}/{path.stem}{suffix}")' \
        "$1" "${out:?}/many" "$2"
}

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
