# shellcheck shell=sh
# What the benchmarks share. They set $drover first.

out=$(mktemp -d)
trap 'rm -rf --one-file-system "$out"' EXIT

# Runs drover, showing its output only if it fails. Its seconds by the clock, of user and of system
# time, and the kilobytes of its largest process, go to $out/time where there is GNU time.
quietly() {
    set -- "${drover:?}" "$@"
    [ ! -x /usr/bin/time ] || set -- /usr/bin/time -q -o "$out/time" -f '%e %U %S %M' "$@"
    "$@" >"$out/log" 2>&1 || [ $? -eq 3 ] || { cat "$out/log" && exit 1; }
}

usage() {
    awk '{ printf "%.1f s, %.1f CPU s, %.0f MB\n", $1, $2 + $3, $4 / 1000 }' "$out/time"
}

# The mean errors of the edges of words and phones.
# usage: score REFERENCE OUT
score() {
    "$drover" evaluate "$1" "$2" 2>/dev/null |
        awk '$1 == "words" { printf "words %s ms, %s paired; ", $4, $3 }
            $1 == "phones" { print "phones", $4, "ms,", $9, "within 20 ms"; exit }'
}

# Decodes one of a corpus's WAV files, which leaves the graph of $model, $lexicon and $arpa in the user's cache.
build_graph() {
    mkdir "$out/one"
    cp "$(find "$1" -name '*.wav' | head -1)" "$out/one"
    quietly decode "$out/one" "${lexicon:?}" "$out/one-decoded" --model "${model:?}" --lm "${arpa:?}" --gpu no --workers 1
}
