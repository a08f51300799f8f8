#include "compute/cpu/refiner.h"

#include "base/progress.h"
#include "compute/cpu/speech.h"

#include <string.h>

_Static_assert((int)REFINER_TIMES == (int)PANEL_COLUMNS, "a candidate for each lane");

VECTORISED static void fill_inputs(const struct refiner_op *op, const struct boundary *b,
                                   panel_row *inputs)
{
    float bands[REFINER_BANDS][REFINER_STEPS];
    float means[REFINER_BANDS] = {0};
    for (int32_t step = 0; step < REFINER_STEPS; step++) {
        struct band_reading at = refiner_reading(op, b, refiner_step_ms(step));
        for (int32_t band = 0; band < REFINER_BANDS; band++)
            means[band] += bands[band][step] = refiner_band(at, band);
    }
    float steps[REFINER_STEP_INPUTS][REFINER_STEPS];
    for (int32_t band = 0; band < REFINER_BANDS; band++) {
        for (int32_t step = 0; step < REFINER_STEPS; step++)
            steps[band][step] = refiner_band_input(bands[band][step] - means[band] / REFINER_STEPS);
    }
    for (int32_t side = 0; side < 2; side++) {
        float phone[REFINER_BANDS] = {0};
        float squares[REFINER_STEPS] = {0};
        for (int32_t reading = 0; reading < REFINER_PHONE_READINGS; reading++) {
            struct band_reading at = refiner_reading(op, b, refiner_phone_ms(b, side, reading));
            for (int32_t band = 0; band < REFINER_BANDS; band++)
                phone[band] += refiner_band(at, band) * (1.0F / REFINER_PHONE_READINGS);
        }
        for (int32_t band = 0; band < REFINER_BANDS; band++) {
            for (int32_t step = 0; step < REFINER_STEPS; step++)
                squares[step] +=
                    (bands[band][step] - phone[band]) * (bands[band][step] - phone[band]);
        }
        for (int32_t step = 0; step < REFINER_STEPS; step++)
            steps[REFINER_BANDS + side][step] = refiner_distance_input(squares[step]);
    }
    for (int32_t tap = 0; tap < REFINER_TAPS; tap++) {
        for (int32_t input = 0; input < REFINER_STEP_INPUTS; input++)
            memcpy(*inputs++, steps[input] + tap, sizeof(panel_row));
    }
    for (int32_t input = 0; input < REFINER_PLACE_INPUTS; input++) {
        for (int32_t i = 0; i < REFINER_TIMES; i++)
            inputs[input][i] = refiner_place_input(b, input, i);
    }
}

VECTORISED static void apply_layer(const float *weights, const float *biases, size_t units,
                                   size_t inputs, const float *in, panel_row *out)
{
    vector_product_panel(units, inputs, weights, in, (float *)out);
    for (size_t unit = 0; unit < units; unit++) {
        float bias = biases[unit];
        for (int32_t i = 0; i < REFINER_TIMES; i++)
            out[unit][i] = MAX(out[unit][i] + bias, 0.0F);
    }
}

VECTORISED void refiner_forward(const struct refiner_op *op, const struct boundary *boundary,
                                struct refiner_activations *out)
{
    const struct refiner_layers *layers = (const struct refiner_layers *)op->weights;
    out->side = layers->common;
    for (int32_t side = 0; side < 2; side++) {
        const float *own =
            (const float *)(refiner_sides(op->weights) + 2 * boundary->phones[side] + side);
#pragma omp simd
        for (size_t i = 0; i < sizeof out->side / sizeof(float); i++)
            ((float *)&out->side)[i] += own[i];
    }
    fill_inputs(op, boundary, out->inputs);
    apply_layer((const float *)layers->first, out->side.first, REFINER_FIRST, REFINER_INPUTS,
                (const float *)out->inputs, out->first);
    apply_layer((const float *)layers->second, out->side.second, REFINER_SECOND, REFINER_FIRST,
                (const float *)out->first, out->second);
    panel_row scores;
    for (int32_t i = 0; i < REFINER_TIMES; i++)
        scores[i] = refiner_prior(i);
    for (int32_t unit = 0; unit < REFINER_SECOND; unit++) {
        for (int32_t i = 0; i < REFINER_TIMES; i++)
            scores[i] += out->side.output[unit] * out->second[unit][i];
    }
    float sum = vector_exp(scores, vector_max(scores, REFINER_TIMES), REFINER_TIMES);
    for (int32_t i = 0; i < REFINER_TIMES; i++)
        out->probabilities[i] = scores[i] / sum;
}

void cpu_refiner(struct backend *b, const struct refiner_op *op)
{
    (void)b;
    struct refiner_activations activations;
    for (int32_t i = 0; i < op->count; i++) {
        refiner_forward(op, &op->boundaries[i], &activations);
        op->shifts_ms[i] = refiner_median_ms(activations.probabilities);
    }
    progress_tick();
}
