#!/bin/bash
# Trains monophones with Kaldi's programs, which must be on the path, through `drover cmd` and through
# another runner, and compares the models.
# usage: kaldi_cmd.sh DROVER CORPUS LEXICON [RUNNER]
# RUNNER is Kaldi's run.pl. With none, bash runs the tasks in turn.
set -euo pipefail
drover=${1:?usage: kaldi_cmd.sh DROVER CORPUS LEXICON [RUNNER]} runner=${4:-in_turn}
. "$(dirname "$0")/common.sh"
quietly lang "$3" "$out/lang"
quietly align "$2" "$3" "$out/run" --set export.kaldi=binary --set final_model=gmm --set mono.iterations=2 \
    --set tri.iterations=0 --set sat.iterations=0
cd "$out"
awk 'NR == FNR { id[$1] = $2; next } { for (i = 2; i <= NF; i++) $i = id[$i]; print }' lang/words.txt run/kaldi/text >text
split -n l/4 --numeric-suffixes=1 -a 1 text text.

in_turn() {
    local last=1 word line=
    [[ $1 != JOB=* ]] || { last=${1#*:} && shift; }
    for word in "${@:2}"; do
        [[ $word == *' '* ]] && line+="\"$word\" " || line+="$word "
    done
    for ((job = 1; job <= last; job++)); do
        bash -c "${line//JOB/$job}" &>"${1//JOB/$job}"
    done
}

train() {
    local exp=$1 run=("${@:2}") feats="ark:add-deltas scp:run/kaldi/feats.scp ark:- |" started=$SECONDS
    mkdir -p "$exp/log"
    "${run[@]}" "$exp/log/init.log" gmm-init-mono --shared-phones=lang/phones/sets.int "--train-feats=$feats" lang/topo 39 \
        "$exp/0.mdl" "$exp/tree"
    "${run[@]}" JOB=1:4 "$exp/log/graphs.JOB.log" compile-train-graphs "$exp/tree" "$exp/0.mdl" lang/L.fst ark:text.JOB \
        "ark:|gzip -c >$exp/fsts.JOB.gz"
    local align=(align-equal-compiled)
    for pass in 0 1 2 3; do
        "${run[@]}" JOB=1:4 "$exp/log/pass.$pass.JOB.log" "${align[@]}" "ark:gunzip -c $exp/fsts.JOB.gz|" "$feats" ark:- \| \
            gmm-acc-stats-ali "$exp/$pass.mdl" "$feats" ark:- "$exp/JOB.acc"
        "${run[@]}" "$exp/log/update.$pass.log" gmm-est "$exp/$pass.mdl" "gmm-sum-accs - $exp/*.acc|" "$exp/$((pass + 1)).mdl"
        align=(gmm-align-compiled --acoustic-scale=0.1 --beam=10 --retry-beam=40 "$exp/$((pass + 1)).mdl")
    done
    echo "${run[*]}: $((SECONDS - started)) s; $(grep -o 'Overall avg like.*' "$exp/log/update.3.log")"
}

train theirs "$runner"
train ours "$drover" cmd
cmp theirs/4.mdl ours/4.mdl
echo "the same model; $(sqlite3 .drover/jobs.db "SELECT count(*) FROM jobs WHERE state = 'done'") tasks recorded"
