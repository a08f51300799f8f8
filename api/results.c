/* From an aligned shard to results that stand alone. */
#include "api/call.h"

#include "acoustic/timing.h"
#include "corpus/labels/word_errors.h"

#include <math.h>

struct owned_results {
    struct drover_results results; /* first, so that its address is the whole's */
    struct arena arena;
};

static const struct drover_phone *phones_of(const struct tier *tier, struct arena *arena)
{
    struct drover_phone *phones = arena_new(arena, struct drover_phone, tier->count);
    for (int32_t i = 0; i < tier->count; i++) {
        const struct interval *phone = &tier->intervals[i];
        phones[i] = (struct drover_phone){arena_strdup(arena, phone->label), phone->start,
                                          phone->end, phone->confidence};
    }
    return phones;
}

static struct drover_result result_of(const struct call *c, const struct utterance *u,
                                      struct arena *scratch, struct arena *arena)
{
    if (*u->problem)
        return (struct drover_result){arena_strdup(arena, u->problem), u->seconds,
                                      .confidence = NAN};
    const struct hmm *hmm = &c->model->acoustic.hmm;
    struct timing timing = timing_of(u, hmm, &c->model->optionals, c->shard.frame_seconds, scratch);
    struct transcript heard = timing_heard(u, scratch);
    struct rating rating = timing_rate(&timing, u, hmm, &heard);
    const struct drover_phone *phones = phones_of(&timing.phones, arena);
    struct drover_word *words = arena_new(arena, struct drover_word, timing.words.count);
    size_t count = 0;
    for (int32_t i = 0; i < timing.words.count; i++) {
        const struct interval *word = &timing.words.intervals[i];
        const struct timed_token *timed = &timing.tokens[i];
        if (timed->position == 0 || (c->decodes && word_is_event(word->label)))
            continue;
        const struct token *token = &heard.tokens[timed->position - 1];
        words[count++] = (struct drover_word){
            arena_strdup(arena, word->label),
            word->start,
            word->end,
            word->confidence,
            phones + timed->first_segment,
            (size_t)(timed->end_segment - timed->first_segment),
            .is_guessed = token->is_guessed && token->word != WORD_UNKNOWN,
            .is_unknown = token->word == WORD_UNKNOWN,
            .is_doubtful = timed->is_doubtful || (rating.doubts_worst && i == rating.worst)};
    }
    return (struct drover_result){NULL,
                                  u->seconds,
                                  rating.worst < 0 ? NAN : rating.confidence,
                                  words,
                                  count,
                                  phones,
                                  (size_t)timing.phones.count};
}

void call_make_results(struct call *call)
{
    struct owned_results *owned = mem_alloc(1, sizeof *owned);
    call->results = &owned->results;
    struct drover_result *items = arena_new(&owned->arena, struct drover_result, call->count);
    for (size_t i = 0; i < call->count; i++) {
        SCOPED(arena_free) struct arena scratch = {0};
        items[call->sources[i]] =
            result_of(call, &call->shard.utterances[i], &scratch, &owned->arena);
    }
    const struct backend *backend = call->session->backend;
    bool is_gpu = call->session == &call->model->sessions.gpu;
    owned->results = (struct drover_results){
        items, call->count, is_gpu ? arena_strdup(&owned->arena, backend->device) : "cpu"};
}

void drover_results_free(struct drover_results *results)
{
    if (results)
        arena_free(&((struct owned_results *)results)->arena);
    free(results);
}
