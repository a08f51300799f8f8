#!/bin/sh
# Untranscribed noise: what is caught with and without examples, and how its probability steers one
# fixed model in aligning and in decoding.
# usage: noise.sh DROVER CLEAN NOISY EXAMPLES SCORER
#   CLEAN and NOISY are one corpus without and with noises, as accuracy.sh describes DATA.
set -eu
drover=${1:?usage: noise.sh DROVER CLEAN NOISY EXAMPLES SCORER} clean=$2 noisy=$3 examples=$4 scorer=$5
. "$(dirname "$0")/common.sh"

train() {
    name=$1 data=$2
    shift 2
    quietly align "$data/corpus" "$data/lexicon.txt" "$out/$name" "$@"
    echo "$name: $(python3 "$scorer" "$data/ref" "$out/$name")"
}
train clean "$clean"
train alone "$noisy"
train examples "$noisy" --set optional.noise.examples="$examples"

# Every word of the lexicon is as likely as any other.
awk '!seen[$1]++ { words[++n] = $1 }
    END {
        words[++n] = "</s>"
        printf "\\data\\\nngram 1=%d\n\\1-grams:\n-99 <s>\n", n + 1
        for (i = 1; i <= n; i++) print -log(n) / log(10), words[i]
        print "\\end\\"
    }' "$noisy/lexicon.txt" >"$out/flat.arpa"

echo "probability, then noises aligned and decoded in the noisy corpus, and in the clean one"
for probability in 0 0.0001 0.02 0.1 0.2 0.4; do
    printf %s $probability
    for data in "$noisy" "$clean"; do
        quietly align --overwrite "$data/corpus" "$data/lexicon.txt" "$out/run" --model "$out/examples/model.drover" \
            --set test.corpus="$data/corpus" --lm "$out/flat.arpa" --set test.show_optional=true \
            --set optional.noise.probability=$probability
        for ctm in words.ctm decode/words.ctm; do
            printf '\t%s' "$(grep -c '<noise>' "$out/run/$ctm" || true)"
        done
    done
    echo
done
