/* The user's noises and room impulse responses.
 *
 * clip: one such file.
 * pool: excerpts of a random sample of clips, in memory. Its size is bounded however large the
 *       folder is, and each pool has another sample. */
#ifndef DROVER_ACOUSTIC_AUGMENT_CLIPS_H
#define DROVER_ACOUSTIC_AUGMENT_CLIPS_H

#include "base/buffer.h"
#include "base/random.h"
#include "corpus/audio/audio.h"

enum clip_kind { CLIP_NOISE, CLIP_RESPONSE, CLIP_KINDS };

struct clip {
    const char *path;
    double seconds;
    int64_t stamp; /* changes when the file does */
};

struct clip_list {
    int32_t count;
    struct clip *clips;
};

/* Fails if the file, which has this rate, is silent or is not of its kind. */
int clip_check(const struct clip *clip, enum clip_kind kind, int32_t rate, struct error *err);

void clip_list_write(const struct clip_list *list, struct buffer *out);
/* The paths point into the reader's bytes. */
struct clip_list clip_list_read(struct reader *in, struct arena *arena);

/* Start from {0}. */
struct clip_pool {
    VECTOR(struct audio) excerpts;
};

/* Fails if a clip can no longer be read. */
int clip_pool_fill(struct clip_pool *pool, const struct clip_list *list, enum clip_kind kind,
                   int32_t rate, struct rng *rng, struct error *err);
void clip_pool_free(struct clip_pool *pool);

/* These need a pool that is not empty. */
const struct audio *clip_pool_draw(const struct clip_pool *pool, struct rng *rng);
/* Fills `noise` with one excerpt after another, from a random place in the first. */
void clip_pool_draw_noise(const struct clip_pool *pool, struct rng *rng, float *noise,
                          size_t count);

#endif
