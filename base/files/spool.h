/* Bytes that are built in a buffer, and move on to a nameless file when they grow many. */
#ifndef DROVER_BASE_FILES_SPOOL_H
#define DROVER_BASE_FILES_SPOOL_H

#include "base/files/file.h"

/* Start from {folder}. Add to `tail`, as to any buffer of fields. */
struct spool {
    const char *folder; /* for the file */
    struct buffer tail;
    int64_t spilled; /* the bytes before the tail; `fd` holds them, if there are any */
    int fd;
    int failure; /* an errno, which sticks until spool_finish() reports it */
};

void spool_free(struct spool *spool);
/* Moves most of a long tail to the file. */
void spool_spill(struct spool *spool);
/* As buffer_add() and put_array(), of all that another spool holds. */
void spool_add(struct spool *spool, const struct spool *array);
void spool_put_array(struct spool *spool, const struct spool *array);
/* Afterwards the bytes are all in the tail, or all in the file. */
int spool_finish(struct spool *spool, struct error *err);

#endif
