#include "base/progress.h"

static atomic_ullong *attached;

void progress_attach(atomic_ullong *counter)
{
    attached = counter;
}

void progress_tick(void)
{
    if (attached)
        atomic_fetch_add_explicit(attached, 1, memory_order_relaxed);
}

double countdown_update(struct countdown *c, double share, double now)
{
    if (share <= c->first_share)
        return -1;
    if (share != c->share || now > c->ends_at)
        c->ends_at = now + (now - c->started) * (1 - share) / (share - c->first_share);
    c->share = share;
    return c->ends_at - now;
}
