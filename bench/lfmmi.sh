#!/bin/sh
# Runs the librispeech recipe, with its time from audio to model, and its word error rate for each
# half of the test speakers. Its settings were chosen on the first: those at even places, from 0.
# usage: lfmmi.sh DROVER TRAIN TEST LEXICON ARPA [OPTION...]
set -eu
drover=${1:?usage: lfmmi.sh DROVER TRAIN TEST LEXICON ARPA [OPTION...]} train=$2 test=$3 lexicon=$4 arpa=$5
shift 5
. "$(dirname "$0")/common.sh"
. "$(dirname "$0")/gpu_common.sh"

quietly run "$(dirname "$0")/../recipes/librispeech/recipe.yaml" --out "$out/run" --set corpus="$train" \
    --set lexicon="$lexicon" --set test.corpus="$test" --set test.lm="$arpa" "$@"
grep -E '^(Back end|Aligned|Word error)|done in' "$out/log"
query "$out/run" "SELECT 'From audio to model:', round(max(ended_at) - (SELECT min(started_at) FROM runs)), 's'
    FROM attempts JOIN jobs ON jobs.id = job WHERE stage = 'export'"
tail -n +2 "$out/run/decode/speakers.tsv" | sort -n | awk -F '\t' '
    { words[NR % 2] += $3; errors[NR % 2] += $4 }
    END { printf "Speakers at even places: %.2f%%; at odd places: %.2f%%\n", 100 * errors[1] / words[1], 100 * errors[0] / words[0] }'
