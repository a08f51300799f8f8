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
                entry.pausing.after = (float)(0.1 + 0.8 * rng_uniform(rng));
                entry.pausing.before_paused = (float)(0.5 + rng_uniform(rng));
                entry.pausing.before_unpaused = (float)(0.5 + rng_uniform(rng));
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
            tree.nodes[root] = (struct tree_node){ASK_NOTHING, 0, pdf++, 0};
            continue;
        }
        tree.nodes[root] = (struct tree_node){rng_below(rng, ASK_COUNT), root, tree.node_count,
                                              tree.node_count + 1};
        for (int i = 0; i < 2; i++)
            tree.nodes[tree.node_count++] = (struct tree_node){ASK_NOTHING, 0, pdf++, 0};
    }
    hmm_set_tree(hmm, tree, first_leaf);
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
    hmm_init(&l->hmm, &l->lexicon.phones, FIRST_SPEECH_PHONE, 0.1);
    if (seed % 2)
        add_context(&l->hmm, &rng);
    for (int32_t pdf = 0; pdf < l->hmm.pdf_count; pdf++)
        l->hmm.loops[pdf] = (float)(0.1 + 0.8 * rng_uniform(&rng));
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
    if (last >= 0 || !before || before->pausing.after == 0 || silence == 0)
        return usual;
    return symbol == SYMBOL_SILENCE ? before->pausing.after
                                    : usual * (1 - before->pausing.after) / (1 - silence);
}

double language_word_probability(const struct language *language, const struct pronunciation *entry,
                                 bool paused)
{
    if (entry->pausing.after == 0 || language->symbols[SYMBOL_SILENCE].probability == 0)
        return entry->probability;
    return entry->probability *
           (paused ? entry->pausing.before_paused : entry->pausing.before_unpaused);
}

struct timer {
    int count, frames;
    int state_pdfs[FRAMES_MAX], pdfs[FRAMES_MAX];
    double loops[FRAMES_MAX];
    void (*visit)(void *context, const int *pdfs, double probability);
    void *context;
};

static void walk(struct timer *t, int state, int frame, double probability)
{
    if (state == t->count && frame == t->frames)
        t->visit(t->context, t->pdfs, probability);
    if (state == t->count || t->count - state > t->frames - frame || probability == 0)
        return;
    t->pdfs[frame] = t->state_pdfs[state];
    walk(t, state, frame + 1, probability * t->loops[state]);
    walk(t, state + 1, frame + 1, probability * (1 - t->loops[state]));
}

void language_timings(const struct language *language, const int32_t *labels, int count, int frames,
                      void (*visit)(void *context, const int *pdfs, double probability),
                      void *context)
{
    const struct hmm *hmm = &language->hmm;
    struct timer t = {.frames = frames, .visit = visit, .context = context};
    require(frames <= FRAMES_MAX);
    for (int i = 0; i < count; i++) {
        struct context sides = {{i > 0 ? hmm_context_value(hmm, labels[i - 1]) : 0,
                                 i + 1 < count ? hmm_context_value(hmm, labels[i + 1]) : 0,
                                 (int32_t)label_place(labels[i])}};
        const int32_t *first = hmm->first_state + label_phone(labels[i]);
        for (int32_t state = first[0]; state < first[1]; state++, t.count++) {
            if (t.count == frames)
                return;
            t.state_pdfs[t.count] = tree_pdf(&hmm->tree, hmm->states[state].root, &sides);
            t.loops[t.count] = hmm->states[state].loops ? hmm->loops[t.state_pdfs[t.count]] : 0;
        }
    }
    walk(&t, 0, 0, 1);
}
