#include "graph/hmm.h"

#include <math.h>

#define SPEECH_STATE_SECONDS 0.028
#define PAUSE_SECONDS 0.2
/* The catch-all models fit anything a little, so a least duration keeps them from nibbling at the
 * edges of words. */
#define NOISE_SECONDS_MIN 0.1
#define UNKNOWN_SECONDS_MIN 0.05
/* The weight of the present loop probability against new counts. */
#define PRIOR_VISITS 5.0

enum { SPEECH_STATES = 3, SILENCE_STATES = 3 };

typedef VECTOR(struct hmm_state) state_list;

static float loop_for(double seconds, double frame_seconds)
{
    return (float)MAX(1 - frame_seconds / seconds, 0.1);
}

static void add_phone(struct hmm *hmm, int32_t phone, double frame_seconds, state_list *states)
{
    if (phone == PHONE_NOISE || phone == PHONE_UNKNOWN) {
        double least = phone == PHONE_NOISE ? NOISE_SECONDS_MIN : UNKNOWN_SECONDS_MIN;
        for (long i = 1; i < lround(least / frame_seconds); i++)
            vector_push(states, (struct hmm_state){hmm->pdf_count, 0});
        vector_push(states,
                    (struct hmm_state){hmm->pdf_count++, loop_for(PAUSE_SECONDS, frame_seconds)});
        return;
    }
    int32_t count = phone == PHONE_SILENCE ? SILENCE_STATES : SPEECH_STATES;
    for (int32_t i = 0; i < count; i++) {
        double seconds =
            phone == PHONE_SILENCE && i == count / 2 ? PAUSE_SECONDS : SPEECH_STATE_SECONDS;
        vector_push(states, (struct hmm_state){hmm->pdf_count++, loop_for(seconds, frame_seconds)});
    }
}

void hmm_init(struct hmm *hmm, const struct symbols *phones, double frame_seconds)
{
    state_list states = {0};
    hmm->first_state = mem_alloc((size_t)phones->count + 1, sizeof *hmm->first_state);
    for (int32_t phone = 0; phone < phones->count; phone++) {
        symbols_add(&hmm->phones, phones->names[phone]);
        add_phone(hmm, phone, frame_seconds, &states);
        hmm->first_state[phone + 1] = (int32_t)states.count;
    }
    hmm->states = states.items;
    hmm->state_count = (int32_t)states.count;
    hmm->priors = mem_alloc((size_t)hmm->pdf_count, sizeof *hmm->priors);
    for (int32_t pdf = 0; pdf < hmm->pdf_count; pdf++)
        hmm->priors[pdf] = 1 / (float)hmm->pdf_count;
}

void hmm_free(struct hmm *hmm)
{
    symbols_free(&hmm->phones);
    free(hmm->first_state);
    free(hmm->states);
    free(hmm->priors);
    *hmm = (struct hmm){0};
}

int32_t hmm_first_pdf(const struct hmm *hmm, int32_t phone)
{
    return hmm->states[hmm->first_state[phone]].pdf;
}

int32_t hmm_last_pdf(const struct hmm *hmm, int32_t phone)
{
    return hmm->states[hmm->first_state[phone + 1] - 1].pdf;
}

void hmm_update(struct hmm *hmm, const struct state_counts *counts)
{
    /* Every pdf is given a few frames, so that no prior is zero. */
    enum { PRIOR_FRAMES = 10 };
    double total = (double)PRIOR_FRAMES * hmm->pdf_count;
    for (int32_t i = 0; i < hmm->state_count; i++)
        total += counts[i].frames;
    for (int32_t pdf = 0; pdf < hmm->pdf_count; pdf++)
        hmm->priors[pdf] = (float)(PRIOR_FRAMES / total);
    for (int32_t i = 0; i < hmm->state_count; i++) {
        struct hmm_state *state = &hmm->states[i];
        hmm->priors[state->pdf] += (float)(counts[i].frames / total);
        if (state->loop == 0)
            continue;
        double frames = counts[i].frames + PRIOR_VISITS / (1 - state->loop);
        state->loop = (float)CLAMP(1 - (counts[i].visits + PRIOR_VISITS) / frames, 0.05, 0.999);
    }
}

void hmm_write(const struct hmm *hmm, struct buffer *out)
{
    symbols_write(&hmm->phones, out);
    put_i32(out, hmm->state_count);
    put_i32(out, hmm->pdf_count);
    for (int32_t phone = 0; phone < hmm->phones.count; phone++)
        put_i32(out, hmm->first_state[phone + 1]);
    for (int32_t i = 0; i < hmm->state_count; i++) {
        put_i32(out, hmm->states[i].pdf);
        put_f64(out, hmm->states[i].loop);
    }
    for (int32_t pdf = 0; pdf < hmm->pdf_count; pdf++)
        put_f64(out, hmm->priors[pdf]);
}

void hmm_read(struct hmm *hmm, struct reader *in)
{
    symbols_read(&hmm->phones, in);
    hmm->state_count = get_count(in);
    hmm->pdf_count = get_count(in);
    hmm->first_state = mem_alloc((size_t)hmm->phones.count + 1, sizeof *hmm->first_state);
    hmm->states = mem_alloc((size_t)hmm->state_count, sizeof *hmm->states);
    hmm->priors = mem_alloc((size_t)hmm->pdf_count, sizeof *hmm->priors);
    for (int32_t phone = 0; phone < hmm->phones.count; phone++)
        hmm->first_state[phone + 1] =
            get_bounded(in, hmm->first_state[phone] + 1, hmm->state_count);
    reader_require(in, hmm->phones.count >= PHONES_BUILT_IN &&
                           hmm->first_state[hmm->phones.count] == hmm->state_count);
    for (int32_t i = 0; i < hmm->state_count; i++) {
        hmm->states[i].pdf = get_bounded(in, i ? hmm->states[i - 1].pdf : 0, hmm->pdf_count - 1);
        hmm->states[i].loop = (float)get_f64(in);
        reader_require(in, hmm->states[i].loop >= 0 && hmm->states[i].loop < 1);
    }
    for (int32_t phone = 0; phone < hmm->phones.count && !in->failed; phone++)
        reader_require(in, hmm->states[hmm->first_state[phone + 1] - 1].loop > 0);
    for (int32_t pdf = 0; pdf < hmm->pdf_count; pdf++) {
        hmm->priors[pdf] = (float)get_f64(in);
        reader_require(in, hmm->priors[pdf] > 0 && hmm->priors[pdf] <= 1);
    }
}
