/* The saved model that a run goes on training (`start_from`). */
#ifndef DROVER_WORKER_PREPARE_START_MODEL_H
#define DROVER_WORKER_PREPARE_START_MODEL_H

#include "acoustic/model.h"

/* Drops a network that `final_model` has no use for, which would go stale beside the adapted GMM.
 * Fails if the recipe asks for what this model cannot become, or sets a key that it makes idle. */
int start_model_prepare(struct model *model, const json_t *recipe, struct error *err);
/* Sets the facts from which the plan chooses its steps. */
void start_model_state(const struct model *model, const json_t *recipe, json_t *facts);

#endif
