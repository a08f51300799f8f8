#!/bin/bash
# Checks tables, training from them, and the network that results against Kaldi's programs, which must be
# on the path.
# usage: kaldi_tables.sh DROVER FIXTURES
# FIXTURES is a Kaldi data folder that also has dict/, feats/mfcc{,.txt,.cm,.cm2,.cm3}.ark, ali/pdf{,.txt}.ark
# and egs/egs{,.txt}.ark, all written by Kaldi.
set -euo pipefail
drover=${1:?usage: kaldi_tables.sh DROVER FIXTURES} data=$(cd "$2" && pwd)
. "$(dirname "$0")/common.sh"
exec 3>&2 2>"$out/kaldi.log"
trap 'tail "$out/kaldi.log" >&3' ERR

# The largest difference between two text archives, which must be within a tolerance.
compare() {
    paste <(tr -s ' \n' '\n' <"$3") <(tr -s ' \n' '\n' <"$4") | awk -v name="$1" -v most="$2" '
        NF != 2 || ($1 != $2 && $1 !~ /^-?[0-9]/) { worst = 1e9 }
        { d = $1 - $2; if (d < 0) d = -d; if (d > worst) worst = d }
        END { printf "%s: %d fields within %.2g\n", name, NR, worst; exit !(NR > 0 && worst <= most) }'
}

for form in '' .txt .cm .cm2 .cm3; do
    compare "reading mfcc$form.ark" 1e-4 <(copy-feats "ark:$data/feats/mfcc$form.ark" ark,t:-) \
        <("$drover" copy-table "ark:$data/feats/mfcc$form.ark" ark,t:-)
done
for kind in CM CM2 CM3; do
    "$drover" copy-table --compress $kind "ark:$data/feats/mfcc.ark" "ark,scp:$out/a.ark,$out/a.scp"
    compare "Kaldi reading $kind" 1e-4 <(copy-feats "scp:$out/a.scp" ark,t:-) <("$drover" copy-table "$out/a.scp" ark,t:-)
    compare "the loss of $kind" 0.5 <(copy-feats "scp:$out/a.scp" ark,t:-) "$data/feats/mfcc.txt.ark"
done
for table in feats/mfcc ali/pdf; do
    "$drover" copy-table "ark:$data/$table.ark" ark:- | cmp - "$data/$table.ark"
done
"$drover" copy-table "ark:$data/ali/pdf.txt.ark" ark:- | cmp - "$data/ali/pdf.ark"
"$drover" copy-table "ark:$data/ali/pdf.ark" ark,t:- | cmp - "$data/ali/pdf.txt.ark"
echo "plain matrices and integers: the same bytes as Kaldi's"

quietly align "$data" "$data/dict" "$out/run" --set export.kaldi=compressed
compare "exported frames and alignments" 0 <(feat-to-len "scp:$out/run/kaldi/feats.scp" ark,t:-) \
    <(copy-int-vector "scp:$out/run/kaldi/pdfs.scp" ark,t:- | awk '{ print $1, NF - 1 }')

for form in '' .txt; do
    echo "kaldi: {egs: $data/egs/egs$form.ark}" >"$out/recipe.yaml"
    quietly run "$out/recipe.yaml" --out "$out/egs$form"
    echo "egs$form.ark: $(grep '^Trained' "$out/log")"
done
cmp "$out/egs/counts.vec" "$out/egs.txt/counts.vec"

# Every frame is trained on, so Kaldi's objective for the network should be near the last one here.
cat >"$out/recipe.yaml" <<EOF
kaldi: {features: $data/feats/mfcc.cm.ark, alignments: $data/ali/pdf.ark, pdfs: 109}
egs: {held_out: 0}
nnet:
  replicas: 1
  epochs: 60
  layers:
    - {offsets: [-1, 0, 2], dim: 44}
    - {offsets: [-2, 0, 1], dim: 44, bottleneck: 16}
    - {offsets: [-1, 0], dim: 44, bypass: 0.5}
EOF
quietly run "$out/recipe.yaml" --out "$out/pairs"
sqlite3 "$out/pairs/jobs.db" "SELECT 'objective in training: ' || round(value, 3) FROM metrics
    WHERE name = 'objective' ORDER BY iteration DESC LIMIT 1"
nnet3-compute --use-gpu=no "$out/pairs/final.raw" "ark:$data/feats/mfcc.cm.ark" ark,t:- | awk '
    NR == FNR { for (i = 2; i <= NF; i++) pdfs[labels++] = $i; next }
    NF > 2 { sum += $(pdfs[frames++] + 1) }
    END { printf "objective by nnet3-compute: %.3f\n", sum / frames; exit frames != labels }' "$data/ali/pdf.txt.ark" -
