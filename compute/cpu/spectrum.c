#include "compute/cpu/spectrum.h"

#include <math.h>

struct spectrum_plan spectrum_plan_new(int32_t size, struct arena *arena)
{
    int32_t half = size / 2;
    struct spectrum_plan plan = {size, arena_new(arena, int32_t, half),
                                 arena_new(arena, float, half), arena_new(arena, float, half),
                                 vector_new_panel((size_t)size, arena)};
    for (int32_t k = 0; k < half; k++) {
        plan.reversed[k] = plan.reversed[k / 2] / 2 + k % 2 * (half / 2);
        plan.cosines[k] = (float)cos(2 * M_PI * k / size);
        plan.sines[k] = (float)-sin(2 * M_PI * k / size);
    }
    return plan;
}

/* Even and odd samples make one complex signal of half the size, each imaginary part after its real
 * one. The transform is in place, and leaves its bins in bit-reversed order. In that order the
 * butterflies of one block share their twiddle factor. */
VECTORISED static void transform(const struct spectrum_plan *plan)
{
    int32_t size = plan->size;
    for (int32_t span = size / 2, blocks = 1; span >= 2; span /= 2, blocks *= 2) {
        for (int32_t block = 0; block < blocks; block++) {
            float c = plan->cosines[plan->reversed[block]];
            float s = plan->sines[plan->reversed[block]];
            panel_row *restrict a = plan->values + 2 * block * span;
            panel_row *restrict b = a + span;
            for (int32_t k = 0; k < span; k += 2) {
#pragma omp simd
                for (int32_t i = 0; i < PANEL_COLUMNS; i++) {
                    float turned_re = c * b[k][i] - s * b[k + 1][i];
                    float turned_im = c * b[k + 1][i] + s * b[k][i];
                    float re = a[k][i];
                    float im = a[k + 1][i];
                    b[k][i] = re - turned_re;
                    b[k + 1][i] = im - turned_im;
                    a[k][i] = re + turned_re;
                    a[k + 1][i] = im + turned_im;
                }
            }
        }
    }
}

/* Bins k and half - k give the spectra of the even and of the odd samples, and those the whole. */
VECTORISED void spectrum_power(const struct spectrum_plan *plan,
                               const float *const signals[PANEL_COLUMNS], panel_row *power)
{
    int32_t half = plan->size / 2;
    vector_transpose_panel(signals, (size_t)plan->size, plan->values);
    transform(plan);
    for (int32_t k = 0; k < half; k++) {
        panel_row *bin = plan->values + 2 * plan->reversed[k];
        panel_row *mirror = plan->values + 2 * plan->reversed[k ? half - k : 0];
        float c = plan->cosines[k];
        float s = plan->sines[k];
#pragma omp simd
        for (int32_t i = 0; i < PANEL_COLUMNS; i++) {
            float odd_re = bin[1][i] + mirror[1][i];
            float odd_im = mirror[0][i] - bin[0][i];
            float whole_re = bin[0][i] + mirror[0][i] + c * odd_re - s * odd_im;
            float whole_im = bin[1][i] - mirror[1][i] + c * odd_im + s * odd_re;
            power[k][i] = (whole_re * whole_re + whole_im * whole_im) / 4;
        }
    }
}
