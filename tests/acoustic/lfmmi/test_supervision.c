/* From alignments to an LF-MMI model's tree, its two graphs and its layers. */
#include "acoustic/lfmmi/start.h"
#include "graph/decoding_graph.h"
#include "tests/support/languages.h"
#include "tests/support/testing.h"

enum { CEPSTRA = 2, BINS = 3, PHONES = 600, PHONE_FRAMES = 9, FRAMES = PHONES * PHONE_FRAMES };

/* Speech in which a phone's first cepstrum tells its left neighbour, and the second its right. The
 * last phone of the language, and noise, are never said. */
static struct {
    struct language language;
    struct model aligning, model;
    struct lfmmi_sums sums;
    struct segment segments[PHONES];
    int32_t pdfs[FRAMES];
    float mfcc[FRAMES][CEPSTRA], fbank[FRAMES][BINS];
    uint8_t loudness[FRAMES];
    struct alignment alignment;
} the;

static int make_model(void **state)
{
    language_make(&the.language, 8, 3, 2);
    const struct hmm *hmm = &the.language.hmm;
    struct rng rng = {1};
    for (int32_t i = 0; i < PHONES; i++) {
        int32_t phone = hmm->first_speech_phone + (int32_t)rng_below(&rng, 2);
        the.segments[i] = (struct segment){.label = i % 10 ? phone_label(phone, PLACE_INSIDE)
                                                           : phone_label(PHONE_SILENCE, PLACE_GAP),
                                           .path_end = (i + 1) * PHONE_FRAMES};
    }
    the.alignment = (struct alignment){PHONES, FRAMES, the.segments, the.pdfs};
    for (int32_t t = 0; t < FRAMES; t++) {
        struct context context = alignment_context(&the.alignment, hmm, t / PHONE_FRAMES);
        for (int i = 0; i < CEPSTRA; i++)
            the.mfcc[t][i] = (float)(3 * context.values[i] + rng_normal(&rng));
        for (int i = 0; i < BINS; i++)
            the.fbank[t][i] = (float)(10 * i + 2 * rng_normal(&rng));
    }
    const float cmvn[] = {0, 0, 1, 1};
    struct utterance u = {.problem = "",
                          .frames = FRAMES,
                          .mfcc = *the.mfcc,
                          .fbank = *the.fbank,
                          .loudness = the.loudness,
                          .mfcc_cmvn = cmvn,
                          .alignment = the.alignment};
    the.aligning = (struct model){.features = {.cepstra = CEPSTRA, .fbank_bins = BINS},
                                  .frontend = {.dim = CEPSTRA},
                                  .hmm = *hmm};
    SCOPED(lfmmi_sums_free) struct lfmmi_sums part = lfmmi_sums_start(&the.aligning);
    lfmmi_sums_accumulate(&part, &(struct shard){1, &u, 0.01, CEPSTRA, .fbank_bins = BINS});
    SCOPED(buffer_free) struct buffer stored = {0};
    lfmmi_sums_write(&part, &stored);
    struct reader in = reader_of(&stored);
    the.sums = lfmmi_sums_start(&the.aligning);
    lfmmi_sums_add_stored(&the.sums, &in);
    lfmmi_start_model(&the.model, &the.sums, (struct tying){.pdfs = 100, .asks_place = true});
    return in.failed;
}

static int free_model(void **state)
{
    lfmmi_sums_free(&the.sums);
    model_free(&the.model);
    language_free(&the.language);
    return 0;
}

static int32_t pdf_of(int32_t before, int32_t label, int32_t pdf_class)
{
    const struct hmm *hmm = &the.model.hmm;
    bool has_left = before && hmm_is_speech(hmm, before) && hmm_is_speech(hmm, label);
    struct context context = {{has_left ? label_phone(before) : 0, 0, (int32_t)label_place(label)}};
    return tree_pdf(&hmm->tree, LFMMI_CLASSES * label_phone(label) + pdf_class, &context);
}

static void the_model_has_left_biphones_and_a_global_mean(void **state)
{
    const struct hmm *hmm = &the.model.hmm;
    require(tree_asks(&hmm->tree, CONTEXT_LEFT) && !tree_asks(&hmm->tree, CONTEXT_RIGHT));
    assert_near(hmm->priors[LFMMI_FORWARD_CLASS], 0.1 * 3 / PHONE_FRAMES, 0.002);
    assert_near(hmm->priors[LFMMI_LOOP_CLASS], 0.1 * 6 / PHONE_FRAMES, 0.002);
    const float *cmvn = the.model.frontend.online_cmvn;
    for (int i = 0; i < BINS; i++) {
        assert_near(cmvn[i], 10 * i, 0.1);
        assert_near(cmvn[BINS + i], 0, 0.1);
        assert_near(cmvn[2 * BINS + i], 0.5, 0.02);
    }
}

/* Returns the number of phones with a left context that it met. */
static int check_paths(const struct decoding_graph *g, int32_t state, int32_t before, int depth)
{
    int met = 0;
    for (int32_t i = g->first_arc.items[state]; depth > 0 && i < g->first_arc.items[state + 1];
         i++) {
        const struct decoding_arc *arc = &g->arcs.items[i];
        const struct unit *unit = arc->unit == NO_UNIT ? NULL : &g->units.items[arc->unit];
        for (int32_t at = 0; unit && at < LFMMI_CLASSES; at++) {
            int32_t pdf = g->unit_states.items[unit->first + at].pdf;
            assert_int_equal(pdf, pdf_of(before, unit->label, at));
            met += pdf != pdf_of(0, unit->label, at);
        }
        met += check_paths(g, arc->to, unit ? unit->label : before, depth - 1);
    }
    return met;
}

static void the_decoding_graph_has_each_phone_after_its_left_context(void **state)
{
    const struct lexicon *lexicon = &the.language.lexicon;
    struct arc_list loop = {1, (size_t)lexicon->words.count,
                            arena_new(&test_arena, struct arc, lexicon->words.count), (float[]){0}};
    for (int32_t word = 0; word < lexicon->words.count; word++)
        loop.arcs[word] = (struct arc){0, 0, word + 1, word + 1, 1};
    SCOPED(decoding_graph_free) struct decoding_graph graph = {0};
    decoding_graph_compile(&graph, lexicon, &the.language.optionals, &loop, &the.model.hmm);
    require(check_paths(&graph, 0, 0, 6) > 0);
}

static void unknown_words_are_not_trained_on_and_get_broad_pdfs(void **state)
{
    const struct segment *known = the.segments;
    int32_t unknown = phone_label(PHONE_UNKNOWN, PLACE_WHOLE);
    const struct segment segments[] = {{unknown, .path_end = 4},
                                       {known[1].label, .path_end = 9},
                                       {unknown, .path_end = 20},
                                       {known[2].label, .path_end = 25},
                                       {known[3].label, .path_end = 30}};
    struct phone_strings strings = {0};
    phone_strings_add(&strings, &(struct alignment){COUNT_OF(segments), 30, segments, the.pdfs});
    const int32_t expected[] = {known[1].label, 0, known[2].label, known[3].label, 0};
    assert_int_equal(strings.labels.count, COUNT_OF(expected));
    assert_memory_equal(strings.labels.items, expected, sizeof expected);
    free(strings.labels.items);
    for (int32_t i = 0; i < LFMMI_UNKNOWN_PDFS.count; i++) {
        int32_t pdf = pdf_of(0, unknown, i);
        assert_int_equal(pdf, LFMMI_UNKNOWN_PDFS.first + i);
        require(the.model.hmm.priors[pdf] >= LFMMI_UNKNOWN_PDFS.share);
    }
}

static struct denominator denominator_of(int32_t order, int32_t histories)
{
    struct denominator d = {0};
    assert_ok(denominator_estimate(&d, &the.model.hmm, &the.sums.strings,
                                   (struct phone_model_options){order, histories}, &test_error));
    return d;
}

static const struct denominator_arc *arc_of(const struct denominator *d, int32_t from, int32_t i)
{
    int32_t before = i ? the.segments[i - 1].label : 0;
    for (int32_t at = d->graph.first_arc[from]; at < d->graph.first_arc[from + 1]; at++) {
        const struct denominator_state *to = &d->graph.states[d->graph.arcs[at].to];
        if (to->entry_pdf == pdf_of(before, the.segments[i].label, LFMMI_FORWARD_CLASS) &&
            to->loop_pdf == pdf_of(before, the.segments[i].label, LFMMI_LOOP_CLASS))
            return &d->graph.arcs[at];
    }
    fail_test("the denominator has no arc for phone %d", i);
}

/* How often phone i follows the `length` phones before it, over how often anything does. */
static double relative_frequency(int32_t i, int32_t length)
{
    double counts[2] = {0};
    for (int32_t at = length; at <= PHONES; at++) {
        int32_t same = 0;
        while (same < length &&
               the.segments[at - 1 - same].label == the.segments[i - 1 - same].label)
            same++;
        counts[0] += same == length;
        counts[1] +=
            same == length && at < PHONES && the.segments[at].label == the.segments[i].label;
    }
    return counts[1] / counts[0];
}

static void the_denominator_has_the_corpus_and_every_pdf(void **state)
{
    const int32_t cases[][3] = {{2, 1000, 1}, {3, 1000, 2}, {4, 1000, 3}, {4, 0, 2}, {2, 0, 0}};
    for (size_t c = 0; c < COUNT_OF(cases); c++) {
        SCOPED(denominator_free) struct denominator d = denominator_of(cases[c][0], cases[c][1]);
        for (int32_t i = 0, at = 0; i < PHONES; i++) {
            const struct denominator_arc *arc = arc_of(&d, at, i);
            /* The strings of the unheard phones add to what follows a pause. */
            if (cases[c][2] > 0 && i > 3 && i % 10 != 1)
                assert_near(arc->probability, relative_frequency(i, cases[c][2]), 1e-6);
            at = arc->to;
        }
        for (int32_t pdf = 0; pdf < d.classes; pdf++) {
            bool is_there = false;
            for (int32_t n = 1; n < d.graph.state_count; n++)
                is_there |= d.graph.states[n].entry_pdf == pdf || d.graph.states[n].loop_pdf == pdf;
            require(is_there);
        }
    }
}

static void egs_cover_the_aligned_frames_and_no_others(void **state)
{
    enum { WIDTH = BACKEND_WIDTH_MULTIPLE, CHUNK = 60, GAP = 904, GAP_END = 1800, MARK = 1000 };
    static int32_t pdfs[FRAMES];
    static int16_t rows[FRAMES][WIDTH];
    for (int32_t t = 0; t < FRAMES; t++) {
        bool is_gap = (t >= GAP && t < GAP_END) || (t >= GAP_END + 27 && t < GAP_END + 90);
        pdfs[t] = is_gap ? NO_PDF : 0;
        rows[t][0] = is_gap ? -MARK : MARK;
    }
    SCOPED(denominator_free) struct denominator d = denominator_of(3, 1000);
    SCOPED(egs_sampler_free)
    struct egs_sampler sampler = {.parts = 1, .training.shape = {WIDTH, 5, 5, CHUNK, d.classes}};
    egs_sampler_begin(&sampler, 0);
    lfmmi_add_egs(&(struct lfmmi_supervision){&the.model.hmm, &d, 5}, &sampler, *rows,
                  &(struct alignment){PHONES, FRAMES, the.segments, pdfs});
    assert_int_equal(sampler.training.count,
                     (GAP + CHUNK - 1) / CHUNK + 1 + (FRAMES - GAP_END - 90 + CHUNK - 1) / CHUNK);
    for (size_t i = 0; i < sampler.training.input.count; i += WIDTH)
        require(sampler.training.input.items[i] > 0);
}

static void any_layers_come_to_a_third_of_the_rate(void **state)
{
    /* Offsets of the two upper layers, their bottleneck, and the first layer at the lower rate. */
    const int32_t cases[][6] = {{-1, 1, -3, 3, 4, 3}, {-3, 3, -6, 3, 4, 1}, {-3, 3, -1, 1, 4, 5},
                                {-1, 1, -1, 3, 4, 5}, {-1, 1, -3, 3, 0, 2}, {-2, 2, -2, 2, 0, 3}};
    for (size_t c = 0; c < COUNT_OF(cases); c++) {
        struct layer_spec layers[NNET_LAYERS_MAX] = {{16, 3, .offsets = {-3, 0, 3}}};
        int32_t count = 1;
        for (int i = 0; i < 4; i += 2)
            count = layers_append(
                layers, count,
                (struct layer_spec){16, 3, {cases[c][i], 0, cases[c][i + 1]}, .bypass = 0.5F},
                cases[c][4]);
        struct nnet *net = nnet_new(5, layers, lfmmi_complete_layers(layers, count, 7), 0, 1);
        require(net && net->subsampling == LFMMI_SUBSAMPLING && net->output_count == 2);
        require(net->layers[cases[c][5]].period == 3 && net->layers[cases[c][5] - 1].period == 1);
        nnet_free(net);
    }
}

static void a_shard_comes_back_to_its_own_rate(void **state)
{
    struct piece pieces[] = {{.frames = 31}, {.first_frame = 31, .frames = 70}};
    struct utterance u = {.frames = 101, .piece_count = 2, .pieces = pieces};
    struct shard shard = {1, &u, .frame_seconds = 0.01};
    struct subsampled rate = shard_subsample(&shard, 3, &test_arena);
    assert_near(shard.frame_seconds, 0.03, 1e-12);
    require(u.frames == 33 && pieces[1].first_frame == 10 && pieces[1].frames == 23);
    struct segment segments[] = {{.path_end = 4, .end_frame = 4.5},
                                 {.path_end = 33, .end_frame = 33}};
    const int32_t pdfs[33] = {[3] = 5, [32] = 7};
    u.alignment = (struct alignment){2, 33, segments, pdfs};
    shard_restore_rate(&rate);
    const struct alignment *a = &u.alignment;
    require(shard.frame_seconds == 0.01 && u.frames == 101 && a->frames == 101);
    require(pieces[0].frames == 30 && pieces[1].first_frame == 30 && pieces[1].frames == 71);
    require(a->segments[0].path_end == 12 && a->segments[0].end_frame == 13.5);
    require(a->segments[1].path_end == 101 && a->segments[1].end_frame == 101);
    require(a->pdfs[8] == 0 && a->pdfs[9] == 5 && a->pdfs[11] == 5 && a->pdfs[100] == 7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_model_has_left_biphones_and_a_global_mean),
        cmocka_unit_test(unknown_words_are_not_trained_on_and_get_broad_pdfs),
        cmocka_unit_test(the_decoding_graph_has_each_phone_after_its_left_context),
        cmocka_unit_test(the_denominator_has_the_corpus_and_every_pdf),
        cmocka_unit_test(egs_cover_the_aligned_frames_and_no_others),
        cmocka_unit_test(any_layers_come_to_a_third_of_the_rate),
        cmocka_unit_test(a_shard_comes_back_to_its_own_rate)};
    return cmocka_run_group_tests(tests, make_model, free_model);
}
