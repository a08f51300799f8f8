/* Every file of a corpus is used or accounted for, and none is used twice in silence. */
#include <sndfile.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

#include "corpus/corpus.h"
#include "schemas/recipe/recipe.h"
#include "tests/support/speech.h"
#include "tests/support/testing.h"

static const char *add_audio(const char *name)
{
    static const float samples[800];
    return write_audio(scratch("%s", name), samples, COUNT_OF(samples), 1, 8000,
                       SF_FORMAT_WAV | SF_FORMAT_PCM_16);
}

static void add_pair(const char *stem)
{
    add_audio(arena_printf(&test_arena, "%s.wav", stem));
    write_text(scratch("%s.lab", stem), "a");
}

static void add_link(const char *name, const char *target)
{
    require(symlink(target, scratch("%s", name)) == 0);
}

/* `text` has a line "id|problem|note" for each utterance and then the remarks, or the error. */
struct account {
    int found, usable;
    const char *text;
};

static struct account account_of(const char *folder, bool needs_text)
{
    json_t *recipe = recipe_defaults();
    struct corpus corpus = {0};
    struct buffer text = {0};
    if (corpus_read(
            &(struct corpus_options){scratch("%s", folder), recipe, .needs_text = needs_text},
            &test_arena, &corpus, &test_error))
        buffer_add_text(&text, test_error.message);
    struct account account = {.found = (int)corpus.items.count};
    for (size_t i = 0; i < corpus.items.count; i++) {
        const struct corpus_item *u = &corpus.items.items[i];
        buffer_printf(&text, "%s|%s|%s\n", u->id, u->problem, u->source.note);
        account.usable += !*u->problem;
    }
    remarks_write(&corpus.remarks, "it", &text);
    account.text = arena_strdup(&test_arena, buffer_text(&text));
    buffer_free(&text);
    free(corpus.items.items);
    json_decref(recipe);
    return account;
}

static const char *expect_counts(const char *folder, bool needs_text, int usable, int found)
{
    struct account a = account_of(folder, needs_text);
    if (a.usable != usable || a.found != found)
        fail_test("%d of %d are usable, not %d of %d:\n%s", a.usable, a.found, usable, found,
                  a.text);
    return a.text;
}

static void a_name_does_not_make_a_folder_an_output(void **state)
{
    static const char *const speakers[] = {"textgrids", "artifacts", "kaldi", "decode/a", "db"};
    for (size_t i = 0; i < COUNT_OF(speakers); i++)
        add_pair(arena_printf(&test_arena, "named/%s/u", speakers[i]));
    static const char *const others[] = {"utterances.tsv", "db/jobs.db", "estimated/lexiconp.txt",
                                         "out/jobs.db", "out/textgrids/u.TextGrid"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        write_text(scratch("named/%s", others[i]), "");
    const char *text = expect_counts("named", true, 5, 5);
    assert_contains(text, "outputs and no recordings, passed over: 2 (");
    assert_contains(text, "passed over: 2 (db/jobs.db, utterances.tsv)");
}

static void what_is_hidden_is_named(void **state)
{
    add_pair("hidden/.ann/u");
    assert_contains(account_of("hidden", true).text, "wav.scp. It has hidden folders");
    add_pair("hidden/bob/u");
    add_pair("hidden/bob/.v");
    add_audio("hidden/bob/._u.wav");
    const char *text = expect_counts("hidden", true, 1, 1);
    assert_contains(text, ": 1 (.ann)");
    assert_contains(text, ": 2 (bob/.v.lab, bob/.v.wav)");
}

static void folders_that_link_to_each_other_are_read_once(void **state)
{
    for (int i = 0; i < 6; i++) {
        add_pair(arena_printf(&test_arena, "web/s%d/u", i));
        for (int to = 0; to < 6; to++)
            add_link(arena_printf(&test_arena, "web/s%d/to%d", i, to),
                     arena_printf(&test_arena, "../s%d", to));
    }
    add_pair("disk/deep/u");
    add_link("web/a", "s5");
    add_link("web/x", "../disk");
    add_link("web/y", "../disk");
    const char *text = expect_counts("web", true, 7, 7);
    assert_contains(text, "\ns5/u||\nx/deep/u||\n");
    assert_contains(text, "read once: 38 (a is s5, ");
}

static void a_second_name_of_a_recording_is_said(void **state)
{
    add_pair("twice/u");
    add_link("twice/a.wav", "u.wav");
    add_link("twice/a.lab", "u.lab");
    assert_contains(expect_counts("twice", true, 2, 2), "one more recording: 1 (a.wav is u.wav)");
}

static void what_cannot_be_read_is_left_out_alone(void **state)
{
    static const char *const stems[] = {"good", "shut/u", "gone", "pipe", "tap"};
    for (size_t i = 0; i < COUNT_OF(stems); i++)
        add_pair(arena_printf(&test_arena, "bad/%s", stems[i]));
    require(unlink(scratch("bad/gone.wav")) == 0 && unlink(scratch("bad/pipe.lab")) == 0 &&
            unlink(scratch("bad/tap.wav")) == 0 && mkfifo(scratch("bad/pipe.lab"), 0644) == 0 &&
            mkfifo(scratch("bad/tap.wav"), 0644) == 0);
    add_link("bad/gone.wav", "nothing");
    add_link("bad/s.08", "../unmounted/08");
    add_link("bad/self", "self");
    for (int needs_text = 0; needs_text < 2; needs_text++) {
        const char *text = expect_counts("bad", needs_text, 2, 7);
        assert_contains(text, "s.08/|cannot read ");
        assert_int_equal(count_of(text, "a link that leads nowhere"), 3);
        assert_int_equal(count_of(text, "is a pipe"), 2);
    }
    /* Root reads any folder, unless it takes another identity for files. */
    require(chmod(scratch("bad/shut"), 0) == 0 && chmod(scratch("."), 0755) == 0);
    setfsuid(65534);
    struct account shut = account_of("bad", true);
    setfsuid(geteuid());
    require(chmod(scratch("bad/shut"), 0755) == 0);
    assert_int_equal(shut.usable, 1);
    assert_contains(shut.text, "shut: Permission denied");
}

static void files_of_one_name_are_all_accounted_for(void **state)
{
    add_pair("same/u");
    add_audio("same/u.flac");
    add_audio("same/u.OGG");
    write_text(scratch("same/u.TXT"), "b");
    add_audio("same/odd.take1");
    write_text(scratch("same/odd.phn"), "0 1 a");
    write_text(scratch("same/odd.LAB"), "a");
    add_audio("same/lone.take2");
    write_text(scratch("same/README.txt"), "");
    write_text(scratch("same/notes1.lab"), "a");
    const char *text = expect_counts("same", true, 2, 3);
    assert_int_equal(count_of(text, "is passed over for"), 3);
    assert_contains(text, "notes1.lab has no recording");
    assert_contains(text, ": 3 (README.txt, lone.take2, odd.phn)");
}

static void an_id_that_cannot_name_a_textgrid_is_left_out(void **state)
{
    char latin[101] = {0};
    memset(latin, 0xe9, 100);
    add_pair("names/caf\xe9");
    add_pair(arena_printf(&test_arena, "names/%0246d", 0));
    add_pair(arena_printf(&test_arena, "names/%0247d", 0));
    add_pair(arena_printf(&test_arena, "names/%s/u", latin));
    add_pair("names/x");
    add_pair("names/x.TextGrid/u");
    const char *text = expect_counts("names", true, 3, 6);
    assert_contains(text, "caf%E9||");
    assert_int_equal(count_of(text, "too long for its TextGrid"), 2);
    assert_contains(text, "the name of another recording's TextGrid");
}

static void a_data_folder_accounts_for_its_ids_and_recordings(void **state)
{
    const char *wav = add_audio("data/a.wav");
    add_audio("data/more/b.wav");
    write_text(scratch("data/wav.scp"), arena_printf(&test_arena, "a %s\nc %s\n", wav, wav));
    write_text(scratch("data/text"), "a A\nc C\nc D\n");
    write_text(scratch("data/utt2spk"), "a s\nc s\nghost s\n");
    const char *text = expect_counts("data", false, 1, 3);
    assert_contains(text, "wav.scp has no line for 'ghost'");
    assert_contains(text, "'c' is also on line 3");
    assert_contains(text, "one more recording: 1 (c)");
    assert_contains(text, "does not list, passed over: 1 (");
    require(unlink(scratch("data/utt2spk")) == 0);
    add_link("data/utt2spk", "nothing");
    assert_contains(expect_counts("data", false, 0, 0), "utt2spk: it is a link that leads nowhere");
}

static void an_odd_matrix_costs_itself_alone(void **state)
{
    const char *list = "";
    for (int u = 0; u < 4; u++) {
        const char *row = u == 3 ? "1e9" : "1";
        for (int i = 1; i < (u == 0 ? 20 : 13); i++)
            row = arena_printf(&test_arena, "%s %d", row, i);
        const char *path = write_text(scratch("feats/%d.mat", u),
                                      arena_printf(&test_arena, "[\n%s\n%s ]\n", row, row));
        list = arena_printf(&test_arena, "%su%d %s\n", list, u, path);
    }
    require(mkfifo(scratch("feats/pipe"), 0644) == 0);
    write_text(scratch("feats/feats.scp"),
               arena_printf(&test_arena, "%sp %s\n", list, scratch("feats/pipe")));
    const char *text = expect_counts("feats", false, 2, 5);
    assert_contains(text, "has 20 columns where 13 are needed");
    assert_contains(text, "has a value of 1e+09");
}

static void floats_on_the_scale_of_integers_are_brought_to_full_scale(void **state)
{
    const char *path = write_audio(scratch("loud.wav"), (float[]){20000, -10000}, 2, 1, 8000,
                                   SF_FORMAT_WAV | SF_FORMAT_FLOAT);
    struct audio audio = {0};
    assert_ok(audio_read(&(struct audio_source){.path = path}, 8000, &audio, &test_error));
    assert_near(audio.samples.items[0], 32768, 1);
    assert_near(audio.samples.items[1], -16384, 1);
    free(audio.samples.items);
}

static void librispeech_is_read_in_its_own_layout(void **state)
{
    static const char *const recordings[] = {"7/1/7-1-0", "7/1/7-1-1", "7/1/7-1-3",    "7/1/7-1-4",
                                             "7/1/7-1-5", "7/2/7-2-0", "8/plain.trans"};
    for (size_t i = 0; i < COUNT_OF(recordings); i++)
        add_audio(arena_printf(&test_arena, "libri/%s.flac", recordings[i]));
    write_text(
        scratch("libri/7/1/7-1.trans.txt"),
        "7-1-0 ONE TWO\r\n\r\n7-1-2 LOST\r\n7-1-3 A\r\n7-1-3 B\r\n7-1-4 A\r\n7-1-5 \xe9\r\n");
    write_text(scratch("libri/7/1/7-1-4.lab"), "mended");
    write_text(scratch("libri/7/2/7-2.trans.txt"), "7-2-0\tTHREE");
    write_text(scratch("libri/7/3/7-3.trans.txt"), "");
    write_text(scratch("libri/8/plain.trans.txt"), "four five");
    const char *text = expect_counts("libri", true, 4, 8);
    assert_contains(text, "7-1-1.flac has no transcript");
    assert_contains(text, "7-1.trans.txt:3: '7-1-2' has no recording");
    assert_contains(text, "7-1.trans.txt:4: '7-1-3' is also at");
    assert_contains(text, "7-1.trans.txt:6 is passed over for");
    assert_contains(text, "7-1.trans.txt:7: not UTF-8");
    assert_contains(text, "passed over: 1 (7/3/7-3.trans.txt)");
    expect_counts("libri", false, 5, 8);

    json_t *recipe = recipe_defaults();
    struct corpus corpus = {0};
    struct buffer read = {0};
    assert_ok(corpus_read(&(struct corpus_options){scratch("libri"), recipe, .needs_text = true},
                          &test_arena, &corpus, &test_error));
    for (const struct corpus_item *u = corpus.items.items;
         u < corpus.items.items + corpus.items.count; u++) {
        if (!*u->problem)
            buffer_printf(&read, "%s|%s|%s\n", u->id, u->speaker, u->text);
    }
    assert_string_equal(buffer_text(&read), "7/1/7-1-0|7|ONE TWO\n7/1/7-1-4|7|mended\n"
                                            "7/2/7-2-0|7|THREE\n8/plain.trans|8|four five\n");
    buffer_free(&read);
    free(corpus.items.items);
    json_decref(recipe);
}

int main(void)
{
    umask(022);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_does_not_make_a_folder_an_output),
        cmocka_unit_test(what_is_hidden_is_named),
        cmocka_unit_test(librispeech_is_read_in_its_own_layout),
        cmocka_unit_test(folders_that_link_to_each_other_are_read_once),
        cmocka_unit_test(a_second_name_of_a_recording_is_said),
        cmocka_unit_test(what_cannot_be_read_is_left_out_alone),
        cmocka_unit_test(files_of_one_name_are_all_accounted_for),
        cmocka_unit_test(an_id_that_cannot_name_a_textgrid_is_left_out),
        cmocka_unit_test(a_data_folder_accounts_for_its_ids_and_recordings),
        cmocka_unit_test(an_odd_matrix_costs_itself_alone),
        cmocka_unit_test(floats_on_the_scale_of_integers_are_brought_to_full_scale),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
