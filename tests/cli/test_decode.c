/* Recognition, end to end. */
#include "base/json.h"
#include "tests/support/program.h"
#include "tests/support/testing.h"

#include <sndfile.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

static struct speech speech, unseen;
static const char *recipe, *trained, *model, *lm, *training_output;

static int train_once(void **state)
{
    speech = speech_make_noisy("main", 3, 12, 1);
    unseen = speech_make_noisy("unseen", 2, 8, 2);
    lm = speech_make_lm("words.arpa");
    recipe = small_recipe(&speech);
    write_text(recipe,
               arena_printf(&test_arena, "%stest: {corpus: ../unseen/corpus, lm: ../words.arpa}\n",
                            read_text(recipe)));
    trained = scratch("trained");
    model = output_file(trained, "model.drover");
    training_output = drover_exits(0, "run", recipe, "--out", trained);
    return 0;
}

#define DECODE(speech, out, ...)                                                                   \
    "decode", (speech).corpus, (speech).lexicon, out, "--model", model, "--lm", lm, __VA_ARGS__

static double figure(const char *out, const char *name)
{
    json_t *report = json_load_file(output_file(out, "decode/wer.json"), 0, NULL);
    require(json_is_number(json_object_get(report, name)));
    double value = json_get_real(report, name);
    json_decref(report);
    return value;
}

static void a_recipe_decodes_its_test_set(void **state)
{
    assert_near(figure(trained, "wer"), 0, 3);
    assert_near(figure(trained, "words"), (double)unseen.word_count, 0);
    assert_contains(training_output, "Aligned 36 of 36");
    assert_contains(training_output, "Word error rate: ");
    assert_contains(training_output, "the lexicon lacks: 1 (first: unlisted)");
    assert_contains(
        read_text(output_file(trained, "decode/hyp.txt")),
        arena_printf(&test_arena, "s0/u00 %s %s", unseen.words[0].word, unseen.words[1].word));
    assert_null(strchr(read_text(output_file(trained, "decode/words.ctm")), '<'));
}

static void a_saved_model_decodes_alike_and_shows_its_gaps(void **state)
{
    const char *out = scratch("saved");
    drover_exits(0, DECODE(unseen, out, "--set", "test.show_optional=true"));
    assert_string_equal(read_text(output_file(out, "decode/hyp.txt")),
                        read_text(output_file(trained, "decode/hyp.txt")));
    assert_int_equal(count_of(read_text(output_file(out, "decode/words.ctm")), " <noise> "),
                     unseen.rasp_count);
    assert_contains(read_text(output_file(out, "decode/words.ctm")), " <silence> ");
    drover_exits(0, DECODE(unseen, out, "--set", "test.show_optional=true", "--set",
                           "optional.noise.probability=0"));
    assert_null(strstr(read_text(output_file(out, "decode/words.ctm")), "<noise>"));
    static const char *const scorers[] = {"final_model=gmm", "final_model=nnet"};
    for (size_t i = 0; i < COUNT_OF(scorers); i++) {
        drover_exits(0, DECODE(unseen, out, "--set", scorers[i]));
        assert_near(figure(out, "wer"), 0, 8);
    }
}

static double decode_and_ask_if_cached(const char *name, const char *setting)
{
    drover_exits(0, DECODE(unseen, scratch("%s", name), "--set", setting));
    return query_number(
        scratch("%s", name),
        "SELECT avg(value) FROM metrics WHERE name IN ('cached', 'grammar_cached')");
}

static void another_run_finds_the_grammar_and_the_graph(void **state)
{
    setenv("XDG_CACHE_HOME", scratch("cache"), 1);
    assert_near(decode_and_ask_if_cached("first", "final_model=gmm"), 0, 0);
    assert_near(decode_and_ask_if_cached("second", "test.beam=16"), 1, 0);
    assert_string_equal(read_text(output_file(scratch("second"), "decode/hyp.txt")),
                        read_text(output_file(trained, "decode/hyp.txt")));
    assert_near(decode_and_ask_if_cached("third", "optional.noise.probability=0.2"), 0, 0);
    setenv("XDG_CACHE_HOME", "/dev/null", 1);
}

#define WRONG_SET "tests.wrong={corpus: %s, lm: %s}"

static void test_sets_have_their_own_folders_and_errors(void **state)
{
    struct speech wrong = speech_make_noisy("wrong", 2, 8, 2);
    const char *text = output_file(wrong.corpus, "s0/u00.lab");
    write_text(text, arena_printf(&test_arena, "Unsaid %s", strchr(read_text(text), ' ')));
    const char *out = scratch("sets");
    const char *set = arena_printf(&test_arena, WRONG_SET, wrong.corpus, lm);
    /* With so few files to a job, both sets are checked in parts. */
    const char *report =
        drover_exits(0, DECODE(unseen, out, "--set", set, "--set", "jobs.files=5"));
    require(query_number(out, "SELECT count(*) FROM jobs WHERE kind = 'test-part'") >= 4);
    require(query_number(out, "SELECT count(*) FROM jobs WHERE kind = 'list'") >= 4);
    require(query_number(out, "SELECT count(*) FROM jobs WHERE kind = 'reserve-deal'") >= 4);
    assert_near(query_number(out, "SELECT count(*) FROM jobs WHERE kind = 'reserve'"), 0, 0);
    assert_contains(report, "Decoded 16 of 16 utterances of wrong.");
    assert_contains(report, "Speakers with the highest rates: s0 ");
    const char *heard = unseen.words[0].word;
    assert_contains(read_text(output_file(out, "decode_wrong/confusions.tsv")),
                    arena_printf(&test_arena, "\n1\tsubstitution\tunsaid\t%s\n", heard));
    assert_contains(read_text(output_file(out, "decode_wrong/speakers.tsv")), "\twer\ns0\t8\t");
    assert_string_equal(read_text(output_file(out, "decode/ref.txt")),
                        read_text(output_file(trained, "decode/ref.txt")));
    assert_near(query_number(out, "SELECT sum(iif(name = 'wer', -100, 100) * value) FROM metrics "
                                  "WHERE name IN ('wer', 'wer.wrong')"),
                1e4 / unseen.word_count, 2);
    assert_near(query_number(out,
                             "SELECT count(*) FROM runs, json_each(progress, '$.test_sets') t, "
                             "json_each(t.value, '$.speaker_errors')"),
                4, 0);

    const char *kept = read_text(output_file(out, "decode_wrong/words.ctm"));
    drover_exits(0, DECODE(unseen, out, "--set", "jobs.files=5"));
    assert_string_equal(read_text(output_file(out, "decode_wrong/words.ctm")), kept);
    set = arena_printf(&test_arena, WRONG_SET, speech.corpus, lm);
    assert_contains(drover_exits(2, DECODE(unseen, out, "--set", set)), "another corpus");
    assert_contains(drover_exits(2, DECODE(unseen, out, "--set", set, "--set", "jobs.files=5")),
                    "another corpus");
    assert_contains(drover_exits(2, DECODE(unseen, out, "--set", "tests.a/b.corpus=/")),
                    "cannot name a test set");
}

static void recordings_need_no_transcript_and_may_be_long(void **state)
{
    struct speech other = speech_make_long("long", 25, 0, 3);
    const char *out = scratch("long/out");
    write_text(output_file(other.corpus, "junk.wav"), "not audio");
    write_audio(output_file(other.corpus, "click.wav"), (float[200]){1}, 200, 1, 16000,
                SF_FORMAT_WAV | SF_FORMAT_PCM_16);
    assert_contains(drover_exits(3, DECODE(other, out, "--gpu", "no")), "Decoded 2 of 3");
    assert_near(figure(out, "wer"), 0, 3);
    assert_near(figure(out, "utterances"), 1, 0);
    assert_contains(read_text(output_file(out, "decode/hyp.txt")), "click\nlong ");
    assert_contains(read_text(output_file(out, "decode/wer.json")), "junk.wav cannot be read");

    /* Silence is recognised as no words, and its transcript counts as deleted. */
    write_text(output_file(other.corpus, "silent.lab"), other.words[0].word);
    write_audio(output_file(other.corpus, "silent.wav"), (float[8000]){0}, 8000, 1, 16000,
                SF_FORMAT_WAV | SF_FORMAT_PCM_16);
    drover_exits(3, DECODE(other, out, "--set", "test.nbest=1"));
    assert_contains(read_text(output_file(out, "decode/hyp.txt")), "\nsilent\n");
    assert_int_equal(count_of(read_text(output_file(out, "decode/nbest.txt")), "\n"), 3);
    assert_near(figure(out, "utterances"), 2, 0);
    require(figure(out, "deletions") >= 1);
}

/* Its audio is read in parts, and its lattice comes in pieces. */
static void a_recording_of_many_minutes_keeps_its_times(void **state)
{
    struct speech other = speech_make_long("longer", 140, 0, 4);
    const struct timed_word *last = &other.words[other.word_count - 1];
    const char *out = scratch("longer/out");
    require(last->start > 310);
    drover_exits(0, DECODE(other, out, "--set", "final_model=gmm", "--set", "test.lattices=true",
                           "--set", "test.nbest=2"));
    assert_near(figure(out, "wer"), 0, 3);
    assert_contains(read_text(output_file(out, "decode/nbest.txt")),
                    read_text(output_file(out, "decode/hyp.txt")) + strlen("long"));
    const char *ctm = read_text(output_file(out, "decode/words.ctm"));
    const char *line = memrchr(ctm, '\n', strlen(ctm) - 1);
    assert_near(strtod(line + strlen("\nlong 1 "), NULL), last->start, 0.02);
}

static int count_lattices(const char *out)
{
    int count = 0;
    for (int part = 1;; part++) {
        gzFile file =
            gzopen(arena_printf(&test_arena, "%s/decode/lattices/lat.%d.gz", out, part), "rb");
        if (!file)
            return count;
        static char bytes[1 << 20];
        int size = gzread(file, bytes, sizeof bytes);
        assert_int_equal(gzclose(file), Z_OK);
        for (int i = 0; i < size; i++)
            bytes[i] = (char)(bytes[i] ? bytes[i] : ' ');
        bytes[MAX(size, 0)] = '\0';
        count += count_of(bytes, "compactlattice44");
    }
}

/* The lexicon gives the first word a twin that sounds the same. The first model prefers the twin
 * three to one, and the second has no use for it. */
static void lattices_keep_what_rescoring_then_prefers(void **state)
{
    const char *word = unseen.words[0].word;
    const char *entries = arena_printf(&test_arena, "\n%s", read_text(unseen.lexicon));
    const char *entry = entries;
    while (strncmp(entry + 1, word, strlen(word)) != 0 || entry[1 + strlen(word)] > ' ')
        entry = strchr(entry + 1, '\n');
    entry += 1 + strlen(word);
    struct speech twins = {.corpus = unseen.corpus,
                           .lexicon =
                               write_text(scratch("twins.txt"),
                                          arena_printf(&test_arena, "twin%.*s%s",
                                                       (int)strcspn(entry, "\n"), entry, entries))};
    const char *ngrams = strstr(read_text(lm), "-99");
    const char *first =
        write_text(scratch("first.arpa"),
                   arena_printf(&test_arena, "\\data\\\n\\1-grams:\n-0.623 twin\n%s", ngrams));
    const char *second =
        write_text(scratch("second.arpa"),
                   arena_printf(&test_arena, "\\data\\\n\\1-grams:\n-9 TWIN\n%s", ngrams));

    const char *out = scratch("lattices");
    const char *mine = write_text(output_file(out, "decode/lattices/lat.1.gz"), "mine");
    assert_contains(drover_exits(2, DECODE(twins, out, "--set", "test.lattices=true")), "lat.1.gz");
    assert_int_equal(unlink(mine), 0);
    drover_exits(0, DECODE(twins, out, "--lm", first, "--set", "test.lattices=true", "--set",
                           "test.nbest=2", "--set", "jobs.shard_seconds=10"));
    assert_int_equal(count_lattices(out), unseen.utterance_count);
    assert_contains(read_text(output_file(out, "decode/lattices/words.txt")), "<eps> 0\ntwin 1\n");
    const char *n_best = read_text(output_file(out, "decode/nbest.txt"));
    assert_in_range(count_of(n_best, "\n"), unseen.utterance_count + 1, 2 * unseen.utterance_count);
    assert_contains(n_best, "\ns0/u00 2 ");
    assert_contains(read_text(output_file(out, "decode/words.ctm")), " twin 0.750\n");
    json_auto_t *report = json_load_file(output_file(out, "decode/wer.json"), 0, NULL);
    const json_t *same_weight = json_array_get(json_object_get(report, "lm_weights"), 4);
    assert_near(json_get_real(same_weight, "lm_weight"), 12, 0);
    assert_near(json_get_real(same_weight, "errors"), figure(out, "errors"), 0);
    require(figure(out, "errors") > figure(trained, "errors"));

    drover_exits(0, DECODE(twins, out, "--lm", first, "--rescore-lm", second));
    assert_string_equal(read_text(output_file(out, "decode/hyp.txt")),
                        read_text(output_file(trained, "decode/hyp.txt")));
    assert_int_equal(count_lattices(out), 0);
    assert_contains(drover_exits(2, DECODE(twins, out, "--rescore-lm", twins.lexicon)),
                    "twins.txt has no line '\\data\\'");
}

static void limits_and_bad_input_are_explained(void **state)
{
    assert_contains(drover_exits(2, "decode", "a", "b", "c"), "needs --model FILE and --lm ARPA");
    const char *bad = write_text(scratch("bad.arpa"), "\\data\\\n\\1-grams:\nle\n\\end\\\n");
    assert_contains(drover_exits(2, "run", recipe, "--out", scratch("bad"), "--lm", bad),
                    "bad.arpa:3:");
    assert_int_equal(query_number(scratch("bad"), "SELECT count(*) FROM jobs"), 1);

    /* Every string of six phones is a word. */
    struct buffer words = {0};
    struct buffer entries = {0};
    buffer_add_text(&words, "\\data\\\n\\1-grams:\n");
    for (int i = 0; i < 1 << 18; i++) {
        buffer_printf(&words, "-%d.%d w%d\n", 4, i, i);
        buffer_printf(&entries, "w%d", i);
        for (int at = 0; at < 18; at += 3)
            buffer_printf(&entries, " %c%s", "aeiomskl"[i >> at & 7], at < 15 ? "" : "\n");
    }
    struct speech large = {.corpus = unseen.corpus,
                           .lexicon = write_text(scratch("large.txt"), entries.data)};
    write_text(bad, words.data);
    assert_contains(drover_exits(2, DECODE(large, scratch("large"), "--lm", bad, "--set",
                                           "graph.seconds=0.001")),
                    "raise graph.seconds");
    assert_contains(
        drover_exits(2, DECODE(large, scratch("large"), "--lm", bad, "--set", "graph.megabytes=1")),
        "raise graph.megabytes");
    expect_no_processes();
    buffer_free(&words);
    buffer_free(&entries);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_recipe_decodes_its_test_set),
        cmocka_unit_test(a_saved_model_decodes_alike_and_shows_its_gaps),
        cmocka_unit_test(another_run_finds_the_grammar_and_the_graph),
        cmocka_unit_test(test_sets_have_their_own_folders_and_errors),
        cmocka_unit_test(recordings_need_no_transcript_and_may_be_long),
        cmocka_unit_test(a_recording_of_many_minutes_keeps_its_times),
        cmocka_unit_test(lattices_keep_what_rescoring_then_prefers),
        cmocka_unit_test(limits_and_bad_input_are_explained)};
    return cmocka_run_group_tests(tests, train_once, NULL);
}
