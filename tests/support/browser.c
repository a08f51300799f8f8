#include "tests/support/browser.h"

#include "base/clock.h"
#include "base/json.h"
#include "tests/support/program.h"
#include "tests/support/testing.h"

#include <fcntl.h>
#include <unistd.h>

enum { AWAIT_MS = 90000, POLL_US = 50000 };

/* Takes over the parameters, and gives the result as a new value. */
static json_t *call(struct browser *b, const char *method, json_t *params)
{
    json_t *request = json_pack("{s:i,s:s,s:o,s:s*}", "id", ++b->requests, "method", method,
                                "params", params, "sessionId", b->connection);
    json_dumpf(request, b->to, 0);
    json_decref(request);
    fputc('\0', b->to);
    fflush(b->to);
    char *text = NULL;
    size_t capacity = 0;
    json_t *reply = NULL;
    while (json_get_int(reply, "id") != b->requests) {
        if (getdelim(&text, &capacity, '\0', b->from) <= 0)
            fail_test("Chromium ended:\n%s", read_text(scratch("browser.log")));
        json_decref(reply);
        reply = json_loads(text, 0, NULL);
    }
    free(text);
    json_t *result = json_incref(json_object_get(reply, "result"));
    json_decref(reply);
    return result;
}

struct browser browser_open(const char *url)
{
    need_program("chromium");
    int pipes[2][2];
    require(pipe(pipes[0]) == 0 && pipe(pipes[1]) == 0);
    fcntl(pipes[0][1], F_SETFD, FD_CLOEXEC);
    fcntl(pipes[1][0], F_SETFD, FD_CLOEXEC);
    const char *script =
        arena_printf(&test_arena,
                     "exec 50<&%d 51>&%d 3<&50 4>&51; HOME=$0 exec chromium --headless "
                     "--no-sandbox --disable-gpu --disable-dev-shm-usage "
                     "--remote-debugging-pipe --user-data-dir=\"$0\" "
                     "--disable-background-networking --disable-component-update --no-proxy-server "
                     "--host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' --mute-audio "
                     "--window-size=1280,800",
                     pipes[0][0], pipes[1][1]);
    struct browser b = {.pid = command_start(scratch("browser.log"),
                                             ARGUMENTS("bash", "-c", script, scratch("browser"))),
                        .to = fdopen(pipes[0][1], "w"),
                        .from = fdopen(pipes[1][0], "r")};
    close(pipes[0][0]);
    close(pipes[1][1]);
    json_t *target = call(&b, "Target.createTarget", json_pack("{s:s}", "url", url));
    json_t *attached =
        call(&b, "Target.attachToTarget",
             json_pack("{s:s,s:b}", "targetId", json_get_text(target, "targetId"), "flatten", 1));
    b.connection = arena_strdup(&test_arena, json_get_text(attached, "sessionId"));
    json_decref(target);
    json_decref(attached);
    return b;
}

void browser_close(struct browser *browser)
{
    browser->connection = NULL;
    json_decref(call(browser, "Browser.close", json_object()));
    fclose(browser->to);
    fclose(browser->from);
    program_wait(browser->pid);
}

const char *browser_value(struct browser *browser, const char *expression)
{
    json_t *result =
        call(browser, "Runtime.evaluate",
             json_pack("{s:s,s:b}", "expression",
                       arena_printf(&test_arena, "String(%s)", expression), "userGesture", 1));
    const json_t *value = json_object_get(result, "result");
    const char *text = arena_strdup(
        &test_arena,
        json_get_text(value, json_object_get(value, "value") ? "value" : "description"));
    json_decref(result);
    return text;
}

void browser_await(struct browser *browser, const char *expression)
{
    for (int64_t end_ms = clock_steady_ms() + AWAIT_MS;
         strcmp(browser_value(browser, expression), "true") != 0; usleep(POLL_US)) {
        if (clock_steady_ms() > end_ms)
            fail_test("%s stayed false, with the page:\n%s", expression,
                      browser_value(browser, "document.body.innerText"));
    }
}
