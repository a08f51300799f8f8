#include "tests/support/speech.h"

#include <sndfile.h>

#include "base/random.h"
#include "base/text.h"
#include "tests/support/testing.h"

enum { RATE = 16000, WORDS_MAX = 7 };

static const struct phone {
    char name;
    double hz[2], level;
} PHONES[] = {{'a', {750, 1250}, 1},    {'e', {480, 1900}, 0.9}, {'i', {280, 2500}, 0.7},
              {'o', {450, 850}, 0.9},   {'m', {250, 1100}, 0.4}, {'s', {4800, 6300}, 0.3},
              {'k', {1700, 3200}, 0.3}, {'l', {380, 1450}, 0.5}};

static const char *const WORDS[] = {"ame", "silo", "kamis", "le",   "osk", "mika",
                                    "sel", "iko",  "lasem", "esim", "ko",  "alok"};

typedef VECTOR(float) samples;

const char *write_audio(const char *path, const float *data, size_t frames, int channels, int rate,
                        int format)
{
    SF_INFO info = {.samplerate = rate, .channels = channels, .format = format};
    SNDFILE *file = sf_open(write_text(path, ""), SFM_WRITE, &info);
    require(file);
    require(sf_writef_float(file, data, (sf_count_t)frames) == (sf_count_t)frames);
    sf_close(file);
    return path;
}

static void add_pause(samples *out, double seconds, struct rng *rng)
{
    for (int i = 0; i < (int)(seconds * RATE); i++)
        vector_push(out, (float)(2e-4 * rng_normal(rng)));
}

static void add_phone(samples *out, char name, int speaker, struct rng *rng)
{
    const struct phone *phone = PHONES;
    while (phone->name != name)
        phone++;
    size_t first = out->count;
    add_pause(out, 0.06 + 0.08 * rng_uniform(rng), rng);
    for (int f = 0; f < 2; f++) {
        double angle = 2 * M_PI * phone->hz[f] * (0.97 + 0.03 * speaker) / RATE;
        double gain = 0.012 * phone->level * sin(angle) / (1 + speaker);
        double history[2] = {0, 0};
        for (size_t i = first; i < out->count; i++) {
            double value = gain * rng_normal(rng) + 2 * 0.97 * cos(angle) * history[0] -
                           0.97 * 0.97 * history[1];
            history[1] = history[0];
            history[0] = value;
            out->items[i] += (float)value;
        }
    }
}

static void add_utterance(struct speech *speech, const char *id, int speaker, struct rng *rng)
{
    samples audio = {0};
    struct buffer text = {0};
    char last = 0;
    add_pause(&audio, 0.1 + 0.2 * rng_uniform(rng), rng);
    for (int left = 3 + rng_below(rng, WORDS_MAX - 2); left > 0; left--) {
        const char *word = WORDS[rng_below(rng, COUNT_OF(WORDS))];
        /* Two equal phones have no boundary to find. */
        if (last && (*word == last || rng_uniform(rng) < 0.25))
            add_pause(&audio, 0.1 + 0.2 * rng_uniform(rng), rng);
        double start = (double)audio.count / RATE;
        for (const char *at = word; *at; last = *at++)
            add_phone(&audio, *at, speaker, rng);
        speech->words[speech->word_count++] =
            (struct timed_word){id, word, start, (double)audio.count / RATE};
        buffer_printf(&text, "%s%s", word, left > 1 ? " " : ".\n");
    }
    add_pause(&audio, 0.1 + 0.2 * rng_uniform(rng), rng);
    write_audio(arena_printf(&test_arena, "%s/%s.wav", speech->corpus, id), audio.items,
                audio.count, 1, RATE, SF_FORMAT_WAV | SF_FORMAT_PCM_16);
    write_text(arena_printf(&test_arena, "%s/%s.lab", speech->corpus, id), buffer_text(&text));
    free(audio.items);
    buffer_free(&text);
}

struct speech speech_make(const char *name, int speakers, int utterances_each, uint64_t seed)
{
    struct speech speech = {.corpus = scratch("%s/corpus", name),
                            .lexicon = scratch("%s/lexicon.txt", name),
                            .utterance_count = speakers * utterances_each};
    speech.words = arena_new(&test_arena, struct timed_word, speech.utterance_count * WORDS_MAX);
    struct rng rng = {seed};
    for (int speaker = 0; speaker < speakers; speaker++) {
        for (int i = 0; i < utterances_each; i++)
            add_utterance(&speech, arena_printf(&test_arena, "s%d/u%02d", speaker, i), speaker,
                          &rng);
    }
    struct buffer lexicon = {0};
    for (size_t i = 0; i < COUNT_OF(WORDS); i++) {
        buffer_add_text(&lexicon, WORDS[i]);
        for (const char *at = WORDS[i]; *at; at++)
            buffer_printf(&lexicon, " %c", *at);
        buffer_add_text(&lexicon, "\n");
    }
    write_text(speech.lexicon, buffer_text(&lexicon));
    buffer_free(&lexicon);
    return speech;
}

double speech_boundary_error(const struct speech *speech, const char *ctm_path)
{
    char *text = read_text(ctm_path);
    size_t count = 0;
    double total = 0;
    for (char *line = text_next_line(&text); line; line = text_next_line(&text)) {
        const char *fields[6];
        for (size_t i = 0; i < COUNT_OF(fields); i++)
            require((fields[i] = text_next_field(&line)));
        if (strcmp(fields[4], "<noise>") == 0)
            continue;
        require(count < speech->word_count);
        const struct timed_word *truth = &speech->words[count++];
        assert_string_equal(fields[0], truth->id);
        assert_string_equal(fields[4], truth->word);
        assert_near(strtod(fields[5], NULL), 0.5, 0.5);
        double start = strtod(fields[2], NULL);
        total += fabs(start - truth->start) + fabs(start + strtod(fields[3], NULL) - truth->end);
    }
    assert_int_equal(count, speech->word_count);
    return total / (2 * (double)count);
}
