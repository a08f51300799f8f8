#include "acoustic/augment/clips.h"

#include "corpus/audio/perturb.h"

#include <string.h>

/* At 16 kHz, each pool takes at most about 50 MB. */
static const struct {
    int32_t excerpts;
    double seconds;
} POOL_SIZES[CLIP_KINDS] = {[CLIP_NOISE] = {80, 10}, [CLIP_RESPONSE] = {256, 2}};

/* Mixing the channels of a response would make the filter of no real room. */
static struct audio_source excerpt_of(const struct clip *clip, enum clip_kind kind, double start)
{
    double end = start + POOL_SIZES[kind].seconds;
    return (struct audio_source){.path = clip->path,
                                 .channel = kind == CLIP_RESPONSE,
                                 .start = start,
                                 .end = end < clip->seconds ? end : 0};
}

static double energy_of(const struct audio *audio)
{
    return samples_energy(audio->samples.items, audio->samples.count);
}

int clip_check(const struct clip *clip, enum clip_kind kind, int32_t rate, struct error *err)
{
    struct audio audio = {0};
    struct audio_slicer slicer = {0};
    struct audio_source source = excerpt_of(clip, kind, 0);
    int status = audio_slice(&slicer, &source, rate, &audio, err);
    while (status == 0 && kind == CLIP_NOISE && source.end > 0 && energy_of(&audio) == 0) {
        source = excerpt_of(clip, kind, source.end);
        status = audio_slice(&slicer, &source, rate, &audio, err);
    }
    if (status == 0 && energy_of(&audio) == 0)
        status = fail(err, FAULT_UTTERANCE, "%s is silent; remove it", clip->path);
    if (status == 0 && kind == CLIP_RESPONSE && !audio_is_impulse_response(&audio, rate))
        status = fail(err, FAULT_UTTERANCE,
                      "%s is not an impulse response, which is a click that dies away; if it is a "
                      "noise, move it to the folder of augment.noise",
                      clip->path);
    free(audio.samples.items);
    free(slicer.whole.samples.items);
    return status;
}

void clip_list_write(const struct clip_list *list, struct buffer *out)
{
    put_i32(out, list->count);
    for (int32_t i = 0; i < list->count; i++) {
        put_string(out, list->clips[i].path);
        put_f64(out, list->clips[i].seconds);
        put_i64(out, list->clips[i].stamp);
    }
}

struct clip_list clip_list_read(struct reader *in, struct arena *arena)
{
    struct clip_list list = {.count = get_count(in)};
    list.clips = arena_new(arena, struct clip, list.count);
    for (int32_t i = 0; i < list.count && !in->failed; i++) {
        list.clips[i].path = get_string(in);
        list.clips[i].seconds = get_f64(in);
        list.clips[i].stamp = get_i64(in);
        reader_require(in, list.clips[i].seconds > 0 &&
                               list.clips[i].seconds <= AUDIO_HOURS_MAX * 3600.0 + 1);
    }
    return list;
}

/* A noise counts by its length, and each response as one. */
static double weight_of(const struct clip *clip, enum clip_kind kind)
{
    return kind == CLIP_NOISE ? MAX(clip->seconds / POOL_SIZES[kind].seconds, 1) : 1;
}

/* The clips are laid end to end and cut into equal parts, and each part gives one excerpt. So they
 * are read in order, and a file that cannot be sought in is decoded once. */
int clip_pool_fill(struct clip_pool *pool, const struct clip_list *list, enum clip_kind kind,
                   int32_t rate, struct rng *rng, struct error *err)
{
    double total = 0;
    for (int32_t i = 0; i < list->count; i++)
        total += weight_of(&list->clips[i], kind);
    int32_t parts = (int32_t)MIN(ceil(total), POOL_SIZES[kind].excerpts);
    struct audio_slicer slicer = {0};
    const struct clip *clip = list->clips;
    double passed = 0;
    int status = 0;
    for (int32_t part = 0; part < parts && status == 0; part++) {
        double place = (part + rng_uniform(rng)) * total / parts;
        while (clip < list->clips + list->count - 1 && passed + weight_of(clip, kind) <= place)
            passed += weight_of(clip++, kind);
        double spare = kind == CLIP_NOISE ? MAX(clip->seconds - POOL_SIZES[kind].seconds, 0) : 0;
        struct audio_source source =
            excerpt_of(clip, kind, spare * (place - passed) / weight_of(clip, kind));
        struct audio audio = {0};
        status = audio_slice(&slicer, &source, rate, &audio, err);
        if (status == 0 && energy_of(&audio) > 0)
            vector_push(&pool->excerpts, audio);
        else
            free(audio.samples.items);
    }
    free(slicer.whole.samples.items);
    if (status != 0)
        err->fault = FAULT_INPUT;
    return status;
}

void clip_pool_free(struct clip_pool *pool)
{
    for (size_t i = 0; i < pool->excerpts.count; i++)
        free(pool->excerpts.items[i].samples.items);
    free(pool->excerpts.items);
    *pool = (struct clip_pool){0};
}

const struct audio *clip_pool_draw(const struct clip_pool *pool, struct rng *rng)
{
    return &pool->excerpts.items[rng_below(rng, (int32_t)pool->excerpts.count)];
}

/* Each excerpt is brought to the same power, or a loud file would hide the others. */
void clip_pool_draw_noise(const struct clip_pool *pool, struct rng *rng, float *noise, size_t count)
{
    for (size_t done = 0; done < count;) {
        const struct audio *excerpt = clip_pool_draw(pool, rng);
        size_t length = excerpt->samples.count;
        float gain = (float)sqrt((double)length / energy_of(excerpt));
        size_t at = done == 0 ? (size_t)rng_below(rng, (int32_t)length) : 0;
        while (at < length && done < count)
            noise[done++] = gain * excerpt->samples.items[at++];
    }
}
