/* Example clips of optional symbols. Each becomes an utterance whose transcript is that symbol, so
 * every model learns from it as from a transcribed event. */
#ifndef DROVER_WORKER_PREPARE_EXAMPLES_H
#define DROVER_WORKER_PREPARE_EXAMPLES_H

#include "worker/prepare/validate.h"

/* Appends them to a validated corpus. */
int examples_add(struct validated_inputs *validation, struct error *err);
/* Lists and checks the folders of augment.noise and augment.reverberation. */
int augment_clips_add(struct validated_inputs *validation, const json_t *recipe, struct error *err);

#endif
