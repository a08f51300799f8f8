#include "nnet/egs_sampler.h"

#include "nnet/objective.h"

/* Chunks are held out in runs of about this length, so that little of their context is trained on.
 */
enum { HELD_OUT_RUN_FRAMES = 500 };

void egs_sampler_begin(struct egs_sampler *sampler, double speed)
{
    sampler->utterances++;
    sampler->speed = speed > 0 ? speed : 1;
    sampler->held_out.shape = sampler->training.shape;
}

struct egs_builder *egs_sampler_builder(struct egs_sampler *sampler, int32_t first)
{
    struct egs_sampler *s = sampler;
    int32_t chunk_frames = s->training.shape.frames;
    int32_t run_frames = MAX(HELD_OUT_RUN_FRAMES / chunk_frames, 1) * chunk_frames;
    uint32_t run = (uint32_t)(MAX(first + chunk_frames / 2, 0) * s->speed / run_frames);
    struct rng rng = rng_stream(s->held_out_seed, s->utterances << 32 | run);
    return rng_uniform(&rng) < s->held_out_share && s->training.count >= s->parts ? &s->held_out
                                                                                  : &s->training;
}

void egs_sampler_add(struct egs_sampler *sampler, const int16_t *rows, const int32_t *labels,
                     int32_t frames)
{
    int32_t chunk_frames = sampler->training.shape.frames;
    int32_t t = 0;
    int32_t end = frames;
    while (t < end && labels[t] < 0)
        t++;
    while (t < end && labels[end - 1] < 0)
        end--;
    for (; t < end; t += chunk_frames) {
        if (labels[t] >= 0 || labels[MIN(t + chunk_frames, end) - 1] >= 0)
            cross_entropy_add_chunk(egs_sampler_builder(sampler, t), rows, labels, frames, t, 1);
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
