/* The sign of life of a long computation. Loops tick it; a supervisor that sees no tick for a long
 * time takes the process to be stalled. */
#ifndef DROVER_BASE_PROGRESS_H
#define DROVER_BASE_PROGRESS_H

#include <stdatomic.h>

/* Directs ticks to a counter, which may lie in shared memory. Until then they are dropped. */
void progress_attach(atomic_ullong *counter);
void progress_tick(void);

#endif
