/* What the monitor's routes answer. A request names a run and rows by number, and never a file. */
#ifndef DROVER_MONITOR_ANSWERS_H
#define DROVER_MONITOR_ANSWERS_H

#include "base/buffer.h"
#include "coordinator/db/database.h"
#include "monitor/monitor.h"

#include <pthread.h>

/* The index of the last-viewed run's utterances, which several routes share between requests. */
struct index_cache {
    pthread_mutex_t lock;
    struct utterance_index *index;
};

struct monitor_request {
    const struct monitor_settings *settings;
    struct database *db; /* in a transaction */
    struct index_cache *cache;
    json_t *run_row; /* from request_run(), for the routes that are about one run */
    int64_t run, before, first, row;
    double from; /* seconds */
    const char *search;
    struct error *err;
};

/* Each returns a new value, or NULL. */
json_t *answer_runs(const struct monitor_request *q);
json_t *answer_run(const struct monitor_request *q);
json_t *answer_timeline(const struct monitor_request *q);
json_t *answer_failures(const struct monitor_request *q);
json_t *answer_utterances(const struct monitor_request *q);
json_t *answer_utterance(const struct monitor_request *q);

/* A WAV file of an utterance's next seconds. */
int answer_audio(const struct monitor_request *q, struct buffer *out);
/* In Prometheus's text form. */
int answer_metrics(const struct monitor_request *q, struct buffer *out);

/* The run's row, with `out` as it is now, or NULL. */
json_t *request_run(const struct monitor_request *q);
void utterance_index_free(struct utterance_index *index);

#endif
