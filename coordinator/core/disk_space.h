/* Whether the disks have room for the rest of a run. */
#ifndef DROVER_COORDINATOR_CORE_DISK_SPACE_H
#define DROVER_COORDINATOR_CORE_DISK_SPACE_H

#include "coordinator/core/run.h"

/* For a run whose inputs have just been checked. Sets `disk` in its progress to a sentence on what
 * it needs, and fails with FAULT_DISK_FULL if that is clearly more than is free. */
int disk_space_check(struct run *run, struct database *db, struct error *err);

#endif
