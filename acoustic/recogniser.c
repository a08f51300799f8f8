#include "acoustic/recogniser.h"

#include "acoustic/scores.h"
#include "graph/decoder.h"
#include "lexicon/vocabulary.h"

#include <math.h>
#include <stdlib.h>

#define PIECE_SECONDS 10.0
enum { SEARCHES_MAX = 3, WIDENING = 2 };

struct recogniser {
    const struct recognise_options *options;
    struct arena *arena;
    struct error *err;
    const struct shard *shard;

    struct scorer *scorer;
    struct decoder *decoder;
    struct path path;
};

/* The limit on arcs grows with the beam. A search that does not reach the end of a sentence is
 * widened. */
static int search(struct recogniser *r, const struct utterance *u)
{
    struct decoder_options options = {u->frames, 1 / r->options->lm_weight,
                                      r->options->word_penalty, r->options->beam,
                                      (int32_t)MIN(powf(r->options->beam, 3), 1e6F)};
    r->path.reached_final = false;
    for (int i = 0; i < SEARCHES_MAX && !r->path.reached_final; i++) {
        decoder_start(r->decoder, &options);
        for (int32_t t = 0; t < u->frames; t++) {
            const float *scores = scorer_frame(r->scorer, u, t, r->err);
            if (!scores)
                return -1;
            decoder_step(r->decoder, scores);
        }
        decoder_finish(r->decoder, &r->path);
        options.beam *= WIDENING;
        options.active_max *= WIDENING;
    }
    return 0;
}

static bool ends_word(int32_t label)
{
    return label_place(label) == PLACE_END || label_place(label) == PLACE_WHOLE;
}

/* Determinization moves a word's output along its phones, but the order of the words stands. A path
 * that is not whole is cut back to its last finished word. */
static void take_path(struct recogniser *r, struct utterance *u)
{
    struct arena *arena = r->arena;
    const struct path_arc *arcs = r->path.arcs.items;
    size_t count = r->path.arcs.count;
    struct token *tokens = arena_new(arena, struct token, count);
    struct phone_node *nodes = arena_new(arena, struct phone_node, count);
    int32_t *ends = arena_new(arena, int32_t, count);
    int32_t outputs = 0;
    for (size_t i = 0; i < count; i++) {
        if (arcs[i].output)
            tokens[outputs++] = (struct token){r->options->words->names[arcs[i].output - 1],
                                               WORD_FIRST_SYMBOL, false};
    }
    int32_t finished = 0;
    u->transcript = (struct transcript){tokens, 0, 0};
    for (int32_t i = 0, used = 0; (size_t)i < count; i++) {
        int32_t label = arcs[i].label;
        if (!label)
            continue;
        if (label_starts_word(label) && u->transcript.count == outputs)
            break;
        ends[used] = arcs[i].end;
        nodes[used++] = (struct phone_node){
            .label = label, .token = label_starts_word(label) ? u->transcript.count : -1};
        u->transcript.count += ends_word(label);
        finished = ends_word(label) || label_place(label) == PLACE_GAP ? used : finished;
    }
    u->pieces = arena_new(arena, struct piece, finished + 1);
    int32_t frame = 0;
    for (int32_t first = 0, i = 0; i < finished; i++) {
        bool is_full = label_place(nodes[i].label) == PLACE_GAP &&
                       (ends[i] - frame) * r->shard->frame_seconds >= PIECE_SECONDS;
        if (!is_full && i + 1 < finished)
            continue;
        u->pieces[u->piece_count++] =
            (struct piece){.kind = PIECE_WORDS,
                           .frames = ends[i] - frame,
                           .graph = phone_graph_chain(nodes + first, i + 1 - first, arena)};
        first = i + 1;
        frame = ends[i];
    }
    if (frame < u->frames)
        u->pieces[u->piece_count++] =
            (struct piece){.kind = PIECE_UNTRANSCRIBED, .frames = u->frames - frame};
}

int recognise_shard(const struct model *model, struct shard *shard,
                    const struct recognise_options *options, struct backend *backend,
                    struct arena *arena, struct error *err)
{
    SCOPED(shard_restore_rate)
    struct subsampled rate = shard_subsample(shard, model_subsampling(model), arena);
    struct recogniser r = {
        options,
        arena,
        err,
        shard,
        scorer_new(&(struct scorer_options){model, shard, options->scorer, .use = FOR_DECODING},
                   backend, err),
        .decoder = decoder_new(options->graph, false)};
    bool failed = !r.scorer;
    for (struct utterance *u = shard->utterances; u < shard->utterances + shard->count && !failed;
         u++) {
        failed = !*u->problem && search(&r, u);
        if (!*u->problem && !failed)
            take_path(&r, u);
    }
    free(r.path.arcs.items);
    decoder_free(r.decoder);
    scorer_free(r.scorer);

    return failed ? -1 : 0;
}
