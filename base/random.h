/* Seeded random numbers (SplitMix64), the same on every host. */
#ifndef DROVER_BASE_RANDOM_H
#define DROVER_BASE_RANDOM_H

#include <math.h>
#include <stdint.h>

#include "base/host_device.h"

struct rng {
    uint64_t state;
};

#define RNG_STRIDE 0x9e3779b97f4a7c15U

HOST_DEVICE static inline uint64_t rng_next(struct rng *rng)
{
    uint64_t z = rng->state += RNG_STRIDE;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31);
}

/* One of many unrelated streams from a seed. */
HOST_DEVICE static inline struct rng rng_stream(uint64_t seed, uint64_t stream)
{
    struct rng rng = {seed};
    rng.state = rng_next(&rng) ^ stream;
    rng.state = rng_next(&rng);
    return rng;
}

/* In [0, limit). */
HOST_DEVICE static inline int32_t rng_below(struct rng *rng, int32_t limit)
{
    return (int32_t)(((rng_next(rng) >> 32) * (uint64_t)limit) >> 32);
}

/* In [0, 1). */
static inline double rng_uniform(struct rng *rng)
{
    return (double)(rng_next(rng) >> 11) * 0x1p-53;
}

static inline double rng_normal(struct rng *rng)
{
    double radius = sqrt(-2 * log(1 - rng_uniform(rng)));
    return radius * cos(2 * M_PI * rng_uniform(rng));
}

/* Fills `order` with 0 .. count - 1, shuffled. */
static inline void rng_permutation(struct rng *rng, int32_t *order, int32_t count)
{
    for (int32_t i = 0; i < count; i++) {
        int32_t other = rng_below(rng, i + 1);
        order[i] = i;
        order[i] = order[other];
        order[other] = i;
    }
}

#endif
