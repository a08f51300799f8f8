/* Jobs that compute nothing, but take and leave artifacts as the real ones do. */
#ifndef DROVER_TESTS_SUPPORT_FAKE_JOBS_H
#define DROVER_TESTS_SUPPORT_FAKE_JOBS_H

#include "base/json.h"

/* `store` is {DIGEST: true}, or NULL if all inputs are there. Returns a new {result}, or a
 * {failure} if inputs are missing. The outputs follow from the spec, less what only tells one run's
 * job from another's. */
json_t *fake_job_run(const json_t *spec, json_t *store);

/* The levels of folders in a corpus that is surveyed: its own, speakers and chapters. */
enum { FAKE_SURVEY_ROUNDS = 3 };

#endif
