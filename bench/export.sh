#!/bin/sh
# Exports an LF-MMI model, and compares Kaldi and Vosk on it with drover: features, network outputs,
# word error rates and word times. Kaldi also decodes with a graph that it builds from the tree.
# usage: export.sh DROVER MODEL TEST LEXICON ARPA
#   Needs ffmpeg, GNU time, Kaldi's programs on the path, and the Vosk that `make test` installs.
# shellcheck disable=SC2119 # the functions' options are optional
set -eu
drover=${1:?usage: export.sh DROVER MODEL TEST LEXICON ARPA} model=$2 test=$3 lexicon=$4 arpa=$5
. "$(dirname "$0")/export_common.sh"
root=$(dirname "$0")/..

prepare
kaldi_features --dither=0
kaldi nnet3-compute --frame-subsampling-factor=3 "$exported/am/final.mdl" ark:"$out/features" \
    ark:"$out/outputs"
"$(dirname "$drover")/bench/kaldi_outputs" "$model" "$out/wav" "$out/fbank" "$out/outputs"
echo "drover: $(error_rate <"$out/drover/decode/hyp.txt")%"

kaldi_features
kaldi_decode "$exported/graph" --beam=16 --lattice-beam=6
echo "nnet3-latgen-faster: $(kaldi_error_rate)%"

quietly lang "$lexicon" "$out/lang" --lm "$arpa" --model "$model"
kaldi compile-graph --read-disambig-syms="$out/lang/phones/disambig.int" "$exported/am/tree" \
    "$exported/am/final.mdl" "$out/lang/L_disambig.fst" "$out/lang/G.fst" "$out/lang/HCLG.fst"
kaldi_decode "$out/lang" --beam=16 --lattice-beam=6
echo "nnet3-latgen-faster, with Kaldi's own graph: $(kaldi_error_rate)%"

"$root/build/venv/bin/python" "$root/tests/support/vosk_decode.py" "$exported" <"$out/wav.scp" >"$out/vosk.ctm"
echo "Vosk: $(awk '{ text[$1] = text[$1] " " $5 } END { for (id in text) print id text[id] }' "$out/vosk.ctm" |
    error_rate)%"

# A word of Vosk's is compared with the same word of drover's that it overlaps most.
awk 'NR == FNR { n = ++count[$1]; start[$1, n] = $3; end[$1, n] = $3 + $4; word[$1, n] = $5; next }
    {
        best = most = 0
        for (i = 1; i <= count[$1]; i++) {
            overlap = (end[$1, i] < $3 + $4 ? end[$1, i] : $3 + $4) - (start[$1, i] > $3 ? start[$1, i] : $3)
            if (word[$1, i] == $5 && overlap > most) { best = i; most = overlap }
        }
        words++
        if (best) { matched++; add($3 - start[$1, best], 1); add($3 + $4 - end[$1, best], 2) }
    }
    function add(late, side) {
        bias[side] += late; late = late < 0 ? -late : late
        sum += late; near += late <= 0.0605
    }
    END {
        printf "Vosk times %d of its %d words as drover does: boundaries differ by %.0f ms on average, ", matched, words, 500 * sum / matched
        printf "%.1f%% by at most 60 ms; starts are %.0f ms later, and ends %.0f ms\n", 50 * near / matched, 1000 * bias[1] / matched, 1000 * bias[2] / matched
    }' "$out/drover/decode/words.ctm" "$out/vosk.ctm"
