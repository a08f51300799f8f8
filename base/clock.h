/* The two clocks: a steady one for deadlines, and the calendar for records. */
#ifndef DROVER_BASE_CLOCK_H
#define DROVER_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

static inline double clock_seconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static inline int64_t clock_steady_ms(void)
{
    return (int64_t)(clock_seconds(CLOCK_MONOTONIC) * 1000);
}

static inline int64_t clock_unix_ms(void)
{
    return (int64_t)(clock_seconds(CLOCK_REALTIME) * 1000);
}

#endif
