/* One block of a back end's memory, dealt out for a batch and taken back all at once. Its size is
 * one of a few, so that job after job uses the same block. */
#ifndef DROVER_COMPUTE_WORKSPACE_H
#define DROVER_COMPUTE_WORKSPACE_H

#include "compute/backend.h"

enum { WORKSPACE_ALIGNMENT = 256 };

/* The room that so many bytes take as a part of any block of a back end's memory. */
static inline size_t workspace_aligned(size_t bytes)
{
    return (bytes + WORKSPACE_ALIGNMENT - 1) / WORKSPACE_ALIGNMENT * WORKSPACE_ALIGNMENT;
}

struct workspace {
    struct backend *backend;
    char *block;
    size_t bytes, used;
};

/* At most half of what is available. */
int workspace_open(struct workspace *w, struct backend *backend, size_t bytes_max,
                   struct error *err);
void workspace_close(struct workspace *w);

/* Not zeroed. The caller keeps within `bytes`, and takes all back by setting `used`. */
void *workspace_take(struct workspace *w, size_t count, size_t size);
void *workspace_put(struct workspace *w, const void *host, size_t count, size_t size);
/* Waits for the queued work, and copies a result out. */
int workspace_get(struct workspace *w, void *host, const void *memory, size_t bytes,
                  struct error *err);

#endif
