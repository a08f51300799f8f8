#include "graph/hmm.h"
#include "lexicon/phone_class.h"

#include <math.h>

#define SPEECH_STATE_SECONDS 0.028
/* When speech is slow or sung, the time goes to the middles of vowels. */
#define VOWEL_MIDDLE_SECONDS 0.15
#define PAUSE_SECONDS 0.2
/* The catch-all models fit anything a little, so a least duration keeps them from nibbling at the
 * edges of words. */
#define NOISE_SECONDS_MIN 0.2
#define UNKNOWN_SECONDS_MIN 0.05
/* The weight of the present loop probability against new counts. */
#define PRIOR_VISITS 5.0

enum { SPEECH_STATES = 3, SILENCE_STATES = 3 };

struct topology {
    VECTOR(struct hmm_state) states;
    VECTOR(float) loops;
    double frame_seconds;
};

/* A root whose states last `least` frames and then `seconds` on average. */
static void add_root(struct topology *t, long least, double seconds)
{
    for (long i = 1; i <= MAX(least, 1); i++)
        vector_push(&t->states, (struct hmm_state){(int32_t)t->loops.count, i >= least});
    vector_push(&t->loops, (float)MAX(1 - t->frame_seconds / seconds, 0.1));
}

static void add_phone(struct topology *t, int32_t phone, bool is_speech, bool is_vowel)
{
    if (is_speech) {
        for (int32_t i = 0; i < SPEECH_STATES; i++)
            add_root(t, 1,
                     is_vowel && i == SPEECH_STATES / 2 ? VOWEL_MIDDLE_SECONDS
                                                        : SPEECH_STATE_SECONDS);
    } else if (phone == PHONE_SILENCE) {
        for (int32_t i = 0; i < SILENCE_STATES; i++)
            add_root(t, 1, i == SILENCE_STATES / 2 ? PAUSE_SECONDS : SPEECH_STATE_SECONDS);
    } else {
        double least = phone == PHONE_UNKNOWN ? UNKNOWN_SECONDS_MIN : NOISE_SECONDS_MIN;
        add_root(t, lround(least / t->frame_seconds), PAUSE_SECONDS);
    }
}

static int32_t set_width(const struct hmm *hmm)
{
    return MAX(hmm->phones.count, PLACE_COUNT);
}

void hmm_init(struct hmm *hmm, const struct symbols *phones, int32_t first_speech_phone,
              double frame_seconds)
{
    struct topology t = {.frame_seconds = frame_seconds};
    hmm->first_speech_phone = first_speech_phone;
    hmm->first_state = mem_alloc((size_t)phones->count + 1, sizeof *hmm->first_state);
    hmm->first_pdf = mem_alloc((size_t)phones->count + 1, sizeof *hmm->first_pdf);
    for (int32_t phone = 0; phone < phones->count; phone++) {
        symbols_add(&hmm->phones, phones->names[phone]);
        add_phone(&t, phone, phone >= first_speech_phone,
                  phone_class_guess(phones->names[phone]) == PHONE_CLASS_VOWEL);
        hmm->first_state[phone + 1] = (int32_t)t.states.count;
        hmm->first_pdf[phone + 1] = (int32_t)t.loops.count;
    }
    hmm->states = t.states.items;
    hmm->state_count = (int32_t)t.states.count;
    hmm->loops = t.loops.items;
    hmm->root_count = hmm->pdf_count = (int32_t)t.loops.count;
    tree_init(&hmm->tree, hmm->root_count, set_width(hmm));
    hmm->priors = mem_alloc((size_t)hmm->pdf_count, sizeof *hmm->priors);
    for (int32_t pdf = 0; pdf < hmm->pdf_count; pdf++)
        hmm->priors[pdf] = 1 / (float)hmm->pdf_count;
}

void hmm_set_tree(struct hmm *hmm, struct tree tree, const int32_t *first_leaf)
{
    hmm->pdf_count = first_leaf[hmm->root_count];
    float *loops = mem_alloc((size_t)hmm->pdf_count, sizeof *loops);
    float *priors = mem_alloc((size_t)hmm->pdf_count, sizeof *priors);
    for (int32_t root = 0; root < hmm->root_count; root++) {
        for (int32_t pdf = first_leaf[root]; pdf < first_leaf[root + 1]; pdf++) {
            loops[pdf] = hmm->loops[root];
            priors[pdf] = hmm->priors[root] / (float)(first_leaf[root + 1] - first_leaf[root]);
        }
    }
    for (int32_t phone = 0; phone <= hmm->phones.count; phone++)
        hmm->first_pdf[phone] = first_leaf[hmm->first_pdf[phone]];
    tree_free(&hmm->tree);
    free(hmm->loops);
    free(hmm->priors);
    hmm->tree = tree;
    hmm->loops = loops;
    hmm->priors = priors;
}

void hmm_guess_sound(const struct hmm *hmm, int32_t phone, float offsets[2])
{
    static const float OFFSETS[PHONE_CLASS_COUNT][2] = {[PHONE_CLASS_VOWEL] = {0.8F, 0.3F},
                                                        [PHONE_CLASS_SONORANT] = {-0.3F, 0.8F},
                                                        [PHONE_CLASS_SIBILANT] = {-0.4F, -2.2F},
                                                        [PHONE_CLASS_VOICELESS] = {-1.5F, -1.0F},
                                                        [PHONE_CLASS_VOICED] = {-1.2F, 0.1F}};
    enum phone_class phone_class = phone < hmm->first_speech_phone
                                       ? PHONE_CLASS_UNKNOWN
                                       : phone_class_guess(hmm->phones.names[phone]);
    offsets[0] = OFFSETS[phone_class][0];
    offsets[1] = OFFSETS[phone_class][1];
}

void hmm_free(struct hmm *hmm)
{
    symbols_free(&hmm->phones);
    tree_free(&hmm->tree);
    free(hmm->first_state);
    free(hmm->first_pdf);
    free(hmm->states);
    free(hmm->loops);
    free(hmm->priors);
    *hmm = (struct hmm){0};
}

void hmm_update(struct hmm *hmm, const struct pdf_counts *counts)
{
    /* Every pdf is given a few frames, so that no prior is zero. */
    enum { PRIOR_FRAMES = 10 };
    double total = 0;
    for (int32_t pdf = 0; pdf < hmm->pdf_count; pdf++)
        total += counts[pdf].frames + PRIOR_FRAMES;
    for (int32_t pdf = 0; pdf < hmm->pdf_count; pdf++) {
        hmm->priors[pdf] = (float)((counts[pdf].frames + PRIOR_FRAMES) / total);
        double frames = counts[pdf].looping_frames + PRIOR_VISITS / (1 - hmm->loops[pdf]);
        hmm->loops[pdf] =
            (float)CLAMP(1 - (counts[pdf].visits + PRIOR_VISITS) / frames, 0.05, 0.999);
    }
}

void hmm_write(const struct hmm *hmm, struct buffer *out)
{
    symbols_write(&hmm->phones, out);
    const int32_t sizes[] = {hmm->first_speech_phone, hmm->state_count, hmm->root_count,
                             hmm->pdf_count};
    buffer_add(out, sizes, sizeof sizes);
    for (int32_t phone = 1; phone <= hmm->phones.count; phone++) {
        put_i32(out, hmm->first_state[phone]);
        put_i32(out, hmm->first_pdf[phone]);
    }
    for (int32_t i = 0; i < hmm->state_count; i++) {
        put_i32(out, hmm->states[i].root);
        put_i32(out, hmm->states[i].loops);
    }
    for (int32_t pdf = 0; pdf < hmm->pdf_count; pdf++) {
        put_f64(out, hmm->loops[pdf]);
        put_f64(out, hmm->priors[pdf]);
    }
    tree_write(&hmm->tree, out);
}

void hmm_read(struct hmm *hmm, struct reader *in)
{
    symbols_read(&hmm->phones, in);
    int32_t phones = hmm->phones.count;
    hmm->first_speech_phone = get_bounded(in, PHONES_BUILT_IN, phones);
    hmm->state_count = get_count(in);
    hmm->root_count = get_count(in);
    hmm->pdf_count = get_count(in);
    hmm->first_state = mem_alloc((size_t)phones + 1, sizeof *hmm->first_state);
    hmm->first_pdf = mem_alloc((size_t)phones + 1, sizeof *hmm->first_pdf);
    hmm->states = mem_alloc((size_t)hmm->state_count, sizeof *hmm->states);
    hmm->loops = mem_alloc((size_t)hmm->pdf_count, sizeof *hmm->loops);
    hmm->priors = mem_alloc((size_t)hmm->pdf_count, sizeof *hmm->priors);
    for (int32_t phone = 0; phone < phones; phone++) {
        hmm->first_state[phone + 1] =
            get_bounded(in, hmm->first_state[phone] + 1, hmm->state_count);
        hmm->first_pdf[phone + 1] = get_bounded(in, hmm->first_pdf[phone] + 1, hmm->pdf_count);
    }
    reader_require(in, hmm->first_state[phones] == hmm->state_count &&
                           hmm->first_pdf[phones] == hmm->pdf_count);
    for (int32_t i = 0; i < hmm->state_count; i++) {
        hmm->states[i].root = get_bounded(in, 0, hmm->root_count - 1);
        hmm->states[i].loops = get_bounded(in, 0, 1);
    }
    for (int32_t phone = 0; phone < phones && !in->failed; phone++)
        reader_require(in, hmm->states[hmm->first_state[phone + 1] - 1].loops);
    for (int32_t pdf = 0; pdf < hmm->pdf_count; pdf++) {
        hmm->loops[pdf] = (float)get_f64(in);
        hmm->priors[pdf] = (float)get_f64(in);
        reader_require(in, hmm->loops[pdf] > 0 && hmm->loops[pdf] < 1 && hmm->priors[pdf] > 0 &&
                               hmm->priors[pdf] <= 1);
    }
    tree_read(&hmm->tree, in, set_width(hmm), hmm->pdf_count);
    reader_require(in, hmm->tree.node_count >= hmm->root_count);
}
