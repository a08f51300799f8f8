/* A coordinator on a free port of the loopback, and its workers. */
#ifndef DROVER_TESTS_SUPPORT_SERVICE_H
#define DROVER_TESTS_SUPPORT_SERVICE_H

#include "base/json.h"
#include "tests/support/program.h"
#include "tests/support/testing.h"

struct service {
    const char *state, *address;
    pid_t pid;
    int starts;
};

/* Sets the environment so that later commands find it and its keys. */
struct service service_start(const char *name);
/* Kills it, unless `pid` is 0, and starts it again at the same address. */
void service_restart(struct service *service);
/* Stops it, and fails the test unless it ends cleanly and nothing is left running. */
void service_stop(struct service *service);

/* Returns once the coordinator knows it. Its output goes to the file `log` in the state folder. */
pid_t worker_start_with(const struct service *service, const char *log,
                        const char *const *arguments);
#define worker_start(service, log, ...)                                                            \
    worker_start_with(                                                                             \
        service, log,                                                                              \
        ARGUMENTS("worker", "--gpu", "no", "--cache", scratch("cache"), __VA_ARGS__))
/* Fails the test unless the process ends cleanly on SIGTERM. */
void stop_cleanly(pid_t pid);

/* Parses what a command printed. Freed at the next call. */
const json_t *json_of(const char *output);

#endif
