/* Transcripts without spaces, end to end. */
#include "base/text.h"
#include "tests/support/program.h"
#include "tests/support/testing.h"

enum { WORDS_MAX = 16 };

static const char *const SIGNS[WORDS_MAX] = {"子", "丑", "寅", "卯", "辰", "巳", "午", "未",
                                             "申", "酉", "戌", "亥", "甲", "乙", "丙", "丁"};
static const char *words[WORDS_MAX];
static const char *model;

static const char *sign_of(const char *word)
{
    size_t i = 0;
    while (strcmp(words[i], word) != 0)
        i++;
    return SIGNS[i];
}

/* Gives each word a sign. Every two signs are also one word with another sound, so the split with
 * the fewest words is wrong throughout. */
static const char *respell_lexicon(const struct speech *speech)
{
    SCOPED(buffer_free) struct buffer entries = {0};
    char *text = read_text(speech->lexicon);
    size_t count = 0;
    for (char *line = NULL; (line = text_next_line(&text)); count++) {
        words[count] = text_next_field(&line);
        buffer_printf(&entries, "%s %s\n", SIGNS[count], line);
    }
    for (size_t i = 0; i < count * count; i++)
        buffer_printf(&entries, "%s%s s a s a s a s\n", SIGNS[i / count], SIGNS[i % count]);
    return write_text(scratch("signs.txt"), entries.data);
}

static void respell_corpus(struct speech *speech)
{
    speech->lexicon = respell_lexicon(speech);
    const char *text = "";
    for (size_t i = 0; i < speech->word_count; i++) {
        struct timed_word *word = &speech->words[i];
        word->word = sign_of(word->word);
        text = arena_printf(&test_arena, "%s%s", text, word->word);
        if (i + 1 < speech->word_count && strcmp(word->id, word[1].id) == 0)
            continue;
        write_text(arena_printf(&test_arena, "%s/%s.lab", speech->corpus, word->id), text);
        text = "";
    }
}

static int train_once(void **state)
{
    struct speech speech = speech_make("spaced", 2, 12, 1);
    drover_exits(0, "run", small_recipe(&speech), "--out", scratch("trained"), "--set",
                 "final_model=gmm");
    model = scratch("trained/model.drover");
    return 0;
}

static void expect_true_words(struct speech speech, const char *out)
{
    respell_corpus(&speech);
    drover_exits(0, "align", speech.corpus, speech.lexicon, out, "--model", model, "--set",
                 "export.kaldi=text");
    assert_near(speech_boundary_error(&speech, output_file(out, "words.ctm")), 0, 0.02);
    assert_int_equal(count_of(read_text(output_file(out, "flags.tsv")), "\n"), 1);
    assert_int_equal(count_of(read_text(output_file(out, "kaldi/text")), " "), speech.word_count);
}

static void the_audio_chooses_among_splits(void **state)
{
    struct speech speech = speech_make("short", 1, 4, 2);
    expect_true_words(speech, scratch("short/out"));
}

static void a_long_recording_is_cut_between_alternatives(void **state)
{
    struct speech speech = speech_make_long("long", 30, 0, 3);
    expect_true_words(speech, scratch("long/out"));
    assert_contains(read_text(scratch("long/out/words.tsv")),
                    arena_printf(&test_arena, "\t%zu\t%s\t", speech.word_count,
                                 speech.words[speech.word_count - 1].word));
}

static void the_summary_shortens_a_word_at_a_whole_character(void **state)
{
    struct speech speech = speech_make("thai", 1, 2, 4);
    const char *path = output_file(speech.corpus, "s0/u00.lab");
    write_text(path, arena_printf(&test_arena, "%s %s", read_text(path), "ผ้าผ้าผ้าผ้าผ้าผ้าวผ้าผ้าผ้า"));
    struct outcome run = program_run(
        ARGUMENTS("align", speech.corpus, speech.lexicon, scratch("thai/out"), "--model", model));
    assert_contains(run.output, "ผ้าว");
    require(text_is_valid(run.output) && !strstr(run.output, "วผ"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_audio_chooses_among_splits),
        cmocka_unit_test(a_long_recording_is_cut_between_alternatives),
        cmocka_unit_test(the_summary_shortens_a_word_at_a_whole_character)};
    return cmocka_run_group_tests(tests, train_once, NULL);
}
