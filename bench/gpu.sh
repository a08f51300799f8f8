#!/bin/sh
# Checks an unpacked bundle on a GPU: the tests, compute-sanitizer, and accuracy against the CPU's.
# It takes some seven minutes.
# usage: gpu.sh BUNDLE DATA                     (accuracy.sh describes DATA)
set -eu

bundle=$(cd "${1:?usage: gpu.sh BUNDLE DATA}" && pwd) data=$2
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT
status=0

echo "== tests"
DROVER_TEST_GPU=required "$bundle/scripts/run-tests" "$bundle" >"$out/log" || status=1
grep -vE '^(==|\[=|\[ +(OK|PASSED))' "$out/log"

echo "== tests of the plain plug-in"
for name in backends network spectral_update egs_feed feature_batch drivers; do
    DROVER_CUDA_PLAIN=1 DROVER_TEST_GPU=required "$bundle/scripts/run-tests" "$bundle" $name >"$out/log" || status=1
    grep -E 'FAILED|passed' "$out/log"
done

export DROVER_CUDA_PLUGIN="$bundle/libdrover-cuda.so"
sanitize() {
    compute-sanitizer --error-exitcode 9 --target-processes all "$@" >"$out/log" 2>&1 ||
        { status=1 && head -n 30 "$out/log"; }
    echo "$(tail -n 1 "$out/log"): $*" | sed "s|$bundle/||"
}
echo "== compute-sanitizer"
for tool in memcheck initcheck synccheck racecheck; do
    sanitize --tool $tool "$bundle/tests/compute/test_backends"
done
sanitize --tool racecheck "$bundle/tests/acoustic/test_drivers"
sanitize --tool memcheck "$bundle/tests/nnet/test_network"
sanitize --tool memcheck "$bundle/tests/nnet/test_spectral_update"
sanitize --tool memcheck "$bundle/tests/worker/io/test_egs_feed"
sanitize --tool memcheck "$bundle/tests/corpus/features/test_feature_batch"
sanitize --tool memcheck "$bundle/drover" align "$data/corpus" "$data/lexicon.txt" "$out/run" --gpu yes \
    --set nnet.epochs=1 --set mono.iterations=2 --set tri.iterations=2 --set sat.iterations=1 --set gpu.batches=always

for gpu in no yes; do
    echo "== accuracy with --gpu $gpu"
    "$(dirname "$0")/accuracy.sh" "$bundle/drover" "$data" --gpu $gpu || status=1
done
exit $status
