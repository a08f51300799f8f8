#!/bin/sh
# Untranscribed noise: what is caught with and without examples, and how its probability steers one
# fixed model in aligning and in decoding.
# usage: noise.sh DROVER CLEAN NOISY EXAMPLES
#   CLEAN and NOISY are one corpus without and with noises, as accuracy.sh describes DATA. NOISY/ref also has noise.ctm.
set -eu
drover=${1:?usage: noise.sh DROVER CLEAN NOISY EXAMPLES} clean=$2 noisy=$3 examples=$4
. "$(dirname "$0")/common.sh"

# A noise is caught if <noise> covers half of it. Precision is the share of the time so labelled that is in a noise.
noise_figures() {
    [ -e "$1/noise.ctm" ] && noises=$1/noise.ctm || noises=/dev/null
    awk 'function covered(  i, from, to, sum) {
            for (i = 1; i <= count[id]; i++) {
                from = start[id, i] > $3 ? start[id, i] : $3
                to = end[id, i] < $3 + $4 ? end[id, i] : $3 + $4
                sum += to > from ? to - from : 0
            }
            return sum
        }
        { id = $1; sub(".*/", "", id) }
        FILENAME == ARGV[1] && $5 == "<noise>" { start[id, ++count[id]] = $3; end[id, count[id]] = $3 + $4; labelled += $4 }
        FILENAME == ARGV[2] { speech += $4; lost += covered() }
        FILENAME == ARGV[3] { noises++; caught += covered() >= $4 / 2; right += covered() }
        END {
            if (noises) printf "%.1f%% of %d caught, precision %.1f%%, ", 100 * caught / noises, noises, 100 * right / labelled
            printf "%.2f%% of the speech called noise\n", 100 * lost / speech
        }' "$2/words.ctm" "$1/words.ctm" "$noises"
}

train() {
    name=$1 data=$2
    shift 2
    quietly align "$data/corpus" "$data/lexicon.txt" "$out/$name" "$@"
    echo "$name: $(score "$data/ref" "$out/$name"); $(noise_figures "$data/ref" "$out/$name")"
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
