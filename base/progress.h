/* The sign of life of a long computation. Loops tick it; a supervisor that sees no tick for a long
 * time takes the process to be stalled. */
#ifndef DROVER_BASE_PROGRESS_H
#define DROVER_BASE_PROGRESS_H

#include <stdatomic.h>

/* Directs ticks to a counter, which may lie in shared memory. Until then they are dropped. */
void progress_attach(atomic_ullong *counter);
void progress_tick(void);

/* Estimates when a piece of work will end, from the share of it that is done. Times are seconds. */
struct countdown {
    double started, first_share; /* the share done before `started` says nothing of the pace */
    double share, ends_at;       /* the share at the last estimate, and that estimate */
};

/* The seconds left, or -1 while the pace is unknown. While the share stands still they count down,
 * and grow again only once they have run out. */
double countdown_update(struct countdown *c, double share, double now);

#endif
