#include "acoustic/recogniser.h"

#include "acoustic/fmllr.h"
#include "acoustic/scores.h"
#include "graph/lattice/determinize.h"
#include "lexicon/vocabulary.h"

#include <math.h>
#include <stdlib.h>

#define PIECE_SECONDS 10.0
#define LATTICE_PIECE_SECONDS 30.0
/* Determinization gets so many steps for each second of a piece. */
#define DETERMINIZE_STEPS_PER_SECOND 100000
/* The limit on moves grows with the beam's cube, so that a wider beam is a wider search. */
#define MOVES_PER_CUBED_BEAM 2.5F
enum { MOVES_MIN = 500, MOVES_MAX = 1 << 20 };
/* Adaptation needs only phones that are roughly right, and a narrow search finds those. */
#define ADAPTING_BEAM_SHARE 0.55F
#define ADAPTING_LM_WEIGHT 13.0F
#define ADAPTING_WORD_PENALTY 1.0F
enum { ADAPTING_ROUNDS = 3 };

struct recogniser {
    const struct recognise_options *options;
    struct arena *arena;
    struct shard *shard;
    int32_t subsampling;
    struct path *paths; /* [shard->count]; through the pieces so far */
};

/* A piece is adapted as a whole, so it ends at the first pause that reaches another turn. */
static bool ends_piece(const struct recogniser *r, const struct utterance *u, int32_t first,
                       int32_t end)
{
    return (end - first) * r->shard->frame_seconds >= PIECE_SECONDS ||
           speaker_turn_at(u->turns, first * r->subsampling) !=
               speaker_turn_at(u->turns, end * r->subsampling);
}

/* Determinization moves a word's output along its phones, but the order of the words stands. A path
 * that is not whole is cut back to its last finished word. */
static void take_path(struct recogniser *r, const struct path *path, struct utterance *u)
{
    struct arena *arena = r->arena;
    const struct path_arc *arcs = path->arcs.items;
    size_t count = path->arcs.count;
    struct token *tokens = arena_new(arena, struct token, count);
    struct phone_node *nodes = arena_new(arena, struct phone_node, count);
    int32_t *ends = arena_new(arena, int32_t, count);
    int32_t outputs = 0;
    for (size_t i = 0; i < count; i++) {
        if (arcs[i].output)
            tokens[outputs++] = (struct token){r->options->words->names[arcs[i].output - 1],
                                               .word = WORD_FIRST_SYMBOL};
    }
    int32_t finished = 0;
    u->transcript = (struct transcript){.tokens = tokens};
    for (int32_t i = 0, used = 0; (size_t)i < count; i++) {
        int32_t label = arcs[i].label;
        if (!label)
            continue;
        if (label_starts_word(label) && u->transcript.count == outputs)
            break;
        ends[used] = arcs[i].end;
        nodes[used++] = (struct phone_node){
            .label = label, .token = label_starts_word(label) ? u->transcript.count : -1};
        u->transcript.count += label_ends_word(label);
        finished = label_ends_word(label) || label_place(label) == PLACE_GAP ? used : finished;
    }
    u->piece_count = 0;
    u->pieces = arena_new(arena, struct piece, finished + 1);
    int32_t frame = 0;
    for (int32_t first = 0, i = 0; i < finished; i++) {
        bool is_full = label_place(nodes[i].label) == PLACE_GAP && ends_piece(r, u, frame, ends[i]);
        if (!is_full && i + 1 < finished)
            continue;
        u->pieces[u->piece_count++] =
            (struct piece){.kind = PIECE_WORDS,
                           .first_frame = frame,
                           .frames = ends[i] - frame,
                           .graph = phone_graph_chain(nodes + first, i + 1 - first, arena)};
        first = i + 1;
        frame = ends[i];
    }
    if (frame < u->frames)
        u->pieces[u->piece_count++] = (struct piece){
            .kind = PIECE_UNTRANSCRIBED, .first_frame = frame, .frames = u->frames - frame};
}

static void take_word_lattice(struct recogniser *r, size_t index, const struct raw_lattice *piece)
{
    const struct recognise_options *o = r->options;
    int32_t frames = piece->node_frames[piece->node_count - 1] - piece->node_frames[0];
    double steps = DETERMINIZE_STEPS_PER_SECOND * (1 + frames * r->shard->frame_seconds);
    SCOPED(word_lattice_free)
    struct word_lattice lattice = word_lattice_determinize(piece, o->lattice_beam, (int64_t)steps);
    if (o->rescorer)
        word_lattice_rescore(&lattice, &r->paths[index], o->rescorer, piece->scale,
                             o->lattice_beam);
    SCOPED_FREE lattice_path best = word_lattice_best_path(&lattice, piece->scale);
    o->sink.take(o->sink.context, index, &lattice, &best);
    word_lattice_spell(&lattice, &best, o->graph, &r->paths[index]);
}

static int take_lattice(void *context, size_t index, const struct raw_lattice *piece)
{
    struct recogniser *r = context;
    if (r->options->lattice_beam > 0)
        take_word_lattice(r, index, piece);
    else
        raw_lattice_best_path(piece, &r->paths[index]);
    if (piece->is_last)
        take_path(r, &r->paths[index], &r->shard->utterances[index]);
    return 0;
}

static struct decoder_options decoder_options_of(const struct recognise_options *o,
                                                 const struct model *model, double frame_seconds)
{
    float moves = CLAMP(MOVES_PER_CUBED_BEAM * powf(o->beam, 3), MOVES_MIN, MOVES_MAX);
    return (struct decoder_options){{1 / o->lm_weight, o->word_penalty, o->beam, (int32_t)moves,
                                     o->lattice_beam, model->hmm.pdf_count, -INFINITY},
                                    .piece_frames =
                                        (int32_t)(LATTICE_PIECE_SECONDS / frame_seconds)};
}

int recognise_shard(const struct model *model, struct shard *shard,
                    const struct recognise_options *options, struct backend *backend,
                    struct arena *arena, struct error *err)
{
    SCOPED(shard_restore_rate)
    struct subsampled rate = shard_subsample(shard, model_subsampling(model), arena);
    struct recogniser r = {options, arena, shard, rate.factor,
                           arena_new(arena, struct path, shard->count)};
    struct decoder_options search = decoder_options_of(options, model, shard->frame_seconds);
    struct scorer *scorer =
        scorer_new(&(struct scorer_options){model, shard, options->scorer, FOR_DECODING,
                                            .kept_pass = options->kept_pass},
                   backend, err);
    struct decoder *decoder =
        scorer ? decoder_new(options->graph, &search, scorer_space(scorer)->backend, err) : NULL;
    bool failed =
        !decoder || scorer_decode(scorer, decoder, shard->utterances, (size_t)shard->count,
                                  &(struct lattice_sink){take_lattice, &r}, err);
    if (!failed && options->counts)
        *options->counts = decoder_counts(decoder);
    for (int32_t i = 0; i < shard->count; i++)
        free(r.paths[i].arcs.items);
    decoder_free(decoder);
    scorer_free(scorer);
    return failed ? -1 : 0;
}

int recognise_adapt(const struct model *model, struct shard *shard,
                    const struct recognise_options *options, struct backend *backend,
                    struct arena *arena, struct error *err)
{
    struct recognise_options narrow = {options->graph,
                                       options->words,
                                       SCORER_GMM,
                                       ADAPTING_LM_WEIGHT,
                                       ADAPTING_WORD_PENALTY,
                                       .beam = ADAPTING_BEAM_SHARE * options->beam,
                                       .kept_pass = options->kept_pass};
    /* The search would replace the shard's own transcripts. */
    struct shard heard = *shard;
    heard.utterances =
        arena_copy(arena, shard->utterances, (size_t)shard->count, sizeof *shard->utterances);
    heard.has_hypotheses = true;
    bool is_gmm_alone = options->scorer == SCORER_GMM;
    for (int round = 0; round < ADAPTING_ROUNDS; round++) {
        /* A GMM alone depends most on the transforms, so it searches again before the last round.
         */
        bool searches = round == 0 || (is_gmm_alone && round == ADAPTING_ROUNDS - 1);
        if ((searches && recognise_shard(model, &heard, &narrow, backend, arena, err)) ||
            fmllr_estimate(model, &heard, backend, arena, err))
            return -1;
    }
    /* A network has learnt from features that have no offsets. */
    if (is_gmm_alone && fmllr_offset_utterances(model, &heard, backend, arena, err))
        return -1;
    shard->fmllr_count = heard.fmllr_count;
    shard->fmllr_size = heard.fmllr_size;
    shard->fmllr_transforms = heard.fmllr_transforms;
    for (int32_t i = 0; i < shard->count; i++) {
        shard->utterances[i].span_count = heard.utterances[i].span_count;
        shard->utterances[i].spans = heard.utterances[i].spans;
    }
    return 0;
}
