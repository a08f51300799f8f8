#!/bin/sh
# CPU time and word error rate of `drover decode`, and of Kaldi on the exported model, each on one
# core from WAV files to text with its graph already built, at several beams.
# usage: decode_cpu.sh DROVER MODEL TEST LEXICON ARPA [BEAM...]
#   Needs ffmpeg, sox, GNU time, and Kaldi's programs on the path.
# shellcheck disable=SC2119 # the functions' options are optional
set -eu
drover=${1:?usage: decode_cpu.sh DROVER MODEL TEST LEXICON ARPA [BEAM...]} model=$2 test=$3 lexicon=$4 arpa=$5
shift 5
[ $# -gt 0 ] || set -- 10 13 16
. "$(dirname "$0")/export_common.sh"
export OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 MKL_NUM_THREADS=1

prepare
kaldi_features
echo "$(cut -d ' ' -f 2 "$out/wav.scp" | xargs soxi -TD | cut -d . -f 1) s of speech. Kaldi's features: $(usage)"
for beam; do
    rm -r "$out/drover"
    drover_decode --set test.beam="$beam"
    echo "beam $beam, drover decode: $(error_rate <"$out/drover/decode/hyp.txt")%, $(usage)"
    # drover is not asked for a lattice, so Kaldi makes the least that it can.
    kaldi_decode "$exported/graph" --beam="$beam" --lattice-beam=0.1 --frames-per-chunk=300
    echo "beam $beam, nnet3-latgen-faster: $(kaldi_error_rate)%, $(usage)"
done
