#include "acoustic/shard.h"

#include "corpus/features/cmvn.h"
#include "lexicon/vocabulary.h"

enum { WORD_FRAMES_MIN = 6 };

void utterance_place_pieces(struct utterance *u)
{
    for (int32_t i = 0, frame = 0; i < u->piece_count; frame += u->pieces[i++].frames) {
        u->pieces[i].first_frame = frame;
        if (u->pieces[i].frames == ALL_FRAMES)
            u->pieces[i].frames = u->frames - frame;
    }
}

static void reject_silent(struct utterance *u)
{
    bool is_expected_silent = true;
    for (int32_t i = 0; i < u->transcript.count; i++)
        is_expected_silent &= u->transcript.tokens[i].word >= WORD_FIRST_SYMBOL &&
                              u->transcript.tokens[i].word < WORD_FIRST_SYMBOL + SYMBOLS_BUILT_IN;
    int32_t t = 0;
    while (t < u->frames && u->loudness[t] == QUIET)
        t++;
    /* One with no room for its words is better reported as too short. */
    bool has_room = u->frames > WORD_FRAMES_MIN * u->transcript.count;
    if (!*u->problem && u->role != ROLE_EXAMPLE && !is_expected_silent && has_room &&
        t == u->frames)
        u->problem = NO_SPEECH_PROBLEM;
}

void shard_reject_silent(struct shard *shard)
{
    for (int32_t i = 0; i < shard->count; i++)
        reject_silent(&shard->utterances[i]);
}

const char *shard_no_path(const struct shard *shard, const struct utterance *u, int32_t frames_min,
                          struct arena *arena)
{
    if (u->frames >= frames_min)
        return "the model gives no path through the transcript; check the recording";
    return arena_printf(arena,
                        "too short: the recording lasts %.2f s and its transcript needs at least "
                        "%.2f s; check that they belong together",
                        u->seconds, frames_min * shard->frame_seconds);
}

/* An edge between frames, at a rate that is `scale` times as high and gives `frames` in all. */
static int32_t moved_edge(const struct utterance *u, int32_t edge, double scale, int32_t frames)
{
    return edge == u->frames ? frames : MIN((int32_t)lround(edge * scale), frames);
}

static void move_pieces(struct utterance *u, double scale, int32_t frames)
{
    for (int32_t i = 0, end = 0, first = 0; i < u->piece_count; i++) {
        struct piece *piece = &u->pieces[i];
        if (piece->frames == ALL_FRAMES)
            return;
        end += piece->frames;
        piece->first_frame = first;
        first = moved_edge(u, end, scale, frames);
        piece->frames = first - piece->first_frame;
    }
}

struct subsampled shard_subsample(struct shard *shard, int32_t factor, struct arena *arena)
{
    struct subsampled s = {shard, arena, factor, shard->frame_seconds, NULL};
    if (s.factor == 1)
        return s;
    s.frames = arena_new(arena, int32_t, shard->count);
    shard->frame_seconds *= s.factor;
    for (int32_t i = 0; i < shard->count; i++) {
        struct utterance *u = &shard->utterances[i];
        s.frames[i] = u->frames;
        move_pieces(u, 1.0 / s.factor, u->frames / s.factor);
        u->frames /= s.factor;
        u->alignment = (struct alignment){0};
    }
    return s;
}

static void restore_alignment(struct utterance *u, int32_t factor, int32_t frames,
                              struct arena *arena)
{
    struct alignment *a = &u->alignment;
    struct segment *segments =
        arena_copy(arena, a->segments, (size_t)a->segment_count, sizeof *segments);
    for (struct segment *s = segments; s < segments + a->segment_count; s++) {
        s->end_frame = s->path_end == u->frames ? frames : s->end_frame * factor;
        s->path_end = moved_edge(u, s->path_end, factor, frames);
    }
    int32_t *pdfs = arena_new(arena, int32_t, frames);
    for (int32_t t = 0; t < frames; t++)
        pdfs[t] = a->frames > 0 ? a->pdfs[MIN(t / factor, a->frames - 1)] : NO_PDF;
    *a = (struct alignment){a->segment_count, frames, segments, pdfs};
}

void shard_restore_rate(struct subsampled *subsampled)
{
    const struct subsampled *s = subsampled;
    s->shard->frame_seconds = s->frame_seconds;
    for (int32_t i = 0; s->factor > 1 && i < s->shard->count; i++) {
        struct utterance *u = &s->shard->utterances[i];
        move_pieces(u, s->factor, s->frames[i]);
        if (u->alignment.segments)
            restore_alignment(u, s->factor, s->frames[i], s->arena);
        u->frames = s->frames[i];
    }
}
