#include "graph/fit.h"

#include "compute/cpu/vector.h"
#include "lexicon/l_arcs.h"

#include <math.h>

#include <string.h>

/* Right transcripts stay below these two mismatches under any model that is of use, and wrong ones
 * above. Both rise by MISMATCH_SPREAD / diphones, for a short transcript's decoys are near it. */
#define DOUBTFUL_MISMATCH 0.45
#define CHANCE_MISMATCH 0.6
#define MISMATCH_SPREAD 1.0
/* Costs for each frame of speech. Under a model that is sure of each frame, a wrong transcript
 * costs more than the second. Under one that is not, it needs a higher mismatch to be failed. */
#define EVIDENT_COST 1.5
#define CLEAR_COST 4.5
#define UNCLEAR_MARGIN 0.17
/* A right transcript that is not trained on can still be aligned in the end, and a wrong one that
 * is can no longer be told. So these take the place of the last two in screening. */
#define SUSPECT_COST 3.0
#define SUSPECT_MARGIN 0.025
/* The same two for a corpus's summed costs, which vary less than one utterance's. */
#define CORPUS_MISMATCH 0.57
#define CORPUS_SPREAD 0.8
#define HEARD_SHARE_MIN 0.1
/* Gains for each frame, of a loop of phones over silence and noise. A noise that the model has
 * learnt gains nothing, a new one about 3, and speech 5 to 10; a network widens the last two. The
 * loop's own cost counts against speech, since the phones of a cough do not last. */
#define SEGMENT_GAIN_MIN 3.0
#define SPEECH_GAIN 2.2
#define SPEECH_GAIN_WITH_NETWORK 5.0
#define LOOP_COST_WEIGHT 3.0
/* A noise model that was trained on words missing from transcripts fits them nearly as well as
 * their phones do. A GMM's unknown phone stays broad, and the loop gains 9 to 15 over it in speech
 * and under 6 in most noises. */
#define BROAD_GAIN 8.0
/* A word's worth of frames, and more than one phone of speech lasts. */
enum { WORD_FRAMES = 20, ONE_SOUND_FRAMES = 60 };
#define ONE_SOUND_SHARE 0.7

enum { PHONE_FRAMES_MIN = 3, DECOYS = 4, DIPHONES_MIN = 8 };

struct costs {
    float *values; /* [frames][phones] */
    int32_t frames, phones;
    int32_t phone_frames; /* the fewest that a phone lasts */
};

static int32_t start_of(const struct alignment *alignment, int32_t segment)
{
    return segment > 0 ? alignment->segments[segment - 1].path_end : 0;
}

static int32_t length_of(const struct alignment *alignment, int32_t segment)
{
    return alignment->segments[segment].path_end - start_of(alignment, segment);
}

int32_t alignment_speech_frames(const struct alignment *alignment, const struct hmm *hmm)
{
    int32_t frames = 0;
    for (int32_t i = 0; i < alignment->segment_count; i++)
        frames += hmm_is_speech(hmm, alignment->segments[i].label) ? length_of(alignment, i) : 0;
    return frames;
}

static bool is_pause_or_noise(const struct hmm *hmm, const struct segment *segment)
{
    return segment->token < 0 && !hmm_is_speech(hmm, segment->label);
}

bool fit_is_evident(const struct alignment *alignment, const struct hmm *hmm)
{
    double cost = 0;
    for (int32_t i = 0; i < alignment->segment_count; i++) {
        const struct segment *segment = &alignment->segments[i];
        if (is_pause_or_noise(hmm, segment) && -segment->log_posterior >= SEGMENT_GAIN_MIN)
            return false;
        if (segment->token < 0 || hmm_is_speech(hmm, segment->label))
            cost -= (double)segment->log_posterior * length_of(alignment, i);
    }
    return cost <= EVIDENT_COST * alignment_speech_frames(alignment, hmm);
}

static struct costs costs_of(const struct hmm *hmm, const float *posteriors, int32_t first,
                             int32_t frames, struct arena *arena)
{
    size_t phones = (size_t)hmm->phones.count;
    size_t count = (size_t)frames * phones;
    float *values = arena_copy(arena, posteriors + (size_t)first * phones, count, sizeof *values);
    vector_log(values, POSTERIOR_MIN, count);
    for (size_t i = 0; i < count; i++)
        values[i] = -values[i];
    return (struct costs){values, frames, hmm->phones.count, CLAMP(frames, 1, PHONE_FRAMES_MIN)};
}

static float least(const float *values, int32_t first, int32_t end)
{
    float lowest = INFINITY;
    for (int32_t i = first; i < end; i++)
        lowest = MIN(lowest, values[i]);
    return lowest;
}

/* Viterbi over a loop of all phones. Row k holds each phone's cost after k + 1 frames in it, or for
 * the last row more. */
VECTORISED static double free_loop_cost(const struct costs *c, struct arena *arena)
{
    size_t phones = (size_t)c->phones;
    size_t last = (size_t)c->phone_frames - 1;
    float *rows = arena_new(arena, float, (last + 1) * phones);
    for (size_t i = 0; i < (last + 1) * phones; i++)
        rows[i] = INFINITY;
    float entry = 0;
    for (size_t t = 0; t < (size_t)c->frames; t++) {
        const float *costs = c->values + t * phones;
        for (size_t at = last * phones; at > 0; at -= phones) {
            for (size_t p = 0; p < phones; p++)
                rows[at + p] = MIN(rows[at + p], rows[at - phones + p]) + costs[p];
        }
        for (size_t p = 0; p < phones; p++)
            rows[p] = MIN(rows[p], entry) + costs[p];
        entry = least(rows + last * phones, 0, c->phones);
    }
    return entry;
}

/* Viterbi over one string of phones. Row k holds each phone's cost after k frames in it or more, so
 * row 0 has the ways in, and the others add the same costs, which are gathered once. */
VECTORISED static double string_cost(const struct costs *c, const int32_t *phones, int32_t count,
                                     struct arena *arena)
{
    size_t width = (size_t)count;
    size_t last = (size_t)c->phone_frames * width;
    float *gathered = arena_new(arena, float, width);
    float *rows = arena_new(arena, float, last + width);
    for (size_t i = 1; i < last + width; i++)
        rows[i] = INFINITY;
    for (size_t t = 0; t < (size_t)c->frames; t++) {
        const float *costs = c->values + t * (size_t)c->phones;
#pragma omp simd
        for (size_t i = 0; i < width; i++)
            gathered[i] = costs[phones[i]];
        for (float *row = rows + last; row > rows; row -= width) {
            const float *earlier = row - width;
#pragma omp simd
            for (size_t i = 0; i < width; i++)
                row[i] = MIN(row[i], earlier[i]) + gathered[i];
        }
        rows[0] = INFINITY;
        memcpy(rows + 1, rows + last, (width - 1) * sizeof *rows);
    }
    return rows[last + width - 1];
}

/* Each decoy keeps the gaps where they are, and turns the speech phones round or about. */
static double mean_decoy_cost(const struct costs *c, const struct hmm *hmm, const int32_t *phones,
                              int32_t count, struct arena *arena)
{
    int32_t *places = arena_new(arena, int32_t, count);
    int32_t spoken = 0;
    for (int32_t i = 0; i < count; i++) {
        if (phones[i] >= hmm->first_speech_phone)
            places[spoken++] = i;
    }
    int32_t *decoy = arena_copy(arena, phones, (size_t)count, sizeof *phones);
    const int32_t turns[DECOYS] = {0, spoken / 2, (spoken + 2) / 3, spoken - (spoken + 2) / 3};
    double sum = 0;
    for (int32_t d = 0; d < DECOYS; d++) {
        for (int32_t i = 0; i < spoken; i++) {
            int32_t from = (i + turns[d]) % spoken;
            decoy[places[i]] = phones[places[d < DECOYS / 2 ? spoken - 1 - from : from]];
        }
        sum += string_cost(c, decoy, count, arena);
    }
    return sum / DECOYS;
}

static int32_t count_diphones(const struct hmm *hmm, const int32_t *phones, int32_t count,
                              struct arena *arena)
{
    int32_t *spoken = arena_new(arena, int32_t, count);
    int32_t different = 0;
    for (int32_t i = 0, last = -1; i < count; i++) {
        if (phones[i] < hmm->first_speech_phone)
            continue;
        spoken[++last] = phones[i];
        bool is_new = last > 0;
        for (int32_t j = 1; j < last && is_new; j++)
            is_new = spoken[j - 1] != spoken[last - 1] || spoken[j] != spoken[last];
        different += is_new;
    }
    return different;
}

static int32_t count_heard(const struct alignment *alignment, const struct hmm *hmm,
                           const struct costs *c)
{
    int32_t heard = 0;
    for (int32_t i = 0, t = 0; i < alignment->segment_count; i++) {
        for (; t < alignment->segments[i].path_end; t++) {
            const float *costs = c->values + (size_t)t * (size_t)c->phones;
            heard +=
                hmm_is_speech(hmm, alignment->segments[i].label) &&
                least(costs, hmm->first_speech_phone, c->phones) < least(costs, 0, PHONE_UNKNOWN);
        }
    }
    return heard;
}

/* From here on PHONE_UNKNOWN stands for whatever is said. Returns its cost over all frames. */
static double open_unknown_phone(const struct costs *c)
{
    double sum = 0;
    for (size_t t = 0; t < (size_t)c->frames; t++) {
        float *costs = c->values + t * (size_t)c->phones;
        costs[PHONE_UNKNOWN] = least(costs, 0, c->phones);
        sum += costs[PHONE_UNKNOWN];
    }
    return sum;
}

static double ratio(double cost, double decoy_cost)
{
    return cost / MAX(decoy_cost, 1);
}

static bool needs_no_decoys(const struct fit *fit)
{
    return fit->speech_frames == 0 || fit->transcript_cost <= EVIDENT_COST * fit->speech_frames;
}

static struct fit measure(const struct alignment *alignment, const struct hmm *hmm,
                          const float *posteriors, bool is_for_verdict)
{
    SCOPED(arena_free) struct arena scratch = {0};
    struct costs c = costs_of(hmm, posteriors, 0, alignment->frames, &scratch);
    int32_t count = alignment->segment_count;
    int32_t *phones = arena_new(&scratch, int32_t, count);
    for (int32_t i = 0; i < count; i++) {
        const struct segment *segment = &alignment->segments[i];
        bool fits_anything = segment->token >= 0 && !hmm_is_speech(hmm, segment->label);
        phones[i] = fits_anything ? PHONE_UNKNOWN : label_phone(segment->label);
        c.phone_frames = MIN(c.phone_frames, length_of(alignment, i));
    }
    struct fit fit = {.speech_frames = alignment_speech_frames(alignment, hmm),
                      .heard_frames = count_heard(alignment, hmm, &c),
                      .diphones = count_diphones(hmm, phones, count, &scratch)};
    double loop = free_loop_cost(&c, &scratch);
    double open = open_unknown_phone(&c);
    fit.transcript_cost = MAX(string_cost(&c, phones, count, &scratch) - loop, 0);
    if (is_for_verdict && needs_no_decoys(&fit))
        return fit;
    fit.decoy_cost = MAX(mean_decoy_cost(&c, hmm, phones, count, &scratch) - loop, 0);
    if (ratio(fit.transcript_cost, fit.decoy_cost) >= DOUBTFUL_MISMATCH) {
        for (int32_t i = 0; i < count; i++)
            phones[i] = phones[i] < hmm->first_speech_phone ? PHONE_UNKNOWN : phones[i];
        fit.open_mismatch = ratio(string_cost(&c, phones, count, &scratch) - open,
                                  mean_decoy_cost(&c, hmm, phones, count, &scratch) - open);
    }
    return fit;
}

struct fit fit_measure(const struct alignment *alignment, const struct hmm *hmm,
                       const float *posteriors)
{
    return measure(alignment, hmm, posteriors, false);
}

struct fit fit_measure_for_verdict(const struct alignment *alignment, const struct hmm *hmm,
                                   const float *posteriors)
{
    return measure(alignment, hmm, posteriors, true);
}

static double spread(const struct fit *fit)
{
    return MISMATCH_SPREAD / MAX(fit->diphones, 1);
}

static double mismatch(const struct fit *fit)
{
    return MIN(ratio(fit->transcript_cost, fit->decoy_cost), fit->open_mismatch);
}

static bool is_at_chance(const struct fit *fit, double margin)
{
    return fit->diphones >= DIPHONES_MIN && mismatch(fit) >= CHANCE_MISMATCH + spread(fit) + margin;
}

double fit_chance_cost(const struct fit *fit)
{
    return MIN(CORPUS_MISMATCH + CORPUS_SPREAD / MAX(fit->diphones, 1), 1) * fit->decoy_cost;
}

enum verdict fit_verdict(const struct fit *fit)
{
    if (needs_no_decoys(fit))
        return VERDICT_FITS;
    bool is_clear = fit->transcript_cost >= CLEAR_COST * fit->speech_frames;
    if (is_clear && fit->heard_frames < HEARD_SHARE_MIN * fit->speech_frames)
        return VERDICT_NO_SPEECH;
    if (is_at_chance(fit, is_clear ? 0 : UNCLEAR_MARGIN))
        return VERDICT_OTHER_WORDS;
    return is_clear || mismatch(fit) >= DOUBTFUL_MISMATCH + spread(fit) ? VERDICT_DOUBTFUL
                                                                        : VERDICT_FITS;
}

bool fit_is_suspect(const struct fit *fit)
{
    return fit_verdict(fit) == VERDICT_NO_SPEECH ||
           (fit->transcript_cost >= SUSPECT_COST * fit->speech_frames &&
            is_at_chance(fit, SUSPECT_MARGIN));
}

/* How much better a loop of all phones fits a segment, summed over its frames. */
struct speech_gain {
    double over_noises, over_broad; /* either with silence */
    double loop_cost;
};

static struct speech_gain speech_gain(const struct alignment *alignment, const struct hmm *hmm,
                                      const float *posteriors, int32_t segment)
{
    struct arena scratch = {0};
    struct costs c = costs_of(hmm, posteriors, start_of(alignment, segment),
                              length_of(alignment, segment), &scratch);
    double loop_cost = free_loop_cost(&c, &scratch);
    struct speech_gain gain = {-loop_cost, -loop_cost, loop_cost};
    for (size_t t = 0; t < (size_t)c.frames; t++) {
        const float *costs = c.values + t * (size_t)c.phones;
        gain.over_noises += MIN(least(costs, 0, PHONE_UNKNOWN),
                                least(costs, PHONE_UNKNOWN + 1, hmm->first_speech_phone));
        gain.over_broad += MIN(costs[PHONE_SILENCE], costs[PHONE_UNKNOWN]);
    }
    arena_free(&scratch);
    return gain;
}

/* Whether a segment is one long sound, as a laugh or a cry is, and not a run of words. */
static bool is_one_sound(const struct alignment *alignment, const struct hmm *hmm,
                         const float *posteriors, int32_t segment)
{
    int32_t frames = length_of(alignment, segment);
    size_t phones = (size_t)hmm->phones.count;
    bool found = false;
    for (size_t phone = 0; phone < phones && frames >= ONE_SOUND_FRAMES; phone++) {
        double sum = 0;
        for (int32_t t = 0; t < frames; t++)
            sum += posteriors[(size_t)(start_of(alignment, segment) + t) * phones + phone];
        found |= sum >= ONE_SOUND_SHARE * frames;
    }
    return found;
}

/* The segments from `first` up to `end` lie between two words. Those that fit their own symbol
 * badly are judged together, since a search cuts speech into several. */
static void mark_gap(struct alignment *alignment, const struct hmm *hmm, const float *posteriors,
                     int32_t first, int32_t end, bool has_network)
{
    VECTOR(int32_t) unexplained = {0};
    double evidence = 0;
    int32_t frames = 0;
    bool has_long_sound = false;
    bool has_word = false;
    for (int32_t i = first; i < end; i++) {
        if (-alignment->segments[i].log_posterior < SEGMENT_GAIN_MIN)
            continue;
        struct speech_gain gain = speech_gain(alignment, hmm, posteriors, i);
        int32_t length = length_of(alignment, i);
        bool is_word =
            !has_network && length >= WORD_FRAMES && gain.over_broad >= BROAD_GAIN * length;
        if (!is_word && gain.over_noises < SEGMENT_GAIN_MIN * length)
            continue;
        has_word |= is_word;
        has_long_sound |= is_one_sound(alignment, hmm, posteriors, i);
        vector_push(&unexplained, i);
        evidence += gain.over_noises - LOOP_COST_WEIGHT * gain.loop_cost;
        frames += length;
    }
    double needed = MAX((has_network ? SPEECH_GAIN_WITH_NETWORK : SPEECH_GAIN) * frames,
                        frames < WORD_FRAMES ? SPEECH_GAIN_WITH_NETWORK * WORD_FRAMES : 0);
    bool is_speech = !has_long_sound && (has_word || evidence >= needed);
    for (size_t i = 0; is_speech && i < unexplained.count; i++) {
        int32_t at = unexplained.items[i];
        ((struct segment *)alignment->segments)[at].label = phone_label(PHONE_UNKNOWN, PLACE_GAP);
        for (int32_t t = start_of(alignment, at); t < alignment->segments[at].path_end; t++)
            ((int32_t *)alignment->pdfs)[t] = NO_PDF;
    }
    free(unexplained.items);
}

void fit_mark_untranscribed(struct alignment *alignment, const struct hmm *hmm,
                            const float *posteriors, bool has_network)
{
    for (int32_t first = 0, end = 0; first < alignment->segment_count;
         first = MAX(end, first + 1)) {
        end = first;
        while (end < alignment->segment_count && is_pause_or_noise(hmm, &alignment->segments[end]))
            end++;
        if (end > first)
            mark_gap(alignment, hmm, posteriors, first, end, has_network);
    }
}
