/* The sign of life of a long computation. Loops tick it; a supervisor that sees no tick for a long
 * time takes the process to be stalled. */
#ifndef DROVER_BASE_PROGRESS_H
#define DROVER_BASE_PROGRESS_H

#include <stdatomic.h>
#include <stddef.h>

struct progress {
    atomic_ullong ticks;
    atomic_int percent; /* how much is done, or 0 for a computation that does not say */
};

/* Directs ticks to a record, which may lie in shared memory. Until then they are dropped. */
void progress_attach(struct progress *progress);
void progress_tick(void);

/* Begins a part of the computation, which takes it from one percentage to another. */
void progress_begin_part(int first_percent, int last_percent);
/* Ticks, and says how much of that part is done. The percentage never falls within a part. */
void progress_reach(size_t done, size_t total);

/* Estimates when a piece of work will end, from the share of it that is done. Times are seconds. */
struct countdown {
    double started, first_share; /* the share done before `started` says nothing of the pace */
    double share, ends_at;       /* the share at the last estimate, and that estimate */
};

/* The seconds left, or -1 while the pace is unknown. While the share stands still they count down,
 * and grow again only once they have run out. */
double countdown_update(struct countdown *c, double share, double now);

#endif
