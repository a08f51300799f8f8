#include "tests/support/program.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <sqlite3.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files/file.h"
#include "tests/support/testing.h"

enum { ARGUMENTS_MAX = 32, RUN_SECONDS_MAX = 280, EXIT_WAIT_MS = 10000, AWAIT_MS = 200000 };

pid_t command_start(const char *log, const char *const *argv)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    int output = open(log, O_WRONLY | O_CREAT | O_TRUNC | O_NOCTTY | O_CLOEXEC, 0666);
    require(output >= 0);
    pid_t pid = fork();
    if (pid == 0) {
        /* So that a run that hangs, or outlives a failed test, ends by itself. */
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        alarm(RUN_SECONDS_MAX);
        dup2(output, STDOUT_FILENO);
        dup2(output, STDERR_FILENO);
        execvp(argv[0], (char *const *)argv);
        _exit(127);
    }
    close(output);
    require(pid > 0);
    return pid;
}

pid_t program_start(const char *log, const char *const *arguments)
{
    const char *argv[ARGUMENTS_MAX] = {getenv("DROVER")};
    require(argv[0]);
    for (size_t i = 0; arguments[i]; i++) {
        require(i + 2 < ARGUMENTS_MAX);
        argv[i + 1] = arguments[i];
    }
    return command_start(log, argv);
}

int program_wait(pid_t pid)
{
    int status = 0;
    require(waitpid(pid, &status, 0) == pid);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

struct outcome program_run(const char *const *arguments)
{
    const char *log = scratch("program.log");
    int status = program_wait(program_start(log, arguments));
    return (struct outcome){status, read_text(log)};
}

struct outcome script_run(const char *script)
{
    const char *log = scratch("script.log");
    int status =
        program_wait(command_start(log, ARGUMENTS("sh", "-ec", script, "sh", scratch("."))));
    return (struct outcome){status, read_text(log)};
}

void need_program(const char *name)
{
    if (script_run(arena_printf(&test_arena, "command -v %s", name)).status == 0)
        return;
    print_message("Skipped: there is no %s.\n", name);
    skip();
}

const char *expect_status_at(int status, const char *const *arguments, const char *file, int line)
{
    struct outcome outcome = program_run(arguments);
    /* An executor's sanitizer report is passed on, but changes no exit status. */
    if (outcome.status != status || strstr(outcome.output, "Sanitizer"))
        fail_test_at(file, line, "exit status %d, expected %d, after:\n%s", outcome.status, status,
                     outcome.output);
    return outcome.output;
}

void expect_no_processes(void)
{
    int64_t deadline_ms = clock_steady_ms() + EXIT_WAIT_MS;
    while (waitpid(-1, NULL, WNOHANG) >= 0) {
        if (clock_steady_ms() > deadline_ms)
            fail_test("a process outlived its run");
        usleep(1000);
    }
}

const char *small_recipe(const struct speech *speech)
{
    return write_text(arena_printf(&test_arena, "%s/../recipe.yaml", speech->corpus),
                      "corpus: corpus\n"
                      "lexicon: lexicon.txt\n"
                      "jobs: {shard_seconds: 25}\n"
                      "mono: {iterations: 14}\n"
                      "tri: {iterations: 4}\n"
                      "sat: {iterations: 2}\n"
                      "egs: {shard_frames: 2500, chunk_frames: 16, held_out: 0.1}\n"
                      "nnet:\n"
                      "  epochs: 4\n"
                      "  learning_rate: 0.005\n"
                      "  minibatch_chunks: 8\n"
                      "  layers:\n"
                      "    - {offsets: [-2, -1, 0, 1, 2], dim: 48}\n"
                      "    - {offsets: [-1, 0, 1], dim: 48}\n");
}

const char *output_file(const char *out, const char *name)
{
    return arena_printf(&test_arena, "%s/%s", out, name);
}

const char *query_text(const char *out, const char *sql)
{
    sqlite3 *db = NULL;
    sqlite3_stmt *statement = NULL;
    const char *text = "";
    if (sqlite3_open_v2(output_file(out, "jobs.db"), &db, SQLITE_OPEN_READONLY, NULL) ==
        SQLITE_OK) {
        sqlite3_busy_timeout(db, EXIT_WAIT_MS);
        /* A run that is only starting has no tables yet. Any other error is the test's own. */
        if (sqlite3_prepare_v2(db, sql, -1, &statement, NULL) == SQLITE_ERROR)
            assert_contains(sqlite3_errmsg(db), "no such table");
        if (sqlite3_step(statement) == SQLITE_ROW && sqlite3_column_text(statement, 0))
            text = arena_strdup(&test_arena, (const char *)sqlite3_column_text(statement, 0));
    }
    sqlite3_finalize(statement);
    sqlite3_close(db);
    return text;
}

int64_t query_number(const char *out, const char *sql)
{
    return strtoll(query_text(out, sql), NULL, 10);
}

pid_t child_of(pid_t parent)
{
    glob_t found;
    pid_t child = 0;
    require(glob("/proc/[0-9]*/stat", 0, NULL, &found) == 0);
    for (size_t i = 0; parent > 0 && i < found.gl_pathc && !child; i++) {
        char line[512] = "";
        FILE *file = fopen(found.gl_pathv[i], "re");
        const char *after_name = file && fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
        if (after_name && strtol(after_name + 3, NULL, 10) == parent)
            child = (pid_t)strtol(line, NULL, 10);
        if (file)
            fclose(file);
    }
    globfree(&found);
    return child;
}

void expect_same_files(const char *out, const char *expected)
{
    static const char *const names[] = {"words.ctm", "phones.ctm", "utterances.tsv",
                                        "textgrids/s0/u00.TextGrid", "model.drover"};
    for (size_t i = 0; i < COUNT_OF(names); i++) /* a model starts with the digest of the rest */
        require(strcmp(read_text(output_file(out, names[i])),
                       read_text(output_file(expected, names[i]))) == 0);
}

void await_query(const char *out, const char *sql)
{
    for (int64_t deadline_ms = clock_steady_ms() + AWAIT_MS; query_number(out, sql) == 0;
         usleep(2000)) {
        if (clock_steady_ms() > deadline_ms)
            fail_test("this never came true: %s", sql);
    }
}

void await_text(const char *path, const char *part)
{
    int64_t deadline_ms = clock_steady_ms() + AWAIT_MS;
    for (; access(path, F_OK) != 0 || !strstr(read_text(path), part); usleep(20000)) {
        if (clock_steady_ms() > deadline_ms)
            assert_contains(read_text(path), part);
    }
}

const char *shim_file(const char *name)
{
    const char *file =
        arena_printf(&test_arena, "%s/shims/%s", path_parent(getenv("DROVER")).text, name);
    return file;
}
