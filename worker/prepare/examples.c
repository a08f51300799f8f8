#include "worker/prepare/examples.h"

#include "base/progress.h"
#include "base/random.h"
#include "base/text.h"
#include "corpus/scan.h"

#include <math.h>
#include <stdlib.h>

/* A few clips are repeated, each time as another speaker and at another level, towards this share
 * of the corpus. Of many clips, an even sample of at most the second share is taken. */
#define SHARE_WANTED 0.08
#define SHARE_MAX 0.3
#define SECONDS_ALWAYS_TAKEN 60.0
#define AN_EXAMPLE "an example"
enum { COPIES_MAX = 8, BAD_CLIPS_NAMED = 10 };

typedef VECTOR(struct corpus_item) clip_items;

/* A folder that a key names, and what a message calls one of its files. */
struct clip_folder {
    const char *path, *key, *noun;
};

static void leave_out(struct validated_inputs *s, const char *noun, const char *problem)
{
    if (s->bad_clips++ < BAD_CLIPS_NAMED)
        buffer_printf(&s->remarks, "%s is left out: %s\n", noun, problem);
    else if (s->bad_clips == BAD_CLIPS_NAMED + 1)
        buffer_add_text(&s->remarks, "further clips are left out; mend these to see which\n");
}

static int list_clips(struct validated_inputs *s, struct clip_folder folder, clip_items *clips,
                      struct remarks *remarks, struct error *err)
{
    if (s->given.dim > 0)
        return fail(err, FAULT_INPUT,
                    "the clips in %s are audio, and the corpus is features; drop one of them, or "
                    "give the corpus a wav.scp",
                    folder.path);
    struct corpus_listing listing;
    struct error problem;
    const char *first_problem = "";
    corpus_scan(&(struct scan_options){.folder = folder.path, .lexicon = ""}, &s->arena, &listing,
                remarks, &problem);
    for (size_t i = 0; i < listing.count; i++) {
        const struct corpus_entry *entry = &listing.entries[i];
        struct corpus_item clip = corpus_item_new("", "");
        clip.id = entry->id;
        struct audio_header header;
        clip.source.audio.path = entry->audio_path;
        if (*entry->note)
            buffer_printf(&s->remarks, "%s\n", entry->note);
        if (!*entry->audio_path) {
            remarks_add(remarks, REMARK_OTHER_FILE, entry->text_path, &s->arena);
        } else if (*entry->problem || audio_probe(&clip.source.audio, &header, &problem)) {
            const char *why = *entry->problem ? entry->problem : problem.message;
            leave_out(s, folder.noun, why);
            first_problem = *first_problem ? first_problem : arena_printf(&s->arena, " (%s)", why);
        } else {
            clip.seconds = header.seconds;
            clip.rate = header.rate;
            clip.source.bytes = header.bytes;
            clip.source.stamp = header.stamp;
            vector_push(clips, clip);
        }
    }
    if (clips->count == 0)
        return fail(err, FAULT_INPUT, "%s is not a folder of recordings%s; name one in %s",
                    folder.path, first_problem, folder.key);
    return 0;
}

/* Keeps an even sample of the clips, and returns the seconds of all. Each is read through here,
 * since no later job reports an example that it cannot use. */
static double choose_clips(struct validated_inputs *s, clip_items *clips, struct remarks *remarks)
{
    double seconds = 0;
    for (size_t i = 0; i < clips->count; i++)
        seconds += clips->items[i].seconds;
    size_t stride = (size_t)ceil(seconds / MAX(SHARE_MAX * s->seconds, SECONDS_ALWAYS_TAKEN));
    struct audio audio = {0};
    struct error problem;
    size_t kept = 0;
    for (size_t i = 0; i < clips->count; i++) {
        const struct corpus_item *clip = &clips->items[i];
        if (i % MAX(stride, 1U) != 0)
            remarks_add(remarks, REMARK_UNUSED_CLIP, clip->id, &s->arena);
        else if (audio_read(&clip->source.audio, clip->rate, &audio, &problem))
            leave_out(s, AN_EXAMPLE, problem.message);
        else
            clips->items[kept++] = *clip;
    }
    clips->count = kept;
    free(audio.samples.items);
    return seconds;
}

static const char *draw_speaker(const struct validated_inputs *s, struct rng *rng)
{
    for (;;) {
        const struct utterance *u = &s->utterances.items[rng_below(rng, (int32_t)s->count)];
        if (!*u->problem)
            return u->speaker;
    }
}

static void add_clips(struct validated_inputs *s, int32_t symbol, clip_items *clips,
                      struct remarks *remarks)
{
    double seconds = choose_clips(s, clips, remarks);
    long copies = CLAMP(lround(SHARE_WANTED * s->seconds / seconds), 1, COPIES_MAX);
    struct token *token = arena_new(&s->arena, struct token, 1);
    *token = (struct token){s->optionals.symbols[symbol].label, .word = WORD_FIRST_SYMBOL + symbol};
    struct rng rng = rng_stream(0, (uint64_t)symbol);
    for (long copy = 0; copy < copies; copy++) {
        for (size_t i = 0; i < clips->count; i++) {
            const struct corpus_item *clip = &clips->items[i];
            const char *speaker = draw_speaker(s, &rng);
            vector_push(&s->sources, clip->source);
            vector_push(&s->utterances,
                        (struct utterance){.id = arena_printf(&s->arena, "%s %ld", clip->id, copy),
                                           .speaker = speaker,
                                           .problem = "",
                                           .role = ROLE_EXAMPLE,
                                           .transcript = {.tokens = token, .count = 1},
                                           .seconds = clip->seconds});
        }
    }
}

int examples_add(struct validated_inputs *validation, struct error *err)
{
    int status = 0;
    for (int32_t i = 0; i < validation->optionals.count && status == 0; i++) {
        const char *folder =
            json_get_text(json_array_get(validation->optional, (size_t)i), "examples");
        clip_items clips = {0};
        struct remarks remarks = {0};
        const char *key = arena_printf(&validation->arena, "optional.%s.examples",
                                       validation->optionals.symbols[i].name);
        if (*folder)
            status = list_clips(validation, (struct clip_folder){folder, key, AN_EXAMPLE}, &clips,
                                &remarks, err);
        if (*folder && status == 0 && validation->usable > 0)
            add_clips(validation, i, &clips, &remarks);
        remarks_write(&remarks, folder, &validation->remarks);
        free(clips.items);
    }
    return status;
}

static int keep_fit_clips(struct validated_inputs *s, struct clip_folder folder,
                          enum clip_kind kind, const clip_items *found, struct error *err)
{
    struct clip_list *kept = &s->augment_clips[kind];
    kept->clips = arena_new(&s->arena, struct clip, found->count);
    struct error problem;
    for (size_t i = 0; i < found->count; i++, progress_tick()) {
        const struct corpus_item *item = &found->items[i];
        struct clip clip = {item->source.audio.path, item->seconds, item->source.stamp};
        if (clip_check(&clip, kind, item->rate, &problem))
            leave_out(s, folder.noun, problem.message);
        else
            kept->clips[kept->count++] = clip;
    }
    if (kept->count == 0)
        return fail(err, FAULT_INPUT, "%s has no recording that %s can use: %.*s", folder.path,
                    folder.key, text_fit(problem.message, 600), problem.message);
    return 0;
}

int augment_clips_add(struct validated_inputs *validation, const json_t *recipe, struct error *err)
{
    struct clip_folder folders[CLIP_KINDS] = {
        [CLIP_NOISE] = {.key = "augment.noise", .noun = "a noise"},
        [CLIP_RESPONSE] = {.key = "augment.reverberation", .noun = "an impulse response"}};
    for (enum clip_kind kind = 0; kind < CLIP_KINDS; kind++) {
        struct clip_folder folder = folders[kind];
        folder.path = json_get_text(recipe, folder.key);
        if (!*folder.path)
            continue;
        SCOPED_FREE clip_items found = {0};
        struct remarks remarks = {0};
        if (list_clips(validation, folder, &found, &remarks, err) ||
            keep_fit_clips(validation, folder, kind, &found, err))
            return -1;
        remarks_write(&remarks, folder.path, &validation->remarks);
    }
    return 0;
}
