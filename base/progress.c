#include "base/progress.h"

static struct progress *attached;
static _Thread_local int part_first, part_last;

void progress_attach(struct progress *progress)
{
    attached = progress;
}

void progress_tick(void)
{
    if (attached)
        atomic_fetch_add_explicit(&attached->ticks, 1, memory_order_relaxed);
}

void progress_begin_part(int first_percent, int last_percent)
{
    part_first = first_percent;
    part_last = last_percent;
    if (attached)
        attached->percent = first_percent;
}

void progress_reach(size_t done, size_t total)
{
    int percent = part_first + (int)((size_t)(part_last - part_first) * done / total);
    if (attached && percent > attached->percent)
        attached->percent = percent;
    progress_tick();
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
