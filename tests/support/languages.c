#include "tests/support/languages.h"

#include "tests/support/testing.h"

enum { FIRST_SPEECH_PHONE = 4, FRAMES_MAX = 32 };

static const char *const PHONES[LANGUAGE_PHONES] = {"sil", "nsn", "spn", "breath", "a", "b", "c"};

static void add_words(struct lexicon *lexicon, int32_t words, int32_t length_max, bool pausing,
                      struct rng *rng)
{
    for (int32_t word = 0; word < words; word++) {
        symbols_add(&lexicon->words, arena_printf(&test_arena, "w%d", word));
        int32_t first = rng_below(rng, 3);
        for (int variant = rng_below(rng, 2); variant >= 0; variant--) {
            int32_t phones[8] = {FIRST_SPEECH_PHONE + (first + variant) % 3};
            struct pronunciation entry = {.length = 1 + rng_below(rng, length_max),
                                          .probability = (float)(0.2 + 0.8 * rng_uniform(rng))};
            for (int32_t i = 1; i < entry.length; i++)
                phones[i] = FIRST_SPEECH_PHONE + rng_below(rng, 2);
            if (variant == 0 && rng_below(rng, 3) == 0)
                phones[rng_below(rng, entry.length)] = rng_below(rng, FIRST_SPEECH_PHONE);
            if (pausing && rng_below(rng, 2)) {
                entry.silence.after = (float)(0.1 + 0.8 * rng_uniform(rng));
                entry.silence.before_silence = (float)(0.5 + rng_uniform(rng));
                entry.silence.before_nonsilence = (float)(0.5 + rng_uniform(rng));
            }
            lexicon_add(lexicon, word, phones, &entry);
        }
    }
}

/* Each root of speech asks one random question. */
static void add_context(struct hmm *hmm, struct rng *rng)
{
    struct tree tree = {hmm->root_count, hmm->root_count, hmm->tree.set_width,
                        mem_alloc(3 * (size_t)hmm->root_count, sizeof *tree.nodes),
                        mem_alloc((size_t)hmm->root_count, (size_t)hmm->tree.set_width)};
    int32_t *first_leaf = arena_new(&test_arena, int32_t, hmm->root_count + 1);
    for (int32_t i = 0; i < tree.set_count * tree.set_width; i++)
        tree.sets[i] = (uint8_t)rng_below(rng, 2);
    for (int32_t root = 0, pdf = 0; root < hmm->root_count; first_leaf[++root] = pdf) {
        if (root < hmm->first_pdf[FIRST_SPEECH_PHONE]) {
            tree.nodes[root] = (struct tree_node){TREE_LEAF, 0, pdf++, 0};
            continue;
        }
        tree.nodes[root] = (struct tree_node){rng_below(rng, CONTEXT_KEYS), root, tree.node_count,
                                              tree.node_count + 1};
        for (int i = 0; i < 2; i++)
            tree.nodes[tree.node_count++] = (struct tree_node){TREE_LEAF, 0, pdf++, 0};
    }
    hmm_set_tree(hmm, tree, first_leaf);
}

static void compile_hmm(struct language *l, bool has_context, struct rng *rng)
{
    hmm_compile(&l->hmm, &l->lexicon.phones, FIRST_SPEECH_PHONE, l->topologies);
    memcpy(l->first_root, l->hmm.first_pdf, sizeof l->first_root);
    if (has_context)
        add_context(&l->hmm, rng);
    for (int32_t pdf = 0; pdf < l->hmm.pdf_count; pdf++)
        l->hmm.loops[pdf] = (float)(0.1 + 0.8 * rng_uniform(rng));
}

static struct topology random_topology(struct rng *rng)
{
    enum { STATES = 5 };
    struct topology_arc *arcs = arena_new(&test_arena, struct topology_arc, (STATES * 3));
    int32_t count = 0;
    for (int32_t from = 0; from < STATES; from++) {
        int32_t onward = from + 1 + rng_below(rng, MIN(2, STATES - from));
        int32_t other = 1 + rng_below(rng, STATES);
        bool forks = other != from && other != onward;
        arcs[count++] = (struct topology_arc){from, from, from, 0.5F};
        arcs[count++] = (struct topology_arc){from, onward, from, forks ? 0.3F : 0.5F};
        if (forks)
            arcs[count++] = (struct topology_arc){from, other, from, 0.2F};
    }
    return (struct topology){STATES, count, arcs};
}

void language_vary_topologies(struct language *language, uint64_t seed)
{
    static const struct topology_arc ONE[] = {{0, 0, 0, 0.5F}, {0, 1, 0, 0.5F}};
    static const struct topology_arc LF_MMI[] = {{0, 0, 1, 0.6F}, {0, 1, 0, 0.4F}};
    struct rng rng = rng_stream(seed, 1);
    for (int phone = 0; phone < LANGUAGE_PHONES; phone++) {
        const struct topology choices[] = {{1, 2, ONE},
                                           {1, 2, LF_MMI},
                                           TOPOLOGY_KALDI_SPEECH,
                                           TOPOLOGY_KALDI_SILENCE,
                                           random_topology(&rng)};
        language->topologies[phone] = choices[rng_below(&rng, COUNT_OF(choices))];
    }
    hmm_free(&language->hmm);
    compile_hmm(language, seed % 2, &rng);
}

void language_make(struct language *language, int32_t words, int32_t length_max, uint64_t seed)
{
    struct language *l = memset(language, 0, sizeof *language);
    struct rng rng = rng_stream(seed, 0);
    for (int i = 0; i < LANGUAGE_PHONES; i++)
        symbols_add(&l->lexicon.phones, PHONES[i]);
    l->lexicon.first_speech_phone = FIRST_SPEECH_PHONE;
    add_words(&l->lexicon, words, length_max, seed % 3 == 0, &rng);
    l->optionals = (struct optionals){1 + rng_below(&rng, LANGUAGE_SYMBOLS_MAX), l->symbols, "spn"};
    for (int i = 0; i < l->optionals.count; i++) {
        const char *phone = PHONES[i < PHONE_UNKNOWN ? i : i + 1];
        l->symbols[i] = (struct optional_symbol){
            phone, phone, phone, rng_below(&rng, 7) ? 0.02 + 0.3 * rng_uniform(&rng) : 0, false};
    }
    for (int i = 0; i < LANGUAGE_PHONES; i++)
        l->topologies[i] = topology_default(i, phone_class_guess(PHONES[i], NOTATION_LETTERS),
                                            i >= FIRST_SPEECH_PHONE, 0.1, &test_arena);
    compile_hmm(l, seed % 2, &rng);
}

void language_free(struct language *language)
{
    lexicon_free(&language->lexicon);
    hmm_free(&language->hmm);
}

int32_t language_symbol_label(const struct language *language, int symbol)
{
    return phone_label(symbols_find(&language->lexicon.phones, language->symbols[symbol].phone),
                       PLACE_GAP);
}

double language_gap_probability(const struct language *language, const struct pronunciation *before,
                                int last, int symbol)
{
    double left = 1;
    for (int i = 0; i < language->optionals.count; i++)
        left -= i == last ? 0 : language->symbols[i].probability;
    double usual = symbol < 0 ? left : symbol == last ? 0 : language->symbols[symbol].probability;
    double silence = language->symbols[SYMBOL_SILENCE].probability;
    if (last >= 0 || !before || before->silence.after == 0 || silence == 0)
        return usual;
    return symbol == SYMBOL_SILENCE ? before->silence.after
                                    : usual * (1 - before->silence.after) / (1 - silence);
}

double language_word_probability(const struct language *language, const struct pronunciation *entry,
                                 bool paused)
{
    if (entry->silence.after == 0 || language->symbols[SYMBOL_SILENCE].probability == 0)
        return entry->probability;
    return entry->probability *
           (paused ? entry->silence.before_silence : entry->silence.before_nonsilence);
}

static int frames_to_exit(const struct topology *topology, int state, unsigned visited)
{
    int least = state == topology->state_count ? 0 : FRAMES_MAX;
    visited |= 1U << state;
    for (int i = 0; i < topology->arc_count; i++) {
        const struct topology_arc *arc = &topology->arcs[i];
        int frames = arc->from == state && !(visited >> arc->to & 1)
                         ? 1 + frames_to_exit(topology, arc->to, visited)
                         : FRAMES_MAX;
        least = MIN(least, frames);
    }
    return least;
}

int language_frames_min(const struct language *language, const int32_t *labels, int count)
{
    int frames = 0;
    for (int i = 0; i < count; i++)
        frames += frames_to_exit(&language->topologies[label_phone(labels[i])], 0, 0);
    return frames;
}

struct timer {
    const struct language *language;
    const int32_t *labels;
    int count, frames;
    int pdfs[FRAMES_MAX], frames_after[FRAMES_MAX]; /* the least that the later labels take */
    void (*visit)(void *context, const int *pdfs, double probability);
    void *context;
};

static int pdf_of(const struct timer *t, int at, int pdf_class)
{
    const struct hmm *hmm = &t->language->hmm;
    struct context sides = {{at > 0 ? hmm_context_value(hmm, t->labels[at - 1]) : 0,
                             at + 1 < t->count ? hmm_context_value(hmm, t->labels[at + 1]) : 0,
                             (int32_t)label_place(t->labels[at])}};
    return tree_pdf(&hmm->tree, t->language->first_root[label_phone(t->labels[at])] + pdf_class,
                    &sides);
}

/* A stay in a state has the forward pdf at its first frame, and the self-loop's after that. The
 * model's loop probability replaces the table's, except at the first frame of a state with two
 * pdfs. */
static void walk(struct timer *t, int at, int state, int frame, double probability)
{
    if (at == t->count) {
        if (frame == t->frames)
            t->visit(t->context, t->pdfs, probability);
        return;
    }
    const struct topology *topology = &t->language->topologies[label_phone(t->labels[at])];
    struct topology_arc forward = topology_forward(topology, state);
    struct topology_arc self_loop = topology_self_loop(topology, state);
    for (int now = frame; now + t->frames_after[at] < t->frames && probability > 0; now++) {
        int pdf_class = now == frame ? forward.pdf_class : self_loop.pdf_class;
        t->pdfs[now] = pdf_of(t, at, pdf_class);
        double loop = pdf_class == self_loop.pdf_class && self_loop.probability > 0
                          ? t->language->hmm.loops[t->pdfs[now]]
                          : self_loop.probability;
        for (int i = 0; i < topology->arc_count; i++) {
            const struct topology_arc *arc = &topology->arcs[i];
            bool exits = arc->to == topology->state_count;
            if (arc->from == state && arc->to != state)
                walk(t, at + exits, exits ? 0 : arc->to, now + 1,
                     probability * (1 - loop) * arc->probability / forward.probability);
        }
        probability *= loop;
    }
}

void language_timings(const struct language *language, const int32_t *labels, int count, int frames,
                      void (*visit)(void *context, const int *pdfs, double probability),
                      void *context)
{
    struct timer t = {language, labels, count, frames, .visit = visit, .context = context};
    require(frames <= FRAMES_MAX && count <= FRAMES_MAX);
    for (int i = 0; i < count; i++)
        t.frames_after[i] = language_frames_min(language, labels + i + 1, count - i - 1);
    walk(&t, 0, 0, 0, 1);
}
