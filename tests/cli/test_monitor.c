/* The web monitor, on a real run that fails and is resumed. Its names and words look like markup.
 */
#include <unistd.h>

#include "tests/support/service.h"
#include "tests/support/viewer.h"

static struct speech speech;
static const char *out;
static struct viewer viewer;

static int fail_a_run(void **state)
{
    speech = speech_make_noisy("speech", 2, 10, 4);
    out = scratch("it's " MARKUP);
    const char *text = output_file(speech.corpus, "s0/u00.lab");
    write_text(text, arena_printf(&test_arena, "%s " MARKUP, read_text(text)));
    write_text(output_file(speech.corpus, MARKUP ".lab"), "le");
    setenv("DROVER_FAULT", "crashed@nnet:2", 1);
    drover_exits(1, "run", small_recipe(&speech), "--out", out, "--set", "egs.held_out=0.3",
                 "--gpu", "no");
    unsetenv("DROVER_FAULT");
    viewer = viewer_start(ARGUMENTS("view", out, "--http", "0"));
    return 0;
}

static void only_the_page_and_the_counts_are_open(void **state)
{
    assert_contains(viewer_fetch(&viewer, "-i", "/"),
                    "Content-Security-Policy: default-src 'none'");
    const char *metrics = viewer_fetch(&viewer, "", "/metrics");
    assert_contains(metrics, "drover_failures{class=\"crashed\"} 6\n");
    assert_null(strchr(metrics, '/'));
    static const char *const closed[] = {
        "/api/runs", "/api/audio?run=1", "/jobs.db",
        "/api/run?run=1&token=", "/api/runs?token=00000000000000000000000000000000"};
    for (size_t i = 0; i < COUNT_OF(closed); i++)
        assert_contains(viewer_fetch(&viewer, "", closed[i]), "\n401");
    assert_contains(viewer_ask(&viewer, "/api/run?run=1"), "\"state\":\"failed\"");
    static const char *const absent[] = {"/../jobs.db?", "/api/../../etc/passwd?", "/api/run?run=2",
                                         "/api/audio?run=1&row=-1",
                                         "/api/utterance?run=1&row=99999999999"};
    for (size_t i = 0; i < COUNT_OF(absent); i++)
        assert_contains(viewer_ask(&viewer, absent[i]), "\n404");
    assert_contains(
        viewer_fetch(&viewer, "-X POST", arena_printf(&test_arena, "/api/runs?%s", viewer.token)),
        "\n405");
}

static void a_browser_follows_the_run_from_failure_to_sound(void **state)
{
    struct browser b = viewer_open(&viewer);
    browser_await(&b, SHOWS("2 jobs failed"));
    viewer_go_to(&b, "failures", SHOWS("6 attempts of 2 jobs"));
    assert_string_equal(browser_value(&b, "document.querySelector('.card pre').innerText"),
                        "DROVER_FAULT asked for this failure\n");

    /* The command works as it is shown, and the page sees it do so. */
    const char *command = browser_value(&b, "document.querySelector('.command pre').innerText");
    assert_int_equal(
        script_run(arena_printf(&test_arena, "PATH=$(dirname $DROVER):$PATH; %s", command)).status,
        3);
    browser_await(&b,
                  SHOWS("A later attempt succeeded") "&&" SHOWS(MARKUP ".lab has no recording"));
    viewer_go_to(
        &b, "overview",
        SHOWS("of 21 utterances aligned") "&& document.querySelectorAll('.curve').length == 4");
    viewer_go_to(&b, "jobs",
                 "document.querySelectorAll('rect.fault').length == 6 && "
                 "document.querySelectorAll('rect.retry').length == 2");
    viewer_go_to(&b, "utterances", SHOWS("1 to 21 of 21"));
    browser_await(&b, "[...document.querySelectorAll('td .row')].map((c) => "
                      "parseFloat(c.innerText)).every((c, i, all) => !i || c >= all[i - 1])");

    browser_value(&b, "[...document.links].find((link) => link.innerText == 's0/u00').click()");
    browser_await(&b, "document.querySelectorAll('.words .noise').length > 0 && "
                      "document.images.length == 0 &&" SHOWS(MARKUP));
    browser_await(&b, "new Set(document.querySelector('canvas').getContext('2d').getImageData(0, "
                      "0, 900, 128).data).size > 100");
    browser_value(&b,
                  "AudioBufferSourceNode.prototype.start = (...times) => (window.played = times)");
    browser_value(&b, "document.querySelector('.words button:not(.noise)').click()");
    assert_near(strtod(browser_value(&b, "played[1]"), NULL), speech.words[0].start, 0.05);
    assert_near(strtod(browser_value(&b, "played[2]"), NULL),
                speech.words[0].end - speech.words[0].start, 0.08);
    browser_close(&b);
}

static void a_coordinator_serves_it_with_one_token_for_good(void **state)
{
    stop_cleanly(viewer.pid);
    setenv("DROVER_KEYS", scratch("keys"), 1);
    const char *first = NULL;
    for (int i = 0; i < 2; i++) {
        viewer = viewer_start(ARGUMENTS("coordinator", "--state", scratch("state"), "--listen",
                                        "tcp://127.0.0.1:*", "--http", "0"));
        first = first ? first : viewer.token;
        assert_string_equal(viewer.token, first);
        assert_contains(viewer_ask(&viewer, "/api/runs?"), "\"runs\":[]");
        stop_cleanly(viewer.pid);
    }
    assert_contains(drover_exits(2, "view", out, "--http", "127.0.0.1:x"),
                    "make it PORT or HOST:PORT");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_page_and_the_counts_are_open),
        cmocka_unit_test(a_browser_follows_the_run_from_failure_to_sound),
        cmocka_unit_test(a_coordinator_serves_it_with_one_token_for_good),
    };
    return cmocka_run_group_tests(tests, fail_a_run, NULL);
}
