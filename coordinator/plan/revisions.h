/* A revision makes a run's jobs run again from one place on, perhaps with other settings, and
 * leaves those before it alone. It is {stage, iteration, set: {KEY: VALUE}}; a run keeps them in
 * the order in which they were made. */
#ifndef DROVER_COORDINATOR_PLAN_REVISIONS_H
#define DROVER_COORDINATOR_PLAN_REVISIONS_H

#include "base/error.h"
#include "base/json.h"

struct run_place {
    int32_t stage;     /* the index of its first phase */
    int32_t iteration; /* 0 for the steps before a loop */
};

/* `stage` is -1 for an unknown name. */
struct run_place revisions_place(const char *stage, int32_t iteration);
bool revisions_place_is_before(struct run_place a, struct run_place b);

/* Appends a revision, unless one of its keys has had its effect before that place. */
int revisions_add(json_t *revisions, const char *stage, int32_t iteration, const json_t *set,
                  struct error *err);
/* Drops these keys from the revisions at or after a place, so that a newer setting holds there. */
void revisions_override(json_t *revisions, struct run_place from, const json_t *set);
/* Applies to a recipe those that lie at or before a place. Returns the number of the newest,
 * from 1. */
int32_t revisions_apply(const json_t *revisions, struct run_place reached, json_t *recipe);

#endif
