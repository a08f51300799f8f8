#include <sndfile.h>
#include <unistd.h>

#include "corpus/corpus.h"
#include "schemas/recipe/recipe.h"
#include "tests/support/speech.h"
#include "tests/support/testing.h"

static const char *write_seconds(const char *path, size_t seconds, int channels)
{
    return write_audio(path, arena_new(&test_arena, float, 8000 * seconds * (size_t)channels),
                       8000 * seconds, channels, 8000, SF_FORMAT_WAV | SF_FORMAT_PCM_16);
}

/* A line "id|speaker|channel start+seconds|text or problem|note" for each utterance, or the error.
 */
static const char *items_of(const char *folder, const char *setting)
{
    json_t *recipe = recipe_defaults();
    struct corpus corpus = {0};
    assert_ok(recipe_set(recipe, "lexicon", scratch("%s/dict.txt", folder), "", &test_error));
    assert_ok(recipe_assign(recipe, setting ? setting : "seed=0", &test_error));
    bool failed =
        corpus_read(&(struct corpus_options){scratch("%s", folder), recipe, .needs_text = true},
                    &test_arena, &corpus, &test_error);
    const char *lines = failed ? test_error.message : "";
    for (size_t i = 0; i < corpus.items.count; i++) {
        const struct corpus_item *u = &corpus.items.items[i];
        lines = arena_printf(&test_arena, "%s%s|%s|%d %g+%g|%s|%s\n", lines, u->id, u->speaker,
                             u->source.audio.channel, u->source.audio.start, u->seconds,
                             *u->problem ? u->problem : u->text, u->source.note);
    }
    free(corpus.items.items);
    json_decref(recipe);
    return lines;
}

static void a_folder_is_paired_and_sorted(void **state)
{
    static const char *const sounds[] = {"b/x.y.WAV",   "b/x.y.flac",    "a b/x.y.wav", "top.wav",
                                         "b/._x.y.wav", ".hidden/z.wav", "e\u0301.wav", "w.wav"};
    static const char *const texts[] = {"b/x.y.txt",
                                        "b/x.y.lab",
                                        "a b/x.y.txt",
                                        "lonely.lab",
                                        "README.txt",
                                        "dict.txt",
                                        "b/notes.pdf",
                                        "\u00e9.lab",
                                        "w.wav.txt",
                                        "out/jobs.db",
                                        "out/textgrids/w.TextGrid"};
    for (size_t i = 0; i < COUNT_OF(sounds); i++)
        write_seconds(scratch("folder/%s", sounds[i]), 1, 1);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        write_text(scratch("folder/%s", texts[i]), texts[i]);
    require(symlink("..", scratch("folder/b/loop")) == 0);
    const char *items = items_of("folder", NULL);
    assert_int_equal(count_of(items, "\n"), 6);
    assert_contains(items, "a b/x.y|a b|0 0+1|a b/x.y.txt|\nb/x.y|b|0 0+1|b/x.y.lab|");
    assert_contains(items, "x.y.flac is passed over for");
    assert_contains(items, "lonely.lab has no recording");
    assert_contains(items, "top.wav has no transcript");
    assert_contains(items, "w||0 0+1|w.wav.txt|");
    assert_contains(items, "e\u0301||0 0+1|\u00e9.lab|");
}

#define GRID_HEAD "\"ooTextFile short\"\n\"TextGrid\"\n"

static void each_tier_of_a_textgrid_is_a_speaker(void **state)
{
    write_seconds(scratch("grids/talk.wav"), 9, 2);
    write_text(scratch("grids/talk.TextGrid"), GRID_HEAD
               "0 9 <exists> 5\n"
               "\"IntervalTier\" \"Zoe Z\" 0 9 3  0 2 \"say \"\"a\"\"\"  2 5 \" \"  5 9.2 \"b\"\n"
               "\"TextTier\" \"beats\" 0 9 1  3 \"x\"\n"
               "\"IntervalTier\" \"Notes\" 0 9 1  0 9 \"noisy\"\n"
               "\"IntervalTier\" \"Ann\" 0 9 2  1 4 \"c\"  4 12 \"late\"\n"
               "\"IntervalTier\" \"Ann - words\" 0 9 1  1 4 \"c\"\n");
    const char *items = items_of("grids", NULL);
    assert_int_equal(count_of(items, "\n"), 4);
    assert_contains(items,
                    "talk#1|Zoe Z|0 0+2|say \"a\"|\ntalk#2|Zoe Z|0 5+4|b|\ntalk#3|Ann|0 1+3|c|\n");
    assert_contains(items, "talk.TextGrid, tier 'Ann' at 4.00 s: its times reach 12.00 s");
    assert_contains(items_of("grids", "input.channel=tiers"),
                    "talk#2|Zoe Z|1 5+4|b|\ntalk#3|Ann|2 1+3|c|\n");
    assert_string_equal(items_of("grids", "input.tiers=Notes"), "talk|Notes|0 0+9|noisy|\n");
    assert_contains(items_of("grids", "input.tiers=[Zoe]"), "has no words in a speaker's tier");

    write_text(scratch("grids/talk.TextGrid"),
               GRID_HEAD "100 109 <exists> 1 \"IntervalTier\" \"words\" 100 109 4\n"
                         "101 102 \"a\" 102 102.5 \"sp\" 102.5 103 \"b\" 107 109 \"c\"\n");
    assert_string_equal(items_of("grids", NULL),
                        "talk#1|words|0 0.5+3|a b |\ntalk#2|words|0 6.5+2.5|c |\n");
    write_text(scratch("grids/talk.TextGrid"),
               GRID_HEAD "0 9 <exists> 1 \"IntervalTier\" \"A\" 0 9 1\n0 1 \"a\"\n1 9 \"b\"\n");
    assert_contains(items_of("grids", NULL), "talk.TextGrid:5: the TextGrid is malformed");
    write_text(scratch("grids/talk.TextGrid"), GRID_HEAD
               "0 9 <exists> 1 \"IntervalTier\" \"A\" 0 9 2\n1 1.00001 \"a\"\n2 9 \"b\"\n");
    assert_contains(items_of("grids", NULL), "at 1.00 s: the interval is shorter than one sample");
}

static void a_data_folder_may_be_unsorted_and_costs_each_bad_line_alone(void **state)
{
    write_seconds(scratch("recipe/audio/a b.wav"), 4, 2);
    write_text(scratch("recipe/data/train/wav.scp"),
               "r audio/a b.wav \r\nidle audio/a b.wav\r\ngone gone.wav\r\n");
    write_text(
        scratch("recipe/data/train/segments"),
        "z r 2 -1\r\nover r 3 4.3\r\nfar r 3 5\r\nleft r 0 1 0\r\nbad r 2 1\r\nlost gone 0 1\r\n"
        "mute r 0 1\r\ntwice r 0 1\r\nlatin r 0 1\r\nodd nowhere 0 1\r\n");
    write_text(scratch("recipe/data/train/text"),
               "z\tZ\r\nover O\r\nfar F\r\nleft L\r\nbad B\r\nlost L\r\ndeaf D\r\ntwice A\r\ntwice "
               "B\r\nlatin \xe9\r\nodd O\r\n");
    write_text(scratch("recipe/data/train/utt2spk"), "z a\nover b\n");
    const char *items = items_of("recipe/data/train", NULL);
    assert_contains(items, "z|a|0 2+2|Z|\nover|b|0 3+1|O|\n");
    static const char *const parts[] = {"left|left|1 0+1|L|",
                                        "utt2spk has no line for 'left'",
                                        "segments:3: its times reach 5.00 s",
                                        "segments:5: expected ID RECORDING START END",
                                        "wav.scp:3: cannot open",
                                        "text has no line for 'mute'",
                                        "segments has no line for 'deaf'",
                                        "text:8: 'twice' is also on line 9",
                                        "text:10: not UTF-8",
                                        "wav.scp has no line for 'nowhere'",
                                        "wav.scp:2: 'idle' has no segments"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        assert_contains(items, parts[i]);
    assert_contains(items_of("recipe/data/train", "input.encoding=latin1"), "0+1|é|");
}

static void commands_run_only_when_they_are_allowed(void **state)
{
    const char *mark = scratch("ran");
    const char *wav = write_seconds(scratch("piped/a.wav"), 2, 1);
    write_text(scratch("piped/text"), "a A\nb B\n");
    write_text(
        scratch("piped/wav.scp"),
        arena_printf(&test_arena, "a touch %s; cat %s |\nb false | cat %s |\n", mark, wav, wav));
    assert_contains(items_of("piped", NULL),
                    "wav.scp:1: the recordings are commands, and were not run");
    require(access(mark, F_OK) != 0);
    const char *items = items_of("piped", "input.commands=true");
    assert_contains(items, "a||0 0+2|A|");
    assert_contains(items, "wav.scp:2: the command 'false | cat");
    require(access(mark, F_OK) == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_folder_is_paired_and_sorted),
        cmocka_unit_test(each_tier_of_a_textgrid_is_a_speaker),
        cmocka_unit_test(a_data_folder_may_be_unsorted_and_costs_each_bad_line_alone),
        cmocka_unit_test(commands_run_only_when_they_are_allowed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
