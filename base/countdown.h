/* When a piece of work will end, from the share of it that is done. Times are seconds on any one
 * clock. */
#ifndef DROVER_BASE_COUNTDOWN_H
#define DROVER_BASE_COUNTDOWN_H

struct countdown {
    double started, first_share; /* what was already done then says nothing of the pace */
    double share, ends_at;       /* when the end was last estimated, and that estimate */
};

/* The seconds left, or -1 while there is no pace to go by. While the share stands still they count
 * down, and do not grow with the wait until they have run out. */
double countdown_update(struct countdown *countdown, double share, double now);

#endif
