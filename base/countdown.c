#include "base/countdown.h"

double countdown_update(struct countdown *countdown, double share, double now)
{
    struct countdown *c = countdown;
    if (share <= c->first_share)
        return -1;
    if (share != c->share || now > c->ends_at)
        c->ends_at = now + (now - c->started) * (1 - share) / (share - c->first_share);
    c->share = share;
    return c->ends_at - now;
}
