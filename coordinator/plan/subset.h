/* The part of a large corpus that the GMM stages learn from.
 *
 * source: one of the corpus's own shards, which is a run of whole speakers.
 * subset: new shards, each gathered from sources that lie far apart, so that a few of them already
 *         hold many speakers. A stage takes the first so many. Any shards of example clips stand
 *         before them as they are.
 *
 * While the subset is open, its artifacts stand in for the training corpus's. */
#ifndef DROVER_COORDINATOR_PLAN_SUBSET_H
#define DROVER_COORDINATOR_PLAN_SUBSET_H

#include "coordinator/plan/plan.h"

/* The sources are dealt into `lanes`, and each lane's speech into `parts`. Each part gives one
 * shard, of which `share` is taken. */
struct subset_layout {
    int32_t sources, lanes, parts;
    double share;
};

/* Whether some stage learns from less than the whole corpus. What follows is for that case. */
bool subset_is_used(const struct plan *plan);
struct subset_layout subset_layout(const struct plan *plan);
/* The first source of one of the subset's shards. The others follow at steps of `lanes`. */
int32_t subset_first_source(struct subset_layout layout, int32_t shard);

/* What the stage "mono", "tri" or "sat" learns from, with or without a subset. */
int32_t subset_stage_shards(const struct plan *plan, const char *stage);
double subset_stage_frames(const struct plan *plan, const char *stage);

/* The number of the corpus's own shards, whether the subset is open or not. */
int32_t subset_whole_shards(const struct corpus_state *corpus);
/* Sets the corpus's artifacts aside, and puts its examples before those that `made` lists. */
void subset_open(struct corpus_state *corpus, json_t *made);
/* Brings them back, if the subset is open. */
void subset_close(struct corpus_state *corpus);

#endif
