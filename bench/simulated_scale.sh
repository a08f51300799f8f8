#!/bin/sh
# A simulation, and no real training: the coordinator's own plan and core take a corpus of so many
# hours through 64 GPUs, with fake jobs. Prints the coordinator's peak memory and the most that any
# job reads from the store, and fails above 2 GB and 4 GB. It needs the tests to be built.
# usage: simulated_scale.sh BUILD_FOLDER [HOURS]
set -eu

DROVER_HOURS=${2:-10000} exec "${1:?usage: simulated_scale.sh BUILD_FOLDER [HOURS]}/tests/coordinator/core/test_scale"
