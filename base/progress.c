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
