# shellcheck shell=sh
# What the benchmarks of an exported model share. They set $drover, $model, $test, $lexicon and
# $arpa first. The test set's ids must need no escaping.

. "$(dirname "$0")/common.sh"
exported=$out/exported

# Runs a program of Kaldi's, or a pipeline of them, showing its messages only if it fails.
kaldi() {
    "$@" 2>"$out/log" || { cat "$out/log" >&2 && exit 1; }
}

# usage: drover_decode [OPTION...]
# shellcheck disable=SC2120
drover_decode() {
    quietly decode "$out/wav" "${lexicon:?}" "$out/drover" --model "${model:?}" --lm "${arpa:?}" \
        --gpu no --workers 1 "$@"
}

# Every decoder gets the same WAV files, and the same scorer.
prepare() {
    cp -rL "${test:?}" "$out/wav"
    find "$out/wav" \( -name '*.flac' -o -name '*.opus' \) \
        -exec sh -c 'ffmpeg -nostdin -v error -i "$1" -ar 16000 "${1%.*}.wav" && rm "$1"' sh {} \;
    quietly export "$model" "$lexicon" "$exported" --lm "$arpa"
    # shellcheck disable=SC2119
    drover_decode
    awk -v folder="$out/wav" '{ print $1, folder "/" $1 ".wav" }' "$out/drover/decode/ref.txt" >"$out/wav.scp"
    words_alone <"$out/drover/decode/ref.txt" >"$out/ref"
}

words_alone() {
    awk '{ printf "%s", $1; for (i = 2; i <= NF; i++) if ($i !~ /^[[<]/) printf " %s", toupper($i); print "" }'
}

# Takes lines of an id and its words.
error_rate() {
    words_alone | kaldi compute-wer --mode=all ark:"$out/ref" ark:- | awk '/^%WER/ { print $2 }'
}

# usage: kaldi_decode GRAPH_FOLDER [OPTION...]; writes $out/words.int from $out/features.
kaldi_decode() {
    graph=$1
    shift
    kaldi /usr/bin/time -q -o "$out/time" -f '%e %U %S %M' nnet3-latgen-faster --acoustic-scale=1 \
        --frame-subsampling-factor=3 --max-active=7000 "$@" "$exported/am/final.mdl" \
        "$graph/HCLG.fst" ark:"$out/features" ark:/dev/null ark,t:"$out/words.int"
}

kaldi_error_rate() {
    awk 'NR == FNR { word[$2] = $1; next } { for (i = 2; i <= NF; i++) $i = word[$i]; print }' \
        "$graph/words.txt" "$out/words.int" | error_rate
}

# Writes $out/fbank and $out/features. Options are for compute-fbank-feats.
kaldi_features() {
    kaldi /usr/bin/time -q -o "$out/time" -f '%e %U %S %M' compute-fbank-feats \
        --config="$exported/conf/fbank.conf" "$@" scp:"$out/wav.scp" ark:"$out/fbank"
    kaldi apply-cmvn-online "$exported/am/global_cmvn.stats" ark:"$out/fbank" ark:"$out/features"
}
