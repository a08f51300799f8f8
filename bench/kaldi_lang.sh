#!/bin/sh
# Checks a lang folder against the one that Kaldi made from the same dictionary, and has Kaldi's
# programs build a model and graphs from it.
# usage: kaldi_lang.sh DROVER KALDI ARPA              (Kaldi's and OpenFst's programs on the path)
#   KALDI holds dict/lexicon.txt, with the phones SIL and SPN, and lang/, with L.fst.txt.
set -eu

drover=${1:?usage: kaldi_lang.sh DROVER KALDI ARPA} kaldi=$2 arpa=$3
. "$(dirname "$0")/common.sh"

lang() {
    name=$1
    shift
    "$drover" lang "$kaldi/dict/lexicon.txt" "$out/$name" --lm "$arpa" \
        --set optional.silence.phone=SIL --set phones.unknown=SPN "$@" >/dev/null
}

# The weights that a transducer gives to strings of phones, as a deterministic acceptor. Each string
# gets a first label, because fstequivalent misjudges a start state that lies on a cycle.
printf '0 1 9999 9999\n1\n' | fstcompile >"$out/first"
phone_weights() {
    fstproject | fstconcat "$out/first" - | fstrmepsilon | fstdeterminize --delta=1e-6
}

lang plain --set optional.noise.probability=0
for file in phones.txt words.txt topo; do cmp "$out/plain/$file" "$kaldi/lang/$file"; done
phone_weights <"$out/plain/L.fst" >"$out/ours"
fstcompile "$kaldi/lang/L.fst.txt" | phone_weights >"$out/theirs"
fstequivalent --delta=1e-4 "$out/ours" "$out/theirs"
echo "With silence alone, L gives every string of phones the weight that Kaldi's gives it."

lang noisy
cd "$out/noisy"
{
    gmm-init-mono --shared-phones=phones/sets.int topo 39 mono.mdl tree
    echo "one 3 4 5" | compile-train-graphs --read-disambig-syms=phones/disambig.int tree mono.mdl \
        L.fst ark:- ark:graphs
    compile-graph --read-disambig-syms=phones/disambig.int tree mono.mdl L_disambig.fst G.fst HCLG.fst
} 2>log || { cat log && exit 1; }
echo "With noise too, Kaldi builds training graphs and an HCLG of $(fstprint HCLG.fst | wc -l) lines."
