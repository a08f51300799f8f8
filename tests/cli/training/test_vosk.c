/* `drover export`, with PyPI's vosk as the judge of its folder. */
#include "base/text.h"
#include "corpus/audio/audio.h"
#include "exchange/model_file.h"
#include "exchange/model_folder.h"
#include "tests/support/program.h"
#include "tests/support/scripts.h"
#include "tests/support/testing.h"

#include <sndfile.h>
#include <unistd.h>

static struct speech unseen;
static const char *lm, *model;

static int train(void **state)
{
    speech_make("main", 3, 12, 1);
    unseen = speech_make("unseen", 3, 20, 2);
    lm = speech_make_lm("lm");
    const char *recipe =
        write_text(scratch("main/recipe.yaml"),
                   "corpus: corpus\n"
                   "lexicon: lexicon.txt\n"
                   "mono: {iterations: 14}\n"
                   "tri: {iterations: 2}\n"
                   "sat: {iterations: 1}\n"
                   "egs: {chunk_frames: 60}\n"
                   "augment: {copies: 2}\n"
                   "nnet:\n"
                   "  objective: lf-mmi\n"
                   "  replicas: 1\n"
                   "  epochs: 12\n"
                   "  minibatch_chunks: 4\n"
                   "  layers:\n"
                   "    - {offsets: [-1, 0, 1], dim: 80, height: 10}\n"
                   "    - {offsets: [-1, 0, 1], dim: 80, height: 5}\n"
                   "    - {offsets: [-3, 0], dim: 80, height: 5, bypass: 0.66}\n"
                   "    - {offsets: [0], dim: 48}\n"
                   "    - {offsets: [-3, 0, 3], dim: 48, bottleneck: 16, bypass: 0.66}\n");
    drover_exits(0, "run", recipe, "--out", scratch("trained"), "--gpu", "no");
    model = output_file(scratch("trained"), "model.drover");
    return 0;
}

struct timed_words {
    struct timed_word *items;
    size_t count;
};

static struct timed_words read_ctm(const char *path)
{
    char *text = read_text(path);
    struct timed_words words = {arena_new(&test_arena, struct timed_word, count_of(text, "\n")), 0};
    for (char *line = text_next_line(&text); line; line = text_next_line(&text)) {
        const char *fields[5];
        for (size_t i = 0; i < COUNT_OF(fields); i++)
            require((fields[i] = text_next_field(&line)));
        double start = strtod(fields[2], NULL);
        words.items[words.count++] =
            (struct timed_word){fields[0], fields[4], start, start + strtod(fields[3], NULL)};
    }
    return words;
}

/* The same word in the same recording, around the middle of this one; or NULL. */
static const struct timed_word *find_word(struct timed_words words, const struct timed_word *word)
{
    double middle = (word->start + word->end) / 2;
    for (const struct timed_word *w = words.items; w < words.items + words.count; w++) {
        if (strcmp(w->id, word->id) == 0 && strcmp(w->word, word->word) == 0 &&
            w->start <= middle && middle <= w->end)
            return w;
    }
    return NULL;
}

/* The percentage of the words of either list that the other lacks, which bounds an error rate. */
static double mismatch(struct timed_words a, struct timed_words b)
{
    size_t found = 0;
    for (size_t i = 0; i < a.count; i++)
        found += find_word(b, &a.items[i]) != NULL;
    return 100 * (double)(MAX(a.count, b.count) - found) / (double)b.count;
}

struct results {
    struct timed_words drover, vosk;
};

static struct results decode_with_both(const char *name, const char *corpus, const char *lexicon,
                                       const char *arpa, double lm_weight, double word_penalty)
{
    const char *root = output_file(getenv("DROVER_DOCS"), "..");
    if (access(output_file(root, "build/venv/requirements.txt"), F_OK) != 0) {
        print_message("Skipped: scripts/install-venv has not been run.\n");
        skip();
    }
    const char *out = scratch("%s", name);
    const char *weight = arena_printf(&test_arena, "--set=test.lm_weight=%g", lm_weight);
    const char *penalty = arena_printf(&test_arena, "--set=test.word_penalty=%g", word_penalty);
    drover_exits(0, "export", model, lexicon, out, "--lm", arpa, weight, penalty);
    drover_exits(0, "decode", corpus, lexicon, out, "--model", model, "--lm", arpa, "--gpu", "no",
                 weight, penalty);
    struct outcome vosk =
        script_run(arena_printf(&test_arena,
                                "awk '{ print $1, \"%s/\" $1 \".wav\" }' %s/decode/hyp.txt | "
                                "timeout 100 '%s/build/venv/bin/python' "
                                "'%s/tests/support/vosk_decode.py' %s >%s/vosk.ctm",
                                corpus, out, root, root, out, out));
    /* Vosk warns of a lattice whose words it cannot time. */
    assert_string_equal(vosk.output, "");
    assert_int_equal(vosk.status, 0);
    return (struct results){read_ctm(output_file(out, "decode/words.ctm")),
                            read_ctm(output_file(out, "vosk.ctm"))};
}

static void expect_same_results(struct results r, const struct speech *speech)
{
    struct timed_words truth = {speech->words, speech->word_count};
    assert_near(mismatch(r.drover, truth), 0, 10);
    assert_near(mismatch(r.vosk, truth), mismatch(r.drover, truth), 1);
    double distance = 0;
    for (const struct timed_word *w = r.vosk.items; w < r.vosk.items + r.vosk.count; w++) {
        const struct timed_word *same = find_word(r.drover, w);
        distance += same ? fabs(w->start - same->start) + fabs(w->end - same->end) : 0;
    }
    assert_near(distance / (2 * (double)r.vosk.count), 0, 0.025);
}

static void vosk_finds_drovers_words_and_times(void **state)
{
    expect_same_results(decode_with_both("short", unseen.corpus, unseen.lexicon, lm, 10, 0),
                        &unseen);
}

/* Vosk ends an utterance and starts another several times in this. */
static void its_times_hold_through_a_long_recording(void **state)
{
    struct speech lecture = speech_make_long("lecture", 60, 0, 3);
    expect_same_results(decode_with_both("long", lecture.corpus, lecture.lexicon, lm, 10, 0),
                        &lecture);
}

/* Only a mean that follows the recording takes away a gain that training never met. */
static void it_adapts_to_a_quiet_recording_as_drover_does(void **state)
{
    struct speech quiet = speech_make_long("quiet", 30, 0, 4);
    const char *path = output_file(quiet.corpus, "long.wav");
    struct audio audio = {0};
    assert_ok(audio_read(&(struct audio_source){.path = path}, 16000, &audio, &test_error));
    for (size_t i = 0; i < audio.samples.count; i++)
        audio.samples.items[i] *= 0.03F / 32768;
    write_audio(path, audio.samples.items, audio.samples.count, 1, 16000,
                SF_FORMAT_WAV | SF_FORMAT_PCM_16);
    free(audio.samples.items);
    struct results r = decode_with_both("adapted", quiet.corpus, quiet.lexicon, lm, 10, 0);
    assert_near(mismatch(r.vosk, r.drover), 0, 10);
}

static void equally_likely_homophones_are_chosen_as_drover_does(void **state)
{
    assert_int_equal(
        script_run("cd $1; awk '{ print; $1 = $1 \"x\"; print }' unseen/lexicon.txt >twins.txt;"
                   "awk -F= '/^ngram/ { $0 = $1 \"=\" 2 * $2 - 3 } { print }"
                   "         /^-1.1 [^<]/ { print $0 \"x\" }' lm >twins.arpa")
            .status,
        0);
    struct results r = decode_with_both("twins", unseen.corpus, scratch("twins.txt"),
                                        scratch("twins.arpa"), 10, 0);
    assert_near(mismatch(r.vosk, r.drover), 0, 3);
}

/* The penalty costs many words unless the language model's weight is low. Vosk loses fewer, since
 * it scales a lattice's graph costs by 0.9. */
static void the_weights_of_decoding_are_exported(void **state)
{
    struct results few = decode_with_both("few", unseen.corpus, unseen.lexicon, lm, 20, 12);
    struct results more = decode_with_both("more", unseen.corpus, unseen.lexicon, lm, 5, 12);
    double lost = (double)more.drover.count - (double)few.drover.count;
    require(lost > 20);
    require((double)more.vosk.count - (double)few.vosk.count > lost / 4);
    assert_near((double)more.vosk.count, (double)more.drover.count, lost / 4);
}

static void a_model_that_vosk_cannot_run_is_refused(void **state)
{
    in_folder("refusals", "exits 2 export m lex out --lm ../lm; grep 'nnet.objective' log\n"
                          "exits 2 lang lex out --model m; grep 'nnet.objective' log\n"
                          "M=../trained/model.drover\n"
                          "exits 2 export $M lex out; grep 'add --lm' log\n"
                          "exits 2 export $M lex out --lm ../lm --set nnet.epochs=3\n"
                          "grep nnet.epochs log; test ! -e out");
    SCOPED(model_free) struct model saved = {0};
    assert_ok(model_read_file(model, &saved, &test_error));
    struct model changed[] = {saved, saved, saved};
    changed[0].features.frame_shift_ms = 8;
    changed[1].features.sample_rate = 22050;
    changed[2].features.source = FROM_FILTERBANK;
    static const char *const keys[] = {"features.frame_shift_ms", "features.sample_rate",
                                       "input.features"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        assert_int_equal(model_folder_check_model(&changed[i], "m", &test_error), -1);
        assert_contains(test_error.message, keys[i]);
    }
}

static void it_loses_no_file(void **state)
{
    in_folder("outputs",
              "run() { s=$1; shift; exits $s export ../trained/model.drover \"$@\" --lm ../lm; }\n"
              "run 0 lex out; grep 'left out: 1 (first: unlisted)' log; cp -r out first\n"
              "echo --beam=9 >>out/conf/model.conf; run 0 lex out\n"
              "grep beam=9 out/conf/model.conf; cmp out/conf/model.conf.new first/conf/model.conf\n"
              "diff -r out/am first/am; diff -r out/graph first/graph\n"
              "mkdir -p theirs/graph; cp lex theirs/graph/words.txt; run 2 lex theirs\n"
              "run 2 theirs/graph/words.txt theirs --overwrite; test ! -e theirs/am\n"
              "run 0 lex theirs --overwrite; cmp lex theirs/replaced/graph/words.txt*\n"
              "touch theirs/conf/mfcc.conf; run 2 lex theirs; grep mfcc.conf log");
}

static void a_lang_folder_takes_the_models_phones(void **state)
{
    in_folder("lang",
              "M=../trained/model.drover; exits 0 export $M lex out --lm ../lm\n"
              "{ tail -n 1 lex; echo foreign ZH; } >few; exits 0 lang few lang --model $M\n"
              "grep 'lacks one of their phones: 1' log; cmp lang/topo out/graph/topo\n"
              "grep -v '#' lang/phones.txt >ours; grep -v '#' out/graph/phones.txt | cmp ours");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(vosk_finds_drovers_words_and_times),
        cmocka_unit_test(its_times_hold_through_a_long_recording),
        cmocka_unit_test(it_adapts_to_a_quiet_recording_as_drover_does),
        cmocka_unit_test(equally_likely_homophones_are_chosen_as_drover_does),
        cmocka_unit_test(the_weights_of_decoding_are_exported),
        cmocka_unit_test(a_model_that_vosk_cannot_run_is_refused),
        cmocka_unit_test(it_loses_no_file),
        cmocka_unit_test(a_lang_folder_takes_the_models_phones)};
    return cmocka_run_group_tests(tests, train, NULL);
}
