/* Power spectra of PANEL_COLUMNS real signals at once, one in each lane of the vector registers.
 * The packaged FFTs with a permissive licence take one signal at a time, in scalar code, which was
 * a seventh of all the time that aligning takes. */
#ifndef DROVER_COMPUTE_CPU_SPECTRUM_H
#define DROVER_COMPUTE_CPU_SPECTRUM_H

#include "base/memory.h"
#include "compute/cpu/vector.h"

struct spectrum_plan {
    int32_t size;
    int32_t *reversed;      /* [size / 2] */
    float *cosines, *sines; /* [size / 2]; of -2 pi k / size */
    panel_row *values;      /* [size] */
};

/* `size` is a power of two, from 2. The plan lives in the arena. */
struct spectrum_plan spectrum_plan_new(int32_t size, struct arena *arena);
/* From signals of `size` samples to power [size / 2]. */
void spectrum_power(const struct spectrum_plan *plan, const float *const signals[PANEL_COLUMNS],
                    panel_row *power);

#endif
