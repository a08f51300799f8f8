#include "acoustic/frontend.h"

#include "compute/cpu/vector.h"
#include "corpus/features/cmvn.h"
#include "gmm/affine.h"

#include <stdlib.h>
#include <string.h>

enum { DELTAS_REACH = 4, BLOCK_FRAMES = 4096 };

static float *new_rows(int32_t count, int32_t dim)
{
    return mem_resize(NULL, (size_t)count * (size_t)dim, sizeof(float));
}

float *frontend_deltas(const struct shard *shard, const struct utterance *u, int32_t first,
                       int32_t count)
{
    int32_t start = MAX(first - DELTAS_REACH, 0);
    int32_t frames = MIN(first + count + DELTAS_REACH, u->frames) - start;
    size_t dim = (size_t)DELTA_ORDERS * (size_t)shard->cepstra;
    float *out = new_rows(frames, (int32_t)dim);
    normalise(u->mfcc + (size_t)start * (size_t)shard->cepstra, frames, shard->cepstra,
              u->mfcc_transform, DELTA_ORDERS, out);
    return memmove(out, out + (size_t)(first - start) * dim, (size_t)count * dim * sizeof *out);
}

float *frontend_spliced(const struct shard *shard, const struct utterance *u, int32_t first,
                        int32_t count)
{
    size_t cepstra = (size_t)shard->cepstra;
    size_t dim = (size_t)7 * (shard->cepstra);
    float *padded = new_rows(count + 2 * 3, shard->cepstra);
    for (int32_t i = 0, run = 1; i < count + 2 * 3; i += run) {
        int32_t t = first + i - 3;
        run = t >= 0 && t < u->frames ? MIN(u->frames - t, count + 2 * 3 - i) : 1;
        normalise(u->mfcc + (size_t)CLAMP(t, 0, MAX(u->frames - 1, 0)) * cepstra,
                  u->frames > 0 ? run : 0, shard->cepstra, u->mfcc_transform, 1,
                  padded + (size_t)i * cepstra);
    }
    float *out = new_rows(count, (int32_t)dim);
    for (size_t t = 0; t < (size_t)count; t++)
        memcpy(out + t * dim, padded + t * cepstra, dim * sizeof *out);
    free(padded);
    return out;
}

static float *unadapted(const struct model *model, const struct shard *shard,
                        const struct utterance *u, int32_t first, int32_t count)
{
    if (!model->frontend.projection)
        return frontend_deltas(shard, u, first, count);
    float *spliced = frontend_spliced(shard, u, first, count);
    float *out = new_rows(count, model->gmm.dim);
    vector_product_nt(count, model->gmm.dim, 7 * (shard->cepstra), spliced,
                      model->frontend.projection, out);
    free(spliced);
    return out;
}

float *frontend_gmm(const struct model *model, const struct shard *shard, const struct utterance *u,
                    int32_t first, int32_t count)
{
    int32_t dim = model->gmm.dim;
    float *plain = unadapted(model, shard, u, first, count);
    if (u->span_count == 0 || shard->map_size != affine_size(dim))
        return plain;
    float *out = new_rows(count, dim);
    for (int32_t i = 0, done = 0; i < u->span_count && done < count; i++) {
        int32_t end = i + 1 < u->span_count ? MIN(u->spans[i].end_frame - first, count) : count;
        size_t at = (size_t)done * (size_t)dim;
        if (end > done)
            affine_apply(shard->maps + (size_t)u->spans[i].map * shard->map_size, dim, plain + at,
                         end - done, out + at);
        done = MAX(done, end);
    }
    free(plain);
    return out;
}

float *frontend_nnet(const struct model *model, const struct shard *shard,
                     const struct utterance *u, int32_t first, int32_t count)
{
    size_t bins = (size_t)shard->fbank_bins;
    size_t dim = (size_t)model->gmm.dim;
    float *out = new_rows(count, model_nnet_inputs(model));
    for (int32_t done = 0; done < count; done += BLOCK_FRAMES) {
        int32_t block = MIN(BLOCK_FRAMES, count - done);
        float *adapted = frontend_gmm(model, shard, u, first + done, block);
        for (size_t i = 0; i < (size_t)block; i++) {
            float *row = out + ((size_t)done + i) * (bins + dim);
            normalise(u->fbank + ((size_t)(first + done) + i) * bins, 1, shard->fbank_bins,
                      u->fbank_transform, 1, row);
            memcpy(row + bins, adapted + i * dim, dim * sizeof *row);
        }
        free(adapted);
    }
    return out;
}
