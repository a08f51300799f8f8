/* Many small, independent tasks that mostly wait for the file system. */
#ifndef DROVER_BASE_SYSTEM_PARALLEL_H
#define DROVER_BASE_SYSTEM_PARALLEL_H

#include <stddef.h>

/* Calls `task` once for each index below `count`, on a thread for each core. */
void parallel_for(size_t count, void (*task)(void *context, size_t index), void *context);

#endif
