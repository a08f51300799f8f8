#include "gmm/built_in.h"

#include <math.h>

#define FRAME_SECONDS 0.01
#define WIDE_BAND_HZ_MIN 5500

/* Of the Berlin Database of Emotional Speech (Burkhardt and others, Interspeech 2005; CC0). */
static const struct built_in_state TABLE[BUILT_IN_RATES][SOUND_COUNT][BUILT_IN_STATES] = {
#include "gmm/built_in_sounds.inc"
};

static void fill_row(float *row, const struct built_in_state *state, int32_t cepstra,
                     double frame_seconds)
{
    for (int32_t order = 0; order < BUILT_IN_ORDERS; order++) {
        /* A delta is a slope for each frame, so it follows the frames' length. */
        double unit = pow(frame_seconds / FRAME_SECONDS, order) / BUILT_IN_UNITS[order];
        float *means = row + 1 + order * cepstra;
        float *variances = means + BUILT_IN_ORDERS * cepstra;
        for (int32_t c = 0; c < MIN(cepstra, BUILT_IN_CEPSTRA); c++) {
            means[c] = (float)(state->means[order][c] * unit);
            variances[c] = (float)pow(state->deviations[order][c] * unit, 2);
        }
    }
}

/* Every language has vowels and consonants, so names without both are codes, such as "p17". */
static bool names_tell_sounds(const struct hmm *hmm, enum phone_notation notation)
{
    bool has_vowel = false;
    bool has_consonant = false;
    for (int32_t phone = hmm->first_speech_phone; phone < hmm->phones.count; phone++) {
        enum phone_class phone_class = phone_class_guess(hmm->phones.names[phone], notation);
        has_vowel |= phone_class == PHONE_CLASS_VOWEL;
        has_consonant |= phone_class > PHONE_CLASS_VOWEL;
    }
    return has_vowel && has_consonant;
}

float *built_in_expect(const struct hmm *hmm, int32_t cepstra, double top_hz, double frame_seconds)
{
    size_t width = gmm_width(BUILT_IN_ORDERS * cepstra);
    float *rows = mem_alloc((size_t)hmm->pdf_count * width, sizeof *rows);
    enum phone_notation notation = hmm_notation(hmm);
    bool reads_names = names_tell_sounds(hmm, notation);
    for (int32_t phone = 0; phone < hmm->phones.count; phone++) {
        struct phone_sounds sounds = {BUILT_IN_PAUSE, BUILT_IN_PAUSE, false};
        if (phone >= hmm->first_speech_phone && reads_names)
            sounds = phone_sounds_guess(hmm->phones.names[phone], notation);
        for (int32_t s = 0; s < BUILT_IN_STATES && (sounds.first || phone == PHONE_SILENCE); s++)
            fill_row(rows + (size_t)(hmm->first_pdf[phone] + s) * width,
                     &TABLE[top_hz >= WIDE_BAND_HZ_MIN][built_in_sound(sounds, s)][s], cepstra,
                     frame_seconds);
    }
    return rows;
}
