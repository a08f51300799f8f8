#include "nnet/egs_sampler.h"

#include "nnet/objective.h"

/* Chunks are held out in runs of about this length, so that little of their context is trained on.
 */
enum { HELD_OUT_RUN_FRAMES = 500 };

static int32_t next_part(struct egs_sampler *s)
{
    if (s->assigned % s->parts == 0)
        rng_permutation(&s->rng, s->round, s->parts);
    return s->round[s->assigned++ % s->parts];
}

void egs_sampler_add(struct egs_sampler *sampler, const int16_t *rows, const int32_t *labels,
                     int32_t frames)
{
    struct egs_sampler *s = sampler;
    int32_t chunk_frames = s->builder.shape.frames;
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
            held_out = rng_uniform(&s->held_out_rng) < s->held_out_share && s->assigned >= s->parts;
        bool is_labelled = labels[t] >= 0 || labels[MIN(t + chunk_frames, end) - 1] >= 0;
        if (is_labelled && (held_out ? s->parts : next_part(s)) == s->part)
            cross_entropy_add_chunk(&s->builder, rows, labels, frames, t, 1);
    }
}

void egs_sampler_write(struct egs_sampler *sampler, struct buffer *out)
{
    struct egs egs = egs_view(&sampler->builder);
    struct rng rng = rng_stream(rng_next(&sampler->rng), (uint64_t)sampler->part);
    egs_write_shuffled(&egs, &rng, out);
}
