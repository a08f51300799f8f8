/* The ready English model, on recordings of the demo's telephone prompts. */
#include "tests/support/program.h"
#include "tests/support/testing.h"

#include <stdlib.h>
#include <unistd.h>

#define THANKS "Goodbye. Thank you for trying out the Asterisk Open Source PBX."

/* Links a prompt as NAME/talk.wav, with this transcript, and returns the link. */
static const char *prompt_as(const char *name, const char *prompt, const char *text)
{
    const char *program = getenv("DROVER");
    require(program && strrchr(program, '/'));
    const char *source = arena_printf(&test_arena, "%.*s/demo/corpus/allison/%s.wav",
                                      (int)(strrchr(program, '/') - program), program, prompt);
    if (access(source, R_OK) != 0) {
        print_message("Skipped: the demo's recordings are not beside the program.\n");
        skip();
    }
    write_text(scratch("%s/talk.txt", name), text);
    require(symlink(source, scratch("%s/talk.wav", name)) == 0);
    return scratch("%s/talk.wav", name);
}

/* The labels of a CTM file, less pauses, with a space before each. */
static const char *labels_of(const char *out, const char *file)
{
    return script_run(arena_printf(&test_arena, "awk '$5 != \"sil\" { printf \" %%s\", $5 }' %s/%s",
                                   out, file))
        .output;
}

static void one_file_needs_no_lexicon(void **state)
{
    const char *out = scratch("one-out");
    const char *talk = prompt_as("one", "demo-thanks", THANKS);
    assert_contains(drover_exits(0, "align", talk, out, "--model", "english", "--gpu", "no"),
                    "with guessed phones: 1 (most often: PBX)");
    assert_string_equal(labels_of(out, "words.ctm"),
                        " Goodbye Thank you for trying out the Asterisk Open Source PBX");
    assert_contains(labels_of(out, "phones.ctm"), " S AO R S P IY B IY ");
    assert_contains(read_text(output_file(out, "flags.tsv")), "talk\tguessed\t11\tPBX\t");
    assert_contains(read_text(output_file(out, "guessed_words.txt")), "PBX\tP IY B IY ");
    assert_string_equal(read_text(output_file(out, "unknown_words.tsv")), "word\tcount\nPBX\t1\n");

    drover_exits(0, "align", talk, out, "--model", "english", "--gpu", "no", "--set",
                 "g2p.guesses=0");
    assert_contains(labels_of(out, "phones.ctm"), " S AO R S spn");
    assert_contains(read_text(output_file(out, "flags.tsv")), "talk\tunknown\t11\tPBX\t");
}

static void a_lexicon_adds_to_the_models(void **state)
{
    const char *out = scratch("own-out");
    const char *talk = prompt_as("own", "demo-thanks", THANKS);
    const char *own = write_text(scratch("own.dict"), "PBX  P IY1 B IY0 EH1 G Z\nUNUSED  Q X\n");
    drover_exits(0, "align", talk, own, out, "--model", "english", "--gpu", "no");
    assert_contains(labels_of(out, "phones.ctm"), " S AO R S P IY B IY EH G Z");
    assert_string_equal(read_text(output_file(out, "unknown_words.tsv")), "word\tcount\n");
    assert_contains(drover_exits(2, "align", talk, own, "--model", "english"),
                    "is no output folder");
    write_text(own, "PBX  P Q X\n");
    assert_contains(drover_exits(2, "check", talk, own, "--model", "english"),
                    "own.dict:1: 'PBX' has the phone 'Q'");
}

static void the_audio_chooses_how_a_numeral_is_read(void **state)
{
    const char *out = scratch("menu-out");
    const char *menu =
        prompt_as("menu", "conf-usermenu",
                  "Please press 1 to mute or unmute yourself, 4 or 6 to decrease or increase the "
                  "conference volume, 7 or 9 to decrease or increase your volume, or 8 to exit.");
    drover_exits(0, "align", menu, out, "--model", "english", "--gpu", "no");
    assert_contains(labels_of(out, "words.ctm"), " 4 or 6 to decrease ");
    assert_contains(labels_of(out, "phones.ctm"), " P R EH S W AH N T ");
    assert_contains(labels_of(out, "phones.ctm"), " S EH V AH N ");
    assert_int_equal(count_of(labels_of(out, "phones.ctm"), " TH"), 0);

    out = scratch("third-out");
    drover_exits(0, "align", prompt_as("third", "digits_h-3", "3."), out, "--model", "english",
                 "--gpu", "no");
    assert_contains(labels_of(out, "phones.ctm"), " TH ER D");
    assert_string_equal(read_text(output_file(out, "unknown_words.tsv")), "word\tcount\n");
}

static void numerals_are_scored_and_counted_as_words(void **state)
{
    const char *text = write_text(scratch("menu.txt"), "press 1 in 1967\n");
    const char *words = write_text(scratch("menu.dict"), "press P\none W\nin N\nnineteen N\n"
                                                         "sixty S\nseven S\nsix S\nnine N\n");
    const char *lm = scratch("menu.arpa");
    assert_contains(drover_exits(0, "lm", text, lm, "--lexicon", words, "--language", "en"),
                    "counted as <unk>: 0");
    assert_contains(read_text(lm), "nineteen sixty seven");

    const char *out = scratch("scored-out");
    drover_exits(0, "lm", write_text(text, "three\nthird\n"), lm);
    drover_exits(0, "decode", prompt_as("scored", "digits_h-3", "3"), out, "--lm", lm, "--model",
                 "english", "--gpu", "no");
    assert_string_equal(read_text(output_file(out, "decode/ref.txt")), "talk third\n");
    assert_string_equal(read_text(output_file(out, "decode/hyp.txt")), "talk third\n");
}

static void a_word_is_found_without_its_accents(void **state)
{
    const char *talk = prompt_as("accents", "demo-thanks", "Zoë Müller, naïve François Dvořák");
    const char *report = drover_exits(0, "check", talk, "--model", "english");
    assert_int_equal(count_of(report, "not in the lexicon"), 0);
    write_text(scratch("accents/talk.txt"), "Zoë Blörp");
    assert_contains(drover_exits(0, "check", talk, "--model", "english"), "not in the lexicon");
}

static void one_word_alone_has_no_false_noise(void **state)
{
    static const char *const cases[][3] = {{"digits_1", "one", " W AH N"},
                                           {"digits_6", "six", " S IH K S"},
                                           {"digits_8", "eight", " EY T"},
                                           {"vm-no", "no", " N OW"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *out = scratch("%s-out", cases[i][0]);
        drover_exits(0, "align", prompt_as(cases[i][0], cases[i][0], cases[i][1]), out, "--model",
                     "english", "--gpu", "no");
        assert_string_equal(labels_of(out, "phones.ctm"), cases[i][2]);
    }
}

static void a_packed_model_is_found_by_name(void **state)
{
    struct speech speech = speech_make("letters", 2, 12, 1);
    const char *trained = scratch("trained");
    const char *summary = drover_exits(
        0, "align", speech.corpus, trained, "--letters", "--gpu", "no", "--set", "final_model=gmm",
        "--set", "tri.iterations=0", "--set", "sat.iterations=0", "--set", "jobs.files=10");
    assert_near(speech_boundary_error(&speech, output_file(trained, "words.ctm")), 0, 0.02);
    assert_int_equal(count_of(summary, "not in the lexicon"), 0);
    assert_int_equal(count_of(read_text(output_file(trained, "flags.tsv")), "\tguessed\t"), 0);
    assert_string_equal(read_text(output_file(trained, "unknown_words.tsv")), "word\tcount\n");
    const char *lexicon = output_file(trained, "guessed_words.txt");
    assert_contains(read_text(lexicon), "kamis\tk a m i s\n");
    assert_contains(read_text(output_file(trained, "estimated/lexiconp.txt")), "kamis\t1");
    assert_contains(read_text(output_file(trained, "estimated/lexiconp_silprob.txt")),
                    "\tk a m i s\n");

    const char *model = output_file(trained, "model.drover");
    const char *out = scratch("packed");
    assert_contains(drover_exits(2, "align", speech.corpus, out, "--model", model),
                    "brings no lexicon");
    const char *beside = scratch("beside");
    assert_contains(drover_exits(0, "align", speech.corpus,
                                 write_text(scratch("one.dict"), "kamis k a m i s\n"), beside,
                                 "--model", model, "--letters", "--gpu", "no"),
                    "with guessed phones");
    assert_contains(read_text(output_file(beside, "flags.tsv")), "\tguessed\t");
    write_text(scratch("models/README"), "");
    drover_exits(0, "pack", model, scratch("models/toy.drover"), "--lexicon", lexicon);
    setenv("DROVER_MODELS", scratch("models"), 1);
    drover_exits(0, "align", speech.corpus, out, "--model", "toy", "--gpu", "no");
    assert_near(speech_boundary_error(&speech, output_file(out, "words.ctm")), 0, 0.02);
    assert_contains(drover_exits(2, "align", speech.corpus, out, "--model", "englsh"),
                    "Models that have a name: toy, english");
    unsetenv("DROVER_MODELS");
}

static void g2p_prints_a_lexicon(void **state)
{
    const char *words = write_text(scratch("words"), "Blorp\n\nnaïveté\n");
    const char *printed = drover_exits(3, "g2p", words, "--model", "english");
    assert_contains(printed, "Blorp\tB L AO R P\n");
    assert_contains(printed, "no guess for 'naïveté'");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(one_file_needs_no_lexicon),
                                       cmocka_unit_test(a_lexicon_adds_to_the_models),
                                       cmocka_unit_test(the_audio_chooses_how_a_numeral_is_read),
                                       cmocka_unit_test(numerals_are_scored_and_counted_as_words),
                                       cmocka_unit_test(a_word_is_found_without_its_accents),
                                       cmocka_unit_test(one_word_alone_has_no_false_noise),
                                       cmocka_unit_test(a_packed_model_is_found_by_name),
                                       cmocka_unit_test(g2p_prints_a_lexicon)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
