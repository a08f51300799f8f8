#include "nnet/interpolation.h"

#include "base/memory.h"

#include <string.h>

/* The lowest layer follows the audio too closely to be interpolated, and costs little. So it and
 * the one that reads it keep their taps. */
enum { EXACT_LAYERS = 2 };

/* What a tap at `offset` takes from the frame at `frame`, a multiple of the period. */
static float share_of(int32_t offset, int32_t frame, int32_t period)
{
    return (float)MAX(period - abs(offset - frame), 0) / (float)period;
}

static bool move_taps(const struct layer_spec *old, int32_t period, struct layer_spec *spec)
{
    int32_t last = old->offsets[old->taps - 1];
    spec->taps = 0;
    for (int32_t frame = (old->offsets[0] / period - 1) * period; frame < last + period;
         frame += period) {
        float shares = 0;
        for (int32_t tap = 0; tap < old->taps; tap++)
            shares += share_of(old->offsets[tap], frame, period);
        if (shares > 0 && spec->taps == TAPS_MAX)
            return false;
        if (shares > 0)
            spec->offsets[spec->taps++] = frame;
    }
    return true;
}

static void move_weights(const struct nnet_layer *old, const float *params, int32_t period,
                         const struct layer_spec *spec, float *out)
{
    size_t width = (size_t)old->in_dim;
    SCOPED_FREE float *dense = nnet_dense_weights(old, params);
    const float *weights = dense;
    for (int32_t unit = 0; unit < spec->dim; unit++, weights += (size_t)old->spec.taps * width) {
        for (int32_t to = 0; to < spec->taps; to++, out += width) {
            memset(out, 0, width * sizeof *out);
            for (int32_t from = 0; from < old->spec.taps; from++) {
                float share = share_of(old->spec.offsets[from], spec->offsets[to], period);
                for (size_t i = 0; share > 0 && i < width; i++)
                    out[i] += share * weights[(size_t)from * width + i];
            }
        }
    }
    memcpy(out, params + old->bias_at, (size_t)(old->end_at - old->bias_at) * sizeof *out);
}

struct nnet *nnet_interpolated(const struct nnet *net, int32_t period)
{
    struct layer_spec specs[NNET_LAYERS_MAX];
    for (int32_t i = 0; i < net->layer_count; i++) {
        specs[i] = net->layers[i].spec;
        specs[i].dim = net->layers[i].classes;
        specs[i].height = 0;
        if (i >= EXACT_LAYERS && !move_taps(&net->layers[i].spec, period, &specs[i]))
            return NULL;
    }
    struct nnet *made = nnet_new(net->inputs, specs, net->layer_count, 0, 0);
    if (!made)
        return NULL;
    for (int32_t i = 0; i < net->layer_count; i++)
        move_weights(&net->layers[i], net->params, i < EXACT_LAYERS ? 1 : period,
                     &made->layers[i].spec, made->params + made->layers[i].weights_at);
    memcpy(made->moments, net->moments, (size_t)net->moment_count * sizeof(float));
    return made;
}
