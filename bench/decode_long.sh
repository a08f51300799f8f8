#!/bin/sh
# The error rate, time and memory of decoding a test set in LibriSpeech's layout on one core, as it is and joined
# into one recording. The graph stays in the user's cache, so a second run is quicker.
# usage: decode_long.sh DROVER COPIES_PROGRAM TEST LEXICON ARPA MODEL [OPTION...]          (needs Python and GNU time)
set -eu
drover=${1:?usage: decode_long.sh DROVER COPIES_PROGRAM TEST LEXICON ARPA MODEL [OPTION...]}
copies=$2 test=$3 lexicon=$4 arpa=$5 model=$6
shift 6
. "$(dirname "$0")/common.sh"

"$copies" "$test" "$out/utterances" 1
mkdir "$out/joined"
find "$out/utterances" -name '*.wav' | LC_ALL=C sort | python3 -c 'import sys, wave
with wave.open(sys.argv[1] + ".wav", "w") as joined, open(sys.argv[1] + ".lab", "w") as text:
    joined.setparams((1, 2, 16000, 0, "NONE", ""))
    for path in sys.stdin.read().splitlines():
        joined.writeframes(wave.open(path).readframes(1 << 30))
        print(open(path[:-4] + ".lab").read(), file=text)' "$out/joined/all"

build_graph "$out/utterances"
for form in utterances joined; do
    quietly decode "$out/$form" "$lexicon" "$out/$form-decoded" --model "$model" --lm "$arpa" --gpu no --workers 1 "$@"
    echo "$form: $(grep '^Word error' "$out/log") $([ ! -e "$out/time" ] || usage)"
done
