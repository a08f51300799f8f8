/* Writes the distributions of graph/lm/kneser_ney.h in the ARPA format, in bounded memory. */
#ifndef DROVER_GRAPH_LM_ARPA_WRITER_H
#define DROVER_GRAPH_LM_ARPA_WRITER_H

#include "graph/lm/kneser_ney.h"

struct arpa_writer {
    struct sorter *lines;
    int32_t order;
    int64_t counts[NGRAM_ORDER_MAX + 1]; /* of the n-grams of each order */
};

struct arpa_writer arpa_writer_begin(int32_t order, struct sorter_limits limits);
void arpa_writer_free(struct arpa_writer *writer);

void arpa_writer_add(struct arpa_writer *writer, const struct ngram_distribution *distribution);
/* Writes to `fd`, which stays open, and gzips if `path` ends in .gz. `names` are the symbols'. */
int arpa_writer_finish(struct arpa_writer *writer, const char *const *names, int fd,
                       const char *path, struct error *err);

#endif
