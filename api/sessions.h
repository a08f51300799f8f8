/* A session is what one call at a time works with, and leaves ready for the next. A model has as
 * many on the CPU as there have been calls at once, and at most one on the GPU. */
#ifndef DROVER_API_SESSIONS_H
#define DROVER_API_SESSIONS_H

#include "api/drover.h"
#include "lexicon/numbers/spelt_out.h"
#include "nnet/int8_pass.h"
#include "nnet/pass.h"

#include <pthread.h>

struct session {
    struct backend *backend;
    struct pass *pass; /* see acoustic/aligner.h */
    struct int8_pass *int8_pass;
    struct numbers numbers;
    struct session *next_idle;
};

struct sessions {
    enum drover_device device;
    pthread_mutex_t idle_lock;
    struct session *idle;
    pthread_mutex_t gpu_lock; /* held for all of a call */
    struct session gpu;
    bool lacks_gpu;
};

/* Close after a failure too. */
int sessions_open(struct sessions *sessions, enum drover_device device, struct error *err);
void sessions_close(struct sessions *sessions);

/* Waits for the GPU, if so many utterances go there. Whatever `taken` is set to must be given back,
 * also after a failure. */
int sessions_take(struct sessions *sessions, size_t utterances, struct session **taken,
                  struct error *err);
/* A session whose call has failed is emptied, since it may be in any state. Accepts NULL. */
void sessions_give_back(struct sessions *sessions, struct session *session, bool has_failed);

#endif
