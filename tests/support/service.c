#include "tests/support/service.h"

#include <signal.h>
#include <unistd.h>

static void launch(struct service *s, const char *address)
{
    const char *log = arena_printf(&test_arena, "%s-%d.log", s->state, ++s->starts);
    s->pid = program_start(log, ARGUMENTS("coordinator", "--state", s->state, "--listen", address));
    await_text(log, "listening at");
}

struct service service_start(const char *name)
{
    struct service s = {.state = scratch("%s", name)};
    setenv("DROVER_KEYS", scratch("keys"), 1);
    unsetenv("DROVER_KEY");
    launch(&s, "tcp://127.0.0.1:*");
    s.address = read_text(output_file(s.state, "address"));
    setenv("DROVER_COORDINATOR", s.address, 1);
    return s;
}

void service_restart(struct service *service)
{
    if (service->pid) {
        kill(service->pid, SIGKILL);
        program_wait(service->pid);
    }
    launch(service, service->address);
}

void stop_cleanly(pid_t pid)
{
    require(kill(pid, SIGTERM) == 0);
    assert_int_equal(program_wait(pid), 0);
}

void service_stop(struct service *service)
{
    stop_cleanly(service->pid);
    service->pid = 0;
    expect_no_processes();
}

pid_t worker_start_with(const struct service *service, const char *log,
                        const char *const *arguments)
{
    pid_t pid = program_start(output_file(service->state, log), arguments);
    await_query(service->state,
                arena_printf(&test_arena, "SELECT count(*) FROM workers WHERE pid = %d", (int)pid));
    return pid;
}

static json_t *parsed;

__attribute__((destructor)) static void free_parsed(void)
{
    json_decref(parsed);
}

const json_t *json_of(const char *output)
{
    json_decref(parsed);
    parsed = json_loads(output, 0, NULL);
    if (!parsed)
        fail_test("this is not JSON:\n%s", output);
    return parsed;
}
