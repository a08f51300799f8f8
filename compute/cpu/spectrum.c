#include "compute/cpu/spectrum.h"

#include <math.h>
#include <string.h>

struct spectrum_plan spectrum_plan_new(int32_t size, struct arena *arena)
{
    int32_t half = size / 2;
    struct spectrum_plan plan = {size,
                                 arena_new(arena, int32_t, half),
                                 arena_new(arena, float, half),
                                 arena_new(arena, float, half),
                                 arena_new(arena, panel_row, half),
                                 arena_new(arena, panel_row, half)};
    for (int32_t k = 0; k < half; k++) {
        plan.reversed[k] = plan.reversed[k / 2] / 2 + k % 2 * (half / 2);
        plan.cosines[k] = (float)cos(2 * M_PI * k / size);
        plan.sines[k] = (float)-sin(2 * M_PI * k / size);
    }
    return plan;
}

/* Even and odd samples make one complex signal of half the size, stored in bit-reversed order. */
void spectrum_load(const struct spectrum_plan *plan, int32_t column, const float *signal)
{
    for (int32_t k = 0; k < plan->size / 2; k++, signal += 2) {
        plan->real[plan->reversed[k]][column] = signal[0];
        plan->imaginary[plan->reversed[k]][column] = signal[1];
    }
}

VECTORISED static void transform(const struct spectrum_plan *plan)
{
    int32_t half = plan->size / 2;
    panel_row *re = plan->real;
    panel_row *im = plan->imaginary;
    for (int32_t span = 1; span < half; span *= 2) {
        for (int32_t k = 0; k < span; k++) {
            float c = plan->cosines[k * half / span];
            float s = plan->sines[k * half / span];
            for (int32_t a = k, b = k + span; a < half; a += 2 * span, b += 2 * span) {
#pragma omp simd
                for (int32_t i = 0; i < PANEL_COLUMNS; i++) {
                    float turned_re = c * re[b][i] - s * im[b][i];
                    float turned_im = c * im[b][i] + s * re[b][i];
                    re[b][i] = re[a][i] - turned_re;
                    im[b][i] = im[a][i] - turned_im;
                    re[a][i] += turned_re;
                    im[a][i] += turned_im;
                }
            }
        }
    }
}

/* Bins k and half - k give the spectra of the even and of the odd samples, and those the whole. */
VECTORISED void spectrum_power(const struct spectrum_plan *plan, panel_row *power)
{
    int32_t half = plan->size / 2;
    panel_row *re = plan->real;
    panel_row *im = plan->imaginary;
    transform(plan);
    for (int32_t k = 0; k < half; k++) {
        int32_t mirror = k ? half - k : 0;
        float c = plan->cosines[k];
        float s = plan->sines[k];
#pragma omp simd
        for (int32_t i = 0; i < PANEL_COLUMNS; i++) {
            float odd_re = im[k][i] + im[mirror][i];
            float odd_im = re[mirror][i] - re[k][i];
            float whole_re = re[k][i] + re[mirror][i] + c * odd_re - s * odd_im;
            float whole_im = im[k][i] - im[mirror][i] + c * odd_im + s * odd_re;
            power[k][i] = (whole_re * whole_re + whole_im * whole_im) / 4;
        }
    }
    memset(re, 0, (size_t)half * sizeof *re);
    memset(im, 0, (size_t)half * sizeof *im);
}
