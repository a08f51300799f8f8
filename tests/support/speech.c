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

enum style { PLAIN, NOISY, SUNG };

static void add_phone(samples *out, char name, int speaker, enum style style, struct rng *rng)
{
    int period = style == SUNG && strchr("aeio", name) ? 70 + rng_below(rng, 50) : 0;
    const struct phone *phone = PHONES;
    while (phone->name != name)
        phone++;
    size_t first = out->count;
    add_pause(out, 0.06 + (period ? 0.94 : 0.08) * rng_uniform(rng), rng);
    for (int f = 0; f < 2; f++) {
        double angle = 2 * M_PI * phone->hz[f] * (0.97 + 0.03 * speaker) / RATE;
        double gain = 0.012 * phone->level * sin(angle) / (1 + speaker);
        double history[2] = {0, 0};
        for (size_t i = first; i < out->count; i++) {
            double source = period ? (i % (size_t)period == 0) * sqrt(period) : rng_normal(rng);
            double value =
                gain * source + 2 * 0.97 * cos(angle) * history[0] - 0.97 * 0.97 * history[1];
            history[1] = history[0];
            history[0] = value;
            out->items[i] += (float)value;
        }
    }
}

/* White noise that flutters. */
static void add_rasp(samples *out, struct rng *rng)
{
    double level = 0.01 + 0.01 * rng_uniform(rng);
    for (int i = 0; i < (int)(0.4 * RATE); i++)
        vector_push(out, (float)(level * (1.2 + sin(i * 0.005)) * rng_normal(rng)));
}

struct take {
    const char *id;
    int speaker;
    enum style style;
    samples audio;
    struct buffer text;
};

/* Without `speech`, the sentence is said but not written down. */
static void add_sentence(struct speech *speech, struct take *take, bool with_rasp, struct rng *rng)
{
    samples *audio = &take->audio;
    char last = 0;
    add_pause(audio, 0.1 + 0.2 * rng_uniform(rng), rng);
    for (int left = 3 + rng_below(rng, WORDS_MAX - 2); left > 0; left--) {
        const char *word = WORDS[rng_below(rng, COUNT_OF(WORDS))];
        /* Two equal phones have no boundary to find. */
        if (last && (*word == last || rng_uniform(rng) < 0.25))
            add_pause(audio, 0.1 + 0.2 * rng_uniform(rng), rng);
        double start = (double)audio->count / RATE;
        if (speech && with_rasp && left == 2) {
            add_rasp(audio, rng);
            speech->rasps[speech->rasp_count++] =
                (struct timed_word){take->id, "<noise>", start, (double)audio->count / RATE};
            start = (double)audio->count / RATE;
        }
        for (const char *at = word; *at; last = *at++)
            add_phone(audio, (char)(speech ? *at : PHONES[rng_below(rng, COUNT_OF(PHONES))].name),
                      take->speaker, take->style, rng);
        if (!speech)
            continue;
        speech->words[speech->word_count++] =
            (struct timed_word){take->id, word, start, (double)audio->count / RATE};
        buffer_printf(&take->text, "%s%s", word, left > 1 ? " " : ".\n");
    }
    add_pause(audio, 0.1 + 0.2 * rng_uniform(rng), rng);
}

static void save_take(const char *folder, struct take *take)
{
    write_audio(arena_printf(&test_arena, "%s/%s.wav", folder, take->id), take->audio.items,
                take->audio.count, 1, RATE, SF_FORMAT_WAV | SF_FORMAT_PCM_16);
    if (take->text.size > 0)
        write_text(arena_printf(&test_arena, "%s/%s.lab", folder, take->id),
                   buffer_text(&take->text));
    free(take->audio.items);
    buffer_free(&take->text);
}

static struct speech begin_speech(const char *name, int sentences)
{
    struct speech speech = {.corpus = scratch("%s/corpus", name),
                            .lexicon = scratch("%s/lexicon.txt", name),
                            .utterance_count = sentences};
    speech.words = arena_new(&test_arena, struct timed_word, (sentences * WORDS_MAX));
    speech.rasps = arena_new(&test_arena, struct timed_word, sentences);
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

static struct speech make_corpus(const char *name, int speakers, int each, enum style style,
                                 uint64_t seed)
{
    struct speech speech = begin_speech(name, speakers * each);
    struct rng rng = {seed};
    for (int i = 0; i < speakers * each; i++) {
        struct take take = {.id = arena_printf(&test_arena, "s%d/u%02d", i / each, i % each),
                            .speaker = i / each,
                            .style = style};
        add_sentence(&speech, &take, style == NOISY && i % 2 == 0, &rng);
        save_take(speech.corpus, &take);
    }
    return speech;
}

struct speech speech_make(const char *name, int speakers, int utterances_each, uint64_t seed)
{
    return make_corpus(name, speakers, utterances_each, PLAIN, seed);
}

struct speech speech_make_noisy(const char *name, int speakers, int utterances_each, uint64_t seed)
{
    return make_corpus(name, speakers, utterances_each, NOISY, seed);
}

struct speech speech_make_sung(const char *name, int speakers, int utterances_each, uint64_t seed)
{
    return make_corpus(name, speakers, utterances_each, SUNG, seed);
}

const char *speech_make_rasps(const char *name, int count)
{
    struct rng rng = {99};
    for (int i = 0; i < count; i++) {
        struct take take = {.id = arena_printf(&test_arena, "rasp%d", i)};
        add_rasp(&take.audio, &rng);
        save_take(scratch("%s", name), &take);
    }
    return scratch("%s", name);
}

struct speech speech_make_long(const char *name, int sentences, int untranscribed, uint64_t seed)
{
    struct speech speech = begin_speech(name, sentences);
    struct take take = {.id = "long"};
    struct rng rng = {seed};
    for (int i = 0; i <= sentences; i++) {
        for (int left = i == 0 || i == sentences / 2 || i == sentences ? untranscribed : 0;
             left > 0; left--)
            add_sentence(NULL, &take, false, &rng);
        if (i < sentences)
            add_sentence(&speech, &take, false, &rng);
    }
    save_take(speech.corpus, &take);
    speech.utterance_count = 1;
    return speech;
}

const char *speech_make_lm(const char *name)
{
    const char *text = arena_printf(
        &test_arena, "\\data\\\nngram 1=%zu\n\\1-grams:\n-99 <s>\n-1.1 </s>\n-3 unlisted\n",
        COUNT_OF(WORDS) + 3);
    for (size_t i = 0; i < COUNT_OF(WORDS); i++)
        text = arena_printf(&test_arena, "%s-1.1 %s\n", text, WORDS[i]);
    return write_text(scratch("%s", name), arena_printf(&test_arena, "%s\\end\\\n", text));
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
