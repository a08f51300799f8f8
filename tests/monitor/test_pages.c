/* The monitor's comparison, word errors and corrections, in a real browser. One run trains and
 * decodes two test sets, and another does so with worse settings. */
#include "base/text.h"
#include "tests/support/service.h"
#include "tests/support/viewer.h"

#include <stdlib.h>

#define ALL(selector) "[...document.querySelectorAll(`" selector "`)]"
#define TEXTS(selector) ALL(selector) ".map((e) => e.innerText).join('|')"
#define CLICK(selector) "document.querySelector(`" selector "`).click()"
#define FOLLOW(text) "[...document.links].find((link) => link.innerText == `" text "`).click()"
#define CARD(title)                                                                                \
    ALL(".card") ".find((card) => card.querySelector('h2')?.innerText == '" title "')"
#define SEARCH(text)                                                                               \
    "Object.assign(document.querySelector('[type=search]'), {value: `" text "`}).onchange()"

static struct speech speech, near, far;
static const char *trained, *worse, *lm;
static struct viewer viewer;

/* The first words of a transcript, and the rest. */
static char *split_transcript(const char *path, const char **words, size_t count)
{
    char *rest = read_text(path);
    for (size_t i = 0; i < count; i++)
        require((words[i] = text_next_field(&rest)));
    return rest;
}

static int make_runs(void **state)
{
    speech = speech_make("speech", 2, 12, 4);
    near = speech_make("near", 1, 3, 5);
    far = speech_make("far", 1, 2, 6);
    lm = speech_make_lm("lm.arpa");
    const char *words[2];
    const char *path = output_file(speech.corpus, "s0/u00.lab");
    const char *rest = split_transcript(path, words, 2);
    write_text(path, arena_printf(&test_arena, "[Ann]: %s\n[Bob]: %s\n[Ann]: %s", words[0],
                                  words[1], rest));
    /* The references of near: u00 has a wrong first word, u01 lacks its first, and u02 has two
     * more. */
    path = output_file(near.corpus, "s0/u00.lab");
    write_text(path, arena_printf(&test_arena, "wrong %s", split_transcript(path, words, 1)));
    path = output_file(near.corpus, "s0/u01.lab");
    write_text(path, split_transcript(path, words, 1));
    path = output_file(near.corpus, "s0/u02.lab");
    write_text(path, arena_printf(&test_arena, "never said %s", read_text(path)));
    trained = scratch("it's " MARKUP "/out");
    worse = scratch("other/out");
    const char *recipe = small_recipe(&speech);
    write_text(recipe,
               arena_printf(&test_arena,
                            "%stest: {lm: %s}\ntests: {near: {corpus: %s}, far: {corpus: %s}}\n",
                            read_text(recipe), lm, near.corpus, far.corpus));
    drover_exits(0, "run", recipe, "--out", trained, "--gpu", "no");
    drover_exits(0, "run", recipe, "--out", worse, "--gpu", "no", "--set", "final_model=gmm",
                 "--set", "mono.iterations=9", "--set", "test.word_penalty=100");
    /* A copy, since reading a database makes files beside it. */
    assert_int_equal(script_run("cp -r \"$DROVER_DOCS/../tests/fixtures/0.1.0\" $1/old").status, 0);
    viewer = viewer_start(ARGUMENTS("view", trained, worse, scratch("old"), "--http", "0"));
    return 0;
}

static const char *rate_of(const char *out, const char *set)
{
    const char *path = output_file(out, arena_printf(&test_arena, "decode_%s/wer.json", set));
    return arena_printf(&test_arena, "%.2f%%", json_get_real(json_of(read_text(path)), "wer"));
}

static void go(struct browser *b, const char *hash, const char *awaited)
{
    browser_await(b, "document.querySelector('.card') != null");
    browser_value(b, arena_printf(&test_arena, "location.hash = '%s'", hash));
    viewer_await(b, awaited);
}

/* Clicks, and checks what part of the utterance is played. */
static void expect_played(struct browser *b, const char *click, const struct timed_word *word)
{
    browser_value(b, "(window.played = null, performance.clearResourceTimings(), "
                     "Object.assign(AudioBufferSourceNode.prototype, "
                     "{start: (...times) => (window.played = times), stop() {}}))");
    browser_value(b, click);
    browser_await(b, "played != null");
    const char *start = browser_value(
        b, "played[1] + Number(new URL(performance.getEntriesByType('resource').find((entry) => "
           "entry.name.includes('audio'))?.name ?? location).searchParams.get('from'))");
    assert_near(strtod(start, NULL), word->start, 0.05);
    assert_near(strtod(browser_value(b, "played[2]"), NULL), word->end - word->start, 0.08);
}

static void folders_are_compared(struct browser *b)
{
    viewer_await(b, SHOWS("Stage times"));
    assert_string_equal(browser_value(b, TEXTS(".compared .label")),
                        "it's " MARKUP "/out|other/out|old");
    assert_string_equal(browser_value(b, TEXTS(".rate")),
                        arena_printf(&test_arena, "%s|%s|%s|%s", rate_of(trained, "far"),
                                     rate_of(trained, "near"), rate_of(worse, "far"),
                                     rate_of(worse, "near")));
    assert_string_equal(
        browser_value(b, TEXTS(".best .rate")),
        arena_printf(&test_arena, "%s|%s", rate_of(trained, "far"), rate_of(trained, "near")));
    assert_string_equal(
        browser_value(b,
                      "[..." CARD("mono: log likelihood") ".querySelectorAll('.curve')]"
                                                          ".map((curve) => curve.points.length)"),
        "14,9,14");
    /* On shared axes, an iteration has one place. */
    assert_string_equal(
        browser_value(b, "new Set([..." CARD(
                             "mono: log likelihood") ".querySelectorAll('.curve')]"
                                                     ".map((curve) => curve.points[8].x)).size"),
        "1");
    assert_string_equal(
        browser_value(b, "[...[..." CARD("Stage times") ".querySelectorAll('tr')].find((row) => "
                                                        "row.innerText.startsWith('nnet')).cells]."
                                                        "map((cell) => / s/.test(cell.innerText))"),
        "false,true,false,true");

    browser_value(b, ALL("[type=checkbox]") "[2].click()");
    viewer_await(b, ALL(".compared .label") ".length == 2 && !" SHOWS("not set"));
    assert_string_equal(
        browser_value(
            b,
            "[..." CARD("Settings that differ") ".querySelectorAll('td')].map((e) => e.innerText)"),
        "final_model,auto,gmm,mono.iterations,14,9,test.word_penalty,auto,100");
}

static void errors_are_shown_and_heard(struct browser *b)
{
    browser_value(b, ALL(".rate") "[1].click()");
    viewer_await(b, SHOWS("1 to 3 of 3"));
    assert_string_equal(browser_value(b, TEXTS(".utterance .deletion")), "never|said");
    assert_string_equal(browser_value(b, "document.querySelector('.utterance a').innerText"),
                        "s0/u02");
    assert_string_equal(browser_value(b, TEXTS(".utterance .substitution")),
                        arena_printf(&test_arena, "wrong %s", near.words[0].word));
    const struct timed_word *inserted = near.words;
    while (strcmp(inserted->id, "s0/u01") != 0)
        inserted++;
    assert_string_equal(browser_value(b, TEXTS(".utterance .insertion")), inserted->word);
    expect_played(b, CLICK(".utterance .insertion"), inserted);

    browser_value(b, SEARCH("WRONG"));
    viewer_await(b, SHOWS("1 to 1 of 1"));
    browser_value(b, FOLLOW("s0/u00"));
    viewer_await(b, SHOWS("Reference"));
    assert_string_equal(browser_value(b, TEXTS(".tier .paused")),
                        arena_printf(&test_arena, "%s|wrong", near.words[0].word));
    expect_played(b, ALL(".words button") "[1].click()", &near.words[1]);

    viewer_go_to(b, "errors", SHOWS("1 to 2 of 2"));
    expect_played(b, CLICK(".utterance .match"), &far.words[0]);
}

static void labelled_speakers_have_their_own_tiers(struct browser *b)
{
    viewer_go_to(b, "utterances", SHOWS("1 to 24 of 24"));
    browser_value(b, FOLLOW("s0/u00"));
    viewer_await(b, SHOWS("Speaker s0/Ann+Bob"));
    assert_string_equal(browser_value(b, TEXTS(".caption")), "Ann|Bob");
    assert_string_equal(browser_value(b, ALL(".tier.words") "[1].innerText"), speech.words[1].word);
    expect_played(b, ALL(".tier.words") "[1].firstChild.click()", &speech.words[1]);
}

static void corrections_go_back_as_the_page_says(struct browser *b)
{
    const char *path = browser_value(b, "document.querySelector('.command pre').innerText");
    write_text(path, arena_printf(&test_arena, "%s\n", read_text(path)));
    viewer_go_to(b, "utterances", SHOWS("How to correct them"));
    struct outcome resumed = script_run(
        arena_printf(&test_arena, "PATH=$(dirname $DROVER):$PATH; %s",
                     browser_value(b, "document.querySelector('.command pre').innerText")));
    assert_contains(resumed.output, "kept as they are: 1.");
    viewer_await(b, SHOWS("1 corrected TextGrid in use") "&&" TEXTS(
                        "tr:last-child td:nth-child(-n+2)") "== 's0/u00|corrected'");
}

/* With no table of sources, as release 0.1.0 left a test set's folder. */
static void many_errors_come_in_pages(struct browser *b)
{
    SCOPED(buffer_free) struct buffer said = {0};
    SCOPED(buffer_free) struct buffer heard = {0};
    for (int i = 0; i < 250; i++) {
        buffer_printf(&said, "u%%20%d one two%s\n", i, i == 200 ? " <img/src=x> <b>" : "");
        buffer_printf(&heard, "u%%20%d one %s\n", i, i % 2 ? "too" : "two");
    }
    buffer_add_text(&heard, "unlabelled one\n");
    write_text(output_file(worse, "decode_far/ref.txt"), said.data);
    write_text(output_file(worse, "decode_far/hyp.txt"), heard.data);
    assert_ok(remove(output_file(worse, "decode_far/.sources")));
    go(b, "source=1&run=1&view=errors", SHOWS("1 to 100 of 251"));
    assert_string_equal(browser_value(b, "document.querySelector('.utterance a').innerText"),
                        "u 200");
    assert_string_equal(browser_value(b, TEXTS(".utterance .deletion")), "<img/src=x>|<b>");
    browser_value(b, FOLLOW("Next"));
    viewer_await(b,
                 SHOWS("101 to 200 of 251") "&&" ALL(".utterance .substitution") ".length == 26");
    browser_value(b, FOLLOW("Next"));
    viewer_await(b, ALL(".utterance") ".at(-1).innerText.includes('no reference')");
    browser_value(b, FOLLOW("unlabelled"));
    viewer_await(b, SHOWS("to hear it, decode it again"));
}

/* The steps share one browser, and each starts on the page that the one before has left. */
static void a_browser_goes_from_the_comparison_to_a_correction(void **state)
{
    struct browser b = viewer_open(&viewer);
    folders_are_compared(&b);
    errors_are_shown_and_heard(&b);
    labelled_speakers_have_their_own_tiers(&b);
    corrections_go_back_as_the_page_says(&b);
    many_errors_come_in_pages(&b);
    go(&b, "source=2&run=1", SHOWS("35\nof 36 utterances aligned"));
    browser_close(&b);
}

static void only_a_runs_own_sets_and_recordings_are_served(void **state)
{
    static const char *const absent[] = {"/api/run?run=1&source=3",
                                         "/api/run?run=1&source=-1",
                                         "/api/errors?run=1",
                                         "/api/errors?run=1&set=near/../decode_far",
                                         "/api/hypothesis?run=1&set=near&row=3",
                                         "/api/test-audio?run=1&set=near&row=-1"};
    for (size_t i = 0; i < COUNT_OF(absent); i++)
        assert_contains(viewer_ask(&viewer, absent[i]), "\n404");
    const char *sound = "/api/test-audio?run=1&source=1&set=near&row=0";
    assert_contains(viewer_ask(&viewer, sound), "RIFF");
    assert_int_equal(
        script_run("sed -i s,/near/,/speech/, $1/other/out/decode_near/.sources").status, 0);
    assert_contains(viewer_ask(&viewer, sound), "not in the run's corpus\n404");
    assert_contains(viewer_fetch(&viewer, "", "/metrics"), "drover_runs{state=\"done\"} 3\n");
}

static void a_test_sets_texts_are_read_in_parts(void **state)
{
    const char *errors = "/api/errors?run=1&source=1&set=near";
    const char *whole = viewer_ask(&viewer, errors);
    assert_contains(whole, "\"total\":3");
    assert_int_equal(
        script_run("set -e; cd $1/other/out/decode_near\n"
                   "for f in hyp.txt ref.txt .sources; do\n"
                   "  head -n 1 $f >${f%.*}.1.${f##*.}; tail -n +2 $f >${f%.*}.2.${f##*.}; rm $f\n"
                   "done")
            .status,
        0);
    assert_string_equal(viewer_ask(&viewer, errors), whole);
}

static void a_deleted_folder_hides_no_other(void **state)
{
    assert_int_equal(script_run("rm -r $1/old").status, 0);
    const char *answer = viewer_ask(&viewer, "/api/runs?");
    assert_int_equal(count_of(answer, "\"state\":\"done\""), 2);
    assert_int_equal(count_of(answer, "\"trouble\":\"\""), 2);
    stop_cleanly(viewer.pid);
    assert_contains(drover_exits(2, "view", trained, scratch("old")), "old' is neither");
}

static void a_coordinators_runs_are_compared(void **state)
{
    need_program("chromium");
    struct service s = service_start("service");
    pid_t worker = worker_start(&s, "worker", "--slots", "1");
    const char *recipe = write_text(
        scratch("decode.yaml"),
        arena_printf(&test_arena,
                     "model: other/out/model.drover\nlexicon: %s\ntest: {corpus: %s, lm: %s}\n",
                     far.lexicon, far.corpus, lm));
    drover_exits(0, "submit", recipe, "--out", scratch("first"), "--wait");
    drover_exits(0, "submit", recipe, "--out", scratch("first"), "--set", "test.beam=9", "--wait");
    stop_cleanly(worker);
    service_stop(&s);
    viewer = viewer_start(ARGUMENTS("coordinator", "--state", s.state, "--listen",
                                    "tcp://127.0.0.1:*", "--http", "0"));
    struct browser b = viewer_open(&viewer);
    viewer_await(&b, SHOWS("Compare runs"));
    browser_value(&b, FOLLOW("Compare runs"));
    viewer_await(&b, SHOWS("Stage times"));
    assert_string_equal(browser_value(&b, TEXTS(".compared .label")), "first, run 1|first, run 2");
    assert_string_equal(browser_value(&b, TEXTS("td code")), "test.beam|16|9");
    browser_value(&b, CLICK(".rate"));
    viewer_await(&b, SHOWS("Run 2 used the same folder later"));
    expect_played(&b, CLICK(".utterance .match"), &far.words[0]);
    browser_close(&b);
    stop_cleanly(viewer.pid);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_browser_goes_from_the_comparison_to_a_correction),
        cmocka_unit_test(only_a_runs_own_sets_and_recordings_are_served),
        cmocka_unit_test(a_test_sets_texts_are_read_in_parts),
        cmocka_unit_test(a_deleted_folder_hides_no_other),
        cmocka_unit_test(a_coordinators_runs_are_compared),
    };
    return cmocka_run_group_tests(tests, make_runs, NULL);
}
