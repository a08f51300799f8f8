/* What the monitor's routes answer. A request names a source, a run and rows by number, and a test
 * set by one of its recipe's names, and never a file. */
#ifndef DROVER_MONITOR_ANSWERS_H
#define DROVER_MONITOR_ANSWERS_H

#include "base/buffer.h"
#include "base/memory.h"
#include "coordinator/db/database.h"
#include "monitor/monitor.h"

#include <pthread.h>

/* The last-viewed utterances, of an alignment and of a test set. Several routes share them between
 * requests. */
struct index_cache {
    pthread_mutex_t lock;
    struct utterance_index *utterances;
    struct error_index *errors;
};

struct monitor_request {
    const struct monitor_settings *settings;
    struct index_cache *cache;
    /* These three are for the routes that are about one run. */
    const struct monitor_source *source;
    struct database *db; /* in a transaction */
    json_t *run_row;     /* from request_run() */
    int64_t run, before, first, row;
    double from; /* seconds */
    const char *search, *test_set;
    struct error *err;
};

enum { PAGE_ROWS = 100 };

/* Each returns a new value, or NULL. */
json_t *answer_runs(const struct monitor_request *q);
json_t *answer_run(const struct monitor_request *q);
json_t *answer_settings(const struct monitor_request *q);
json_t *answer_timeline(const struct monitor_request *q);
json_t *answer_failures(const struct monitor_request *q);
json_t *answer_utterances(const struct monitor_request *q);
json_t *answer_utterance(const struct monitor_request *q);
json_t *answer_errors(const struct monitor_request *q);
json_t *answer_hypothesis(const struct monitor_request *q);

/* WAV files of the next seconds of an aligned utterance, and of one in a test set. */
int answer_audio(const struct monitor_request *q, struct buffer *out);
int answer_test_audio(const struct monitor_request *q, struct buffer *out);
/* In Prometheus's text form. */
int answer_metrics(const struct monitor_request *q, struct buffer *out);

/* The run's row, with `out` as it is now, or NULL. */
json_t *request_run(const struct monitor_request *q);
/* The run's recipe, as a new value. */
json_t *request_recipe(const struct monitor_request *q);
void utterance_index_free(struct utterance_index *index);
void error_index_free(struct error_index *index);

#endif
