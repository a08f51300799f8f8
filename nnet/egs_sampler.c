#include "nnet/egs_sampler.h"

#include "nnet/objective.h"

/* Chunks are held out in runs of about this length, so that little of their context is trained on.
 */
enum { HELD_OUT_RUN_FRAMES = 500 };

void egs_sampler_add(struct egs_sampler *sampler, const int16_t *rows, const int32_t *labels,
                     int32_t frames)
{
    struct egs_sampler *s = sampler;
    int32_t chunk_frames = s->training.shape.frames;
    s->held_out.shape = s->training.shape;
    int32_t run_chunks = MAX(HELD_OUT_RUN_FRAMES / chunk_frames, 1);
    bool held_out = false;
    int32_t t = 0;
    int32_t end = frames;
    while (t < end && labels[t] < 0)
        t++;
    while (t < end && labels[end - 1] < 0)
        end--;
    for (int32_t chunk = 0; t < end; chunk++, t += chunk_frames) {
        if (chunk % run_chunks == 0)
            held_out = rng_uniform(&s->rng) < s->held_out_share && s->training.count >= s->parts;
        if (labels[t] >= 0 || labels[MIN(t + chunk_frames, end) - 1] >= 0)
            cross_entropy_add_chunk(held_out ? &s->held_out : &s->training, rows, labels, frames, t,
                                    1);
    }
}

static int32_t *random_order(struct egs_sampler *sampler, int32_t count)
{
    int32_t *order = mem_alloc((size_t)count, sizeof *order);
    rng_permutation(&sampler->rng, order, count);
    return order;
}

void egs_sampler_write_part(struct egs_sampler *sampler, int32_t part, struct buffer *out)
{
    struct egs egs = egs_view(&sampler->training);
    sampler->order = sampler->order ? sampler->order : random_order(sampler, egs.count);
    int64_t first = (int64_t)egs.count * part / sampler->parts;
    int64_t end = (int64_t)egs.count * (part + 1) / sampler->parts;
    egs_write(&egs, sampler->order + first, (int32_t)(end - first), out);
}

void egs_sampler_write_held_out(struct egs_sampler *sampler, struct buffer *out)
{
    sampler->held_out.shape = sampler->training.shape;
    struct egs egs = egs_view(&sampler->held_out);
    int32_t *order = random_order(sampler, egs.count);
    egs_write(&egs, order, egs.count, out);
    free(order);
}

void egs_sampler_free(struct egs_sampler *sampler)
{
    egs_builder_free(&sampler->training);
    egs_builder_free(&sampler->held_out);
    free(sampler->order);
}
