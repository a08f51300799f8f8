/* The retry policy for each class of failure. */
#ifndef DROVER_COORDINATOR_CORE_RETRY_H
#define DROVER_COORDINATOR_CORE_RETRY_H

#include <stdint.h>

#include "base/error.h"

/* The wait before the next attempt of a job that has failed `count` times in this way, or -1 if
 * there is to be none. `attempts` is the recipe's limit. */
int64_t retry_delay_ms(enum fault fault, int64_t count, int32_t attempts);

/* What a user can do about a failure of this class. */
const char *retry_remedy(enum fault fault);

#endif
