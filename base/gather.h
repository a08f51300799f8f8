/* Gathers rows into a buffer that a GPU will read. */
#ifndef DROVER_BASE_GATHER_H
#define DROVER_BASE_GATHER_H

#include <stddef.h>
#include <stdint.h>

/* Row i of `out` becomes row picks[i] of `rows`. */
void gather_rows(void *out, const void *rows, size_t row_bytes, const int32_t *picks, size_t count);

#endif
