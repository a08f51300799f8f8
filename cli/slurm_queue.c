#include "cli/slurm_queue.h"

#include "base/process.h"

#include <string.h>
#include <unistd.h>

json_t *slurm_list(const char *name, struct error *err)
{
    char user[32];
    snprintf(user, sizeof user, "%u", (unsigned)geteuid());
    const char *argv[] = {"squeue", "--noheader", "--format=%i %t", "--states=PD,CF,R,S",
                          "--user", user,         "--name",         name,
                          NULL};
    struct buffer output = {0};
    json_t *jobs = process_run(argv, "", &output, err) ? NULL : json_object();
    for (char *rest = output.data; jobs && rest;) {
        char *state = strsep(&rest, "\n");
        const char *id = strsep(&state, " ");
        if (state)
            json_object_set_new(jobs, id, json_boolean(strcmp(state, "PD") == 0));
    }
    buffer_free(&output);
    return jobs;
}

static void add_quoted(struct buffer *script, const char *word)
{
    buffer_add_text(script, " '");
    for (; *word; word++)
        buffer_add(script, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
    buffer_add_text(script, "'");
}

char *slurm_submit(const char *name, const word_list *options, const word_list *command,
                   struct error *err)
{
    struct buffer script = {0};
    buffer_add_text(&script, "#!/bin/sh\nexec");
    for (size_t i = 0; i < command->count; i++)
        add_quoted(&script, command->items[i]);
    buffer_add_text(&script, "\n");
    const char *last[] = {"--parsable", "--no-requeue", "--job-name", name, NULL};
    const char **argv = mem_alloc(1 + options->count + COUNT_OF(last), sizeof *argv);
    argv[0] = "sbatch";
    for (size_t i = 0; i < options->count; i++)
        argv[1 + i] = options->items[i];
    memcpy(argv + 1 + options->count, last, sizeof last);
    struct buffer output = {0};
    char *id = process_run(argv, script.data, &output, err)
                   ? NULL
                   : mem_printf("%.*s", (int)strspn(buffer_text(&output), "0123456789"),
                                buffer_text(&output));
    buffer_free(&output);
    buffer_free(&script);
    free(argv);
    return id;
}

int slurm_cancel_pending(const char *name, struct error *err)
{
    char user[32];
    snprintf(user, sizeof user, "%u", (unsigned)geteuid());
    const char *argv[] = {"scancel", "--state=PENDING", "--user", user, "--name", name, NULL};
    struct buffer output = {0};
    int status = process_run(argv, "", &output, err);
    buffer_free(&output);
    return status;
}
