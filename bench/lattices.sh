#!/bin/sh
# Decodes a test set with lattices, and again with rescoring. Kaldi's programs, which must be on the PATH, then read the lattices.
# usage: lattices.sh DROVER TEST LEXICON ARPA LARGER_ARPA MODEL [OPTION...]
set -eu
drover=${1:?usage: lattices.sh DROVER TEST LEXICON ARPA LARGER_ARPA MODEL [OPTION...]}
test=$2 lexicon=$3 arpa=$4 larger=$5 model=$6
shift 6
. "$(dirname "$0")/common.sh"
export LC_ALL=C
results=$out/run/decode
words=$results/lattices/words.txt
lattices="ark:gunzip -c $results/lattices/lat.*.gz |"

errors() {
    awk '$1 == "\"errors\":" { print $2 + 0; exit }' "$results/wer.json"
}

# Runs a program of Kaldi's on the lattices, and keeps its log.
kaldi() {
    program=$1
    shift
    "$program" "$@" 2>"$out/kaldi.log" || { cat "$out/kaldi.log" >&2 && exit 1; }
}

judge() {
    # The search's own weight is the fifth of those that are tried.
    scale=$(awk '$1 == "\"lm_weight\":" && ++tried == 5 { print 1 / $2 }' "$results/wer.json")
    kaldi lattice-best-path --acoustic-scale="$scale" "$lattices" "ark,t:$out/best"
    awk 'NR == FNR { name[$2] = $1; next }
        { printf "%s", $1; for (i = 2; i <= NF; i++) printf " %s", name[$i]; print "" }' "$words" "$out/best" |
        sort | comm -12 - "$results/hyp.txt" >"$out/same"
    echo "  lattice-best-path has drover's words in $(wc -l <"$out/same") of $(wc -l <"$results/hyp.txt") utterances"

    awk 'NR == FNR { number[tolower($1)] = $2; unknown = FNR; next }
        { printf "%s", $1
          for (i = 2; i <= NF; i++) printf " %d", tolower($i) in number ? number[tolower($i)] : unknown
          print "" }' "$words" "$results/ref.txt" >"$out/reference"
    kaldi lattice-oracle "$lattices" "ark:$out/reference" ark:/dev/null
    awk -v best="$(errors)" '/Overall %WER/ { sub(/.*\[/, "")
        printf "  lattice-oracle: %d errors, %.2f of the best path'\''s\n", $1, $1 / best }' "$out/kaldi.log"
    kaldi lattice-depth "$lattices" ark:/dev/null
    echo "  $(grep -o 'density is [0-9.]*' "$out/kaldi.log"), $(cat "$results"/lattices/lat.*.gz | wc -c) bytes"
}

decode() {
    quietly decode "$test" "$lexicon" "$out/run" --model "$model" --lm "$arpa" --set test.lattices=true "$@"
    echo "$(grep '^Word error' "$out/log") $(errors) errors, $(usage)"
    grep '^Lattices' "$out/log" || true
    judge
}

decode "$@"
before=$(errors)
decode --rescore-lm "$larger" "$@"
awk -v before="$before" -v after="$(errors)" \
    'BEGIN { printf "Rescoring removes %.1f%% of the errors.\n", 100 * (before - after) / before }'
