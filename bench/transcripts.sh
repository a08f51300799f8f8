#!/bin/sh
# Trains on spoilt transcripts. With a word added to each: how many of those, and of the real words,
# are skipped. With a word swapped in a tenth: how many of those are among the 15% that score worst.
# With a tenth of the transcripts exchanged: how many of those, and of the others, fail.
# usage: transcripts.sh DROVER CORPUS LEXICON            (its .lab files hold words and spaces alone)
set -eu
drover=${1:?usage: transcripts.sh DROVER CORPUS LEXICON} corpus=$(cd "$2" && pwd) lexicon=$3
. "$(dirname "$0")/common.sh"

# Writes the corpus $out/$1, and in $out/$1.truth the id and the wrong word of each spoilt transcript.
spoil() {
    cp -RLs "$corpus" "$out/$1"
    chmod -R u+w "$out/$1"
    find "$out/$1" -name '*.lab' -delete
    (cd "$corpus" && find -L . -name '*.lab' | LC_ALL=C sort | cut -c 3-) | awk -v from="$corpus" -v to="$out/$1" -v how="$1" '
        function draw(n) { seed = (seed * 48271 + 11) % 2147483647; return 1 + seed % n }
        {
            names[NR] = $0
            getline texts[NR] <(from "/" $0)
            close(from "/" $0)
            for (i = split(texts[NR], w); i > 0; i--) if (!seen[tolower(w[i])]++) words[++count] = w[i]
        }
        END {
            for (u = 1; how == "exchanged" && u <= NR; u++) {
                    from = u
                    while (u % 10 == 0 && texts[from] == texts[u]) from = 10 * draw(int(NR / 10))
                    if (from != u) print substr(names[u], 1, length(names[u]) - 4)
                    print texts[from] >(to "/" names[u])
                    close(to "/" names[u])
                }
                for (u = 1; how != "exchanged" && u <= NR; u++) {
                n = split(texts[u], w)
                at = draw(n + (how == "added"))
                w[n + 1] = ""
                do word = words[draw(count)]; while (tolower(word) == tolower(w[at]))
                if (how == "added" || u % 10 == 0) {
                    w[at] = how == "added" ? word " " w[at] : word
                    print substr(names[u], 1, length(names[u]) - 4), word
                }
                for (i = 1; i <= n + 1; i++) printf "%s ", w[i] >(to "/" names[u])
                close(to "/" names[u])
            }
        }' >"$out/$1.truth"
}

spoil added
quietly align "$out/added" "$lexicon" "$out/run" --set skippable.words=all
awk 'FILENAME ~ /truth$/ { wrong[$1] = $2; added++; next }
    FILENAME ~ /flags/ && $2 == "skipped" { if (wrong[$1] == $4) { hit++; wrong[$1] = "" } else lost++ }
    FILENAME ~ /utterances/ { split($0, f, "\t"); words += f[6] }
    END { printf "skipped: %.1f%% of the added words, %.2f%% of the real ones\n",
        100 * hit / added, 100 * lost / (words - added) }' \
    "$out/added.truth" "$out/run/flags.tsv" "$out/run/utterances.tsv"

spoil swapped
quietly align --overwrite "$out/swapped" "$lexicon" "$out/run"
for column in 8:score 9:confidence; do
    tail -n +2 "$out/run/utterances.tsv" | cut -f "1,${column%:*}" | sort -g -k 2 |
        awk -v name="${column#*:}" 'NR == FNR { wrong[$1]; swapped++; next } { ids[++n] = $1 }
            END {
                for (i = 1; i <= 0.15 * n; i++) found += ids[i] in wrong
                printf "by %s: %.1f%% of the swapped are among the worst 15%%\n", name, 100 * found / swapped
            }' "$out/swapped.truth" -
done

spoil exchanged
quietly align --overwrite "$out/exchanged" "$lexicon" "$out/run"
awk -F '\t' 'NR == FNR { wrong[$1]; next }
     FNR > 1 { all[$1 in wrong]++; failed[$1 in wrong] += $2 == "failed" }
     END { printf "failed: %d of %d exchanged, %d of %d others\n", failed[1], all[1], failed[0], all[0] }' \
    "$out/exchanged.truth" "$out/run/utterances.tsv"
