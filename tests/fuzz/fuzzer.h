/* What libFuzzer calls. */
#ifndef DROVER_TESTS_FUZZ_FUZZER_H
#define DROVER_TESTS_FUZZ_FUZZER_H

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif
