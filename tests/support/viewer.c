#include "tests/support/viewer.h"

#include "monitor/monitor.h"
#include "tests/support/program.h"
#include "tests/support/testing.h"

#include <string.h>

struct viewer viewer_start(const char *const *arguments)
{
    static int starts;
    const char *log = scratch("viewer-%d.log", ++starts);
    pid_t pid = program_start(log, arguments);
    await_text(log, "token=");
    char *url = strstr(read_text(log), "http://127.0.0.1:");
    require(url);
    return (struct viewer){
        pid, arena_strndup(&test_arena, url, (size_t)(strstr(url, "/?") - url)),
        arena_strndup(&test_arena, strstr(url, "token="), strlen("token=") + MONITOR_TOKEN_CHARS)};
}

const char *viewer_fetch(const struct viewer *viewer, const char *options, const char *path)
{
    return script_run(
               arena_printf(&test_arena,
                            "curl -s --noproxy '*' --path-as-is -w '%%{http_code}' %s '%s%s'",
                            options, viewer->site, path))
        .output;
}

const char *viewer_ask(const struct viewer *viewer, const char *path)
{
    return viewer_fetch(viewer, "", arena_printf(&test_arena, "%s&%s", path, viewer->token));
}

struct browser viewer_open(const struct viewer *viewer)
{
    return browser_open(arena_printf(&test_arena, "%s/?%s", viewer->site, viewer->token));
}

void viewer_await(struct browser *browser, const char *awaited)
{
    browser_await(browser, awaited);
    assert_string_equal(
        browser_value(browser,
                      "document.images.length + document.getElementById('trouble').innerText"),
        "0");
}

void viewer_go_to(struct browser *browser, const char *view, const char *awaited)
{
    browser_value(
        browser,
        arena_printf(&test_arena, "document.querySelector('.tabs a[href$=%s]').click()", view));
    viewer_await(browser, awaited);
}
