/* Runs the real program, which the variable DROVER names, as a user would. */
#ifndef DROVER_TESTS_SUPPORT_PROGRAM_H
#define DROVER_TESTS_SUPPORT_PROGRAM_H

#include <stdint.h>
#include <sys/types.h>

#include "tests/support/speech.h"

struct outcome {
    int status;         /* the exit status, or 128 + the signal */
    const char *output; /* standard output and standard error */
};

#define ARGUMENTS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Output goes to the file or terminal `log`. Processes that it leaves become this one's children.
 */
pid_t program_start(const char *log, const char *const *arguments);
/* The same for any program. */
pid_t command_start(const char *log, const char *const *argv);
int program_wait(pid_t pid);
struct outcome program_run(const char *const *arguments);

/* Runs a script with sh, in which $1 is the scratch folder. */
struct outcome script_run(const char *script);
/* Skips the test, saying so, unless this program is on the path. */
void need_program(const char *name);

/* Fails the test, showing the output, on another status. Returns the output. */
const char *expect_status_at(int status, const char *const *arguments, const char *file, int line);
#define drover_exits(status, ...)                                                                  \
    expect_status_at(status, ARGUMENTS(__VA_ARGS__), __FILE__, __LINE__)

/* Fails the test unless every process that was started has ended, or does so within seconds. */
void expect_no_processes(void);

/* Writes a recipe that trains quickly on synthetic speech, in several shards, and returns its path.
 */
const char *small_recipe(const struct speech *speech);

/* The first value that a query of OUT/jobs.db gives; "" or 0 if there is none, or no database. */
const char *query_text(const char *out, const char *sql);
int64_t query_number(const char *out, const char *sql);

const char *output_file(const char *out, const char *name);
/* Fails the test unless two runs wrote the same bytes. */
void expect_same_files(const char *out, const char *expected);

/* These wait until a query gives a number other than 0, and until a file has some text. */
void await_query(const char *out, const char *sql);
void await_text(const char *path, const char *part);

/* A child of a process of the run under test, or 0. */
pid_t child_of(pid_t parent);
/* A library built from tests/shims/. */
const char *shim_file(const char *name);

#endif
