/* Floors on accuracy with real speech: the demo's telephone prompts, which `make test` puts in the
 * build folder. The model trains on sentences, and is tested on single words that it has not heard.
 */
#include "base/text.h"
#include "tests/support/program.h"
#include "tests/support/testing.h"

#include <glob.h>
#include <sndfile.h>
#include <stdlib.h>
#include <unistd.h>

enum { RATE = 8000, BLOCK = RATE / 100, WORD_SAMPLES_MAX = 3 * RATE, WORDS_JOINED = 5 };

static const char *lexicon, *trained;
static struct speech joined;

/* Appends a recording less what is 25 dB below its peak at either end, so that the word's edges are
 * those of the samples. */
static size_t append_trimmed(const char *path, float *out)
{
    SF_INFO info = {0};
    SNDFILE *file = sf_open(path, SFM_READ, &info);
    require(file && info.samplerate == RATE && info.channels == 1);
    size_t end = (size_t)sf_read_float(file, out, WORD_SAMPLES_MAX) / BLOCK;
    sf_close(file);
    float energies[WORD_SAMPLES_MAX / BLOCK] = {0};
    float peak = 0;
    for (size_t i = 0; i < end * BLOCK; i++) {
        energies[i / BLOCK] += out[i] * out[i];
        peak = MAX(peak, energies[i / BLOCK]);
    }
    size_t first = 0;
    while (first < end && energies[first] < peak / 316)
        first++;
    while (end > first && energies[end - 1] < peak / 316)
        end--;
    memmove(out, out + first * BLOCK, (end - first) * BLOCK * sizeof *out);
    return (end - first) * BLOCK;
}

/* Makes recordings of several numbers, days and months each, with no pauses between them. */
static void join_words(const char *corpus)
{
    glob_t found;
    require(glob(output_file(corpus, "digits_{[0-9],[0-9][0-9],day-*,mon-*}.wav"), GLOB_BRACE, NULL,
                 &found) == 0);
    joined.words = arena_new(&test_arena, struct timed_word, found.gl_pathc);
    float *samples = arena_new(&test_arena, float, (WORDS_JOINED * WORD_SAMPLES_MAX));
    size_t recordings = found.gl_pathc / WORDS_JOINED;
    for (size_t r = 0; r < recordings; r++) {
        const char *id = arena_printf(&test_arena, "u%02zu", r);
        const char *text = "";
        size_t count = 0;
        for (size_t w = 0; w < WORDS_JOINED; w++) {
            const char *path = found.gl_pathv[w * recordings + r];
            char *label =
                read_text(arena_printf(&test_arena, "%.*slab", (int)strlen(path) - 3, path));
            const char *word = text_next_line(&label);
            double start = (double)count / RATE;
            count += append_trimmed(path, samples + count);
            joined.words[joined.word_count++] =
                (struct timed_word){id, word, start, (double)count / RATE};
            text = arena_printf(&test_arena, "%s %s", text, word);
        }
        write_audio(scratch("joined/%s.wav", id), samples, count, 1, RATE,
                    SF_FORMAT_WAV | SF_FORMAT_PCM_16);
        write_text(scratch("joined/%s.lab", id), text);
    }
    globfree(&found);
}

static const char *write_flat_lm(void)
{
    const char *text =
        arena_printf(&test_arena, "\\data\\\nngram 1=%zu\n\\1-grams:\n-99 <s>\n-1 </s>\n",
                     joined.word_count + 2);
    for (size_t i = 0; i < joined.word_count; i++)
        text = arena_printf(&test_arena, "%s-1.7 %s\n", text, joined.words[i].word);
    return write_text(scratch("flat.arpa"), arena_printf(&test_arena, "%s\\end\\\n", text));
}

static void train_once(void)
{
    const char *program = getenv("DROVER");
    require(program && strrchr(program, '/'));
    const char *demo =
        arena_printf(&test_arena, "%.*s/demo", (int)(strrchr(program, '/') - program), program);
    if (access(demo, R_OK) != 0) {
        print_message("Skipped: the demo's recordings are not beside the program.\n");
        skip();
    }
    if (trained)
        return;
    const char *corpus = output_file(demo, "corpus/allison");
    lexicon = output_file(demo, "lexicon.dict");
    join_words(corpus);
    setenv("CORPUS", corpus, 1);
    require(script_run("mkdir \"$1/sentences\" && cp \"$CORPUS\"/vm-* \"$1/sentences\"").status ==
            0);
    trained = scratch("trained");
    drover_exits(0, "align", scratch("sentences"), lexicon, trained, "--gpu", "no", "--set",
                 "nnet.epochs=3", "--set",
                 arena_printf(&test_arena, "test.corpus=%s", scratch("joined")), "--lm",
                 write_flat_lm());
}

static void words_that_were_joined_are_found_where_they_meet(void **state)
{
    train_once();
    const char *out = scratch("aligned");
    drover_exits(0, "align", scratch("joined"), lexicon, out, "--gpu", "no", "--model",
                 output_file(trained, "model.drover"));
    double error = speech_boundary_error(&joined, output_file(out, "words.ctm"));
    print_message("Mean word error: %.1f ms\n", 1000 * error);
    assert_near(error, 0, 0.015);
}

static void they_are_recognised(void **state)
{
    train_once();
    double rate = strtod(query_text(trained, "SELECT value FROM metrics WHERE name = 'wer'"), NULL);
    print_message("Word error rate: %.1f%%\n", rate);
    assert_int_equal(query_number(trained, "SELECT count(*) FROM metrics WHERE name = 'wer'"), 1);
    assert_near(rate, 0, 18);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(words_that_were_joined_are_found_where_they_meet),
        cmocka_unit_test(they_are_recognised)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
