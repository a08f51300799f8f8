/* A back end's memory for a batch, handed out in order and taken back from a mark. On a GPU it is
 * one block, of one of a few sizes so that job after job uses the same. On the CPU it has no limit,
 * and nothing is copied.
 *
 * Small arrays that are put fill the block from its start, and go in one upload. All else is taken
 * from its end. A small upload needs the GPU's multiprocessors, so on a GPU that processes share,
 * each one between large ones would cost a switch of contexts. */
#ifndef DROVER_COMPUTE_WORKSPACE_H
#define DROVER_COMPUTE_WORKSPACE_H

#include "base/memory.h"
#include "compute/speech.h"

enum { WORKSPACE_ALIGNMENT = 256 };

/* The room that so many bytes take as a part of any block of a back end's memory. */
static inline size_t workspace_aligned(size_t bytes)
{
    return (bytes + WORKSPACE_ALIGNMENT - 1) / WORKSPACE_ALIGNMENT * WORKSPACE_ALIGNMENT;
}

struct workspace_part {
    size_t mark, put_bytes; /* the workspace's `used` and `put_bytes` before it */
    void *host;             /* on the CPU, where `used` counts the parts */
};

struct workspace {
    struct backend *backend, *own_cpu;
    bool is_host;
    size_t bytes, used;
    char *block;
    size_t put_bytes;                    /* the part of `used` at the block's start */
    VECTOR(char) unsent;                 /* the last of those bytes */
    VECTOR(struct workspace_part) parts; /* that were taken */
};

/* Takes at most half of what is available. If that is under `bytes_min`, or `backend` is NULL, the
 * workspace is on the CPU instead. Close it after a failure too. */
int workspace_open(struct workspace *w, struct backend *backend, size_t bytes_min, size_t bytes_max,
                   struct error *err);
void workspace_close(struct workspace *w);

/* Not zeroed. The caller keeps within `bytes`. */
void *workspace_take(struct workspace *w, size_t count, size_t size);
/* Room for a result that workspace_get() is to bring to `host`. */
void *workspace_take_for(struct workspace *w, void *host, size_t bytes);
/* The CPU borrows the host's array, so that must last until the operations that read it. */
void *workspace_put(struct workspace *w, const void *host, size_t count, size_t size);
/* Takes back all that was handed out since `used` was `mark`. */
void workspace_rewind(struct workspace *w, size_t mark);

/* The operations, once all that was put has been sent. */
const struct speech_ops *workspace_ops(struct workspace *w);
/* Waits for the queued work, and copies a result out. */
int workspace_get(struct workspace *w, void *host, const void *memory, size_t bytes,
                  struct error *err);

#endif
