#include "worker/examples.h"

#include "base/random.h"
#include "corpus/scan.h"

#include <math.h>
#include <stdlib.h>

/* A few clips are repeated, each time as another speaker and at another level, towards this share
 * of the corpus. Of many clips, an even sample of at most the second share is taken. */
#define SHARE_WANTED 0.08
#define SHARE_MAX 0.3
#define SECONDS_ALWAYS_TAKEN 60.0
enum { COPIES_MAX = 8 };

struct clip {
    const char *id;
    struct origin origin;
    double seconds;
};

typedef VECTOR(struct clip) clip_list;

static int list_clips(struct survey *s, const char *name, const char *folder, clip_list *clips,
                      struct error *err)
{
    struct corpus_listing listing = {0};
    struct error unlisted;
    corpus_scan(folder, "", &s->arena, &listing, &unlisted);
    for (size_t i = 0; i < listing.count; i++) {
        struct clip clip = {listing.entries[i].id, corpus_item_new("", "").origin, 0};
        struct audio_header header;
        clip.origin.audio.path = listing.entries[i].audio_path;
        if (!*clip.origin.audio.path)
            continue;
        if (audio_probe(&clip.origin.audio, &header, err)) {
            err->fault = FAULT_INPUT;
            return -1;
        }
        clip.seconds = header.seconds;
        clip.origin.bytes = header.bytes;
        clip.origin.stamp = header.stamp;
        vector_push(clips, clip);
    }
    if (clips->count == 0)
        return fail(err, FAULT_INPUT,
                    "%s is not a folder of recordings; name one in optional.%s.examples", folder,
                    name);
    return 0;
}

static const char *draw_speaker(const struct survey *s, struct rng *rng)
{
    for (;;) {
        const struct utterance *u = &s->utterances.items[rng_below(rng, (int32_t)s->count)];
        if (!*u->problem)
            return u->speaker;
    }
}

static void add_clips(struct survey *s, int32_t symbol, const clip_list *clips)
{
    double seconds = 0;
    for (size_t i = 0; i < clips->count; i++)
        seconds += clips->items[i].seconds;
    long copies = CLAMP(lround(SHARE_WANTED * s->seconds / seconds), 1, COPIES_MAX);
    size_t stride = (size_t)ceil(seconds / MAX(SHARE_MAX * s->seconds, SECONDS_ALWAYS_TAKEN));
    struct token *token = arena_new(&s->arena, struct token, 1);
    *token = (struct token){s->optionals.symbols[symbol].label, WORD_FIRST_SYMBOL + symbol, false};
    struct rng rng = rng_stream(0, (uint64_t)symbol);
    for (long copy = 0; copy < copies; copy++) {
        for (size_t i = 0; i < clips->count; i += MAX(stride, 1U)) {
            const struct clip *clip = &clips->items[i];
            const char *speaker = draw_speaker(s, &rng);
            vector_push(&s->origins, clip->origin);
            vector_push(&s->utterances,
                        (struct utterance){.id = arena_printf(&s->arena, "%s %ld", clip->id, copy),
                                           .speaker = speaker,
                                           .problem = "",
                                           .role = ROLE_EXAMPLE,
                                           .transcript = {token, 1, 0},
                                           .seconds = clip->seconds});
        }
    }
}

int examples_add(struct survey *survey, struct error *err)
{
    int status = 0;
    for (int32_t i = 0; i < survey->optionals.count && status == 0; i++) {
        const char *folder = json_get_text(json_array_get(survey->optional, (size_t)i), "examples");
        clip_list clips = {0};
        if (*folder && survey->given.dim > 0)
            return fail(err, FAULT_INPUT,
                        "the clips in %s are audio, and the corpus is features; drop one of them, "
                        "or give the corpus a wav.scp",
                        folder);
        if (*folder)
            status = list_clips(survey, survey->optionals.symbols[i].name, folder, &clips, err);
        if (*folder && status == 0 && survey->usable > 0)
            add_clips(survey, i, &clips);
        free(clips.items);
    }
    return status;
}
