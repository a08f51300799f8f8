#include "cli/gpu_choice.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/process.h"
#include "cli/commands.h"
#include "compute/backend.h"

enum { PROBE_FD = 3, PROBE_WAIT_MS = 120000 };

int gpu_mode_parse(const char *text, enum gpu_mode *mode, struct error *err)
{
    static const char *const names[] = {[GPU_AUTO] = "auto", [GPU_YES] = "yes", [GPU_NO] = "no"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcmp(text, names[i]) == 0) {
            *mode = (enum gpu_mode)i;
            return 0;
        }
    }
    return fail(err, FAULT_INPUT, "--gpu is '%s'; make it auto, yes or no", text);
}

/* The child's side: writes {usable: [ORDINAL...], device, problem}. */
static enum exit_status run_gpus(int argc, char **argv)
{
    (void)argc, (void)argv;
    struct error err = {.message = ""};
    json_t *found = json_object();
    int count = backend_count_gpus(&err);
    for (int i = 0; i < MIN(count, GPUS_MAX); i++) {
        struct backend *backend = backend_open_cuda(i, &err);
        if (!backend)
            continue;
        json_array_append_new(json_array_at(found, "usable"), json_integer(i));
        json_set_text(found, "device", backend->device);
        backend_close(backend);
    }
    json_set_text(found, "problem", err.message);
    int status = json_dumpfd(found, PROBE_FD, 0);
    json_decref(found);
    return status ? STATUS_FAILED : STATUS_DONE;
}

const struct command GPUS_COMMAND = {"probe-gpus", NULL, "Started by 'drover run'.\n", run_gpus};

static json_t *probe(struct error *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        error_set_errno(err, FAULT_SYSTEM, "cannot make a pipe");
        return NULL;
    }
    const char *argv[] = {"drover", GPUS_COMMAND.name, NULL};
    pid_t child = process_spawn_self(argv, &(struct inherited_fd){ends[1], PROBE_FD}, 1, err);
    close(ends[1]);
    json_t *found = NULL;
    if (child > 0) {
        struct pollfd answer = {ends[0], POLLIN, 0};
        if (poll(&answer, 1, PROBE_WAIT_MS) > 0)
            found = json_loadfd(ends[0], JSON_DISABLE_EOF_CHECK, NULL);
        process_kill(child);
        error_set(err, FAULT_GPU_INIT, "%s",
                  found ? json_get_text(found, "problem") : "CUDA crashed or hung as it started");
    }
    close(ends[0]);
    return found;
}

int gpu_choose(enum gpu_mode mode, struct gpu_choice *choice, struct error *err)
{
    *choice = (struct gpu_choice){.description = "cpu (--gpu no)"};
    if (mode == GPU_NO)
        return 0;
    json_t *found = probe(err);
    const json_t *usable = json_object_get(found, "usable");
    for (size_t i = 0; i < MIN(json_array_size(usable), (size_t)GPUS_MAX); i++)
        choice->ordinals[choice->count++] = (int32_t)json_integer_value(json_array_get(usable, i));
    if (choice->count > 0)
        snprintf(choice->description, sizeof choice->description, "cuda (%d x %.200s)",
                 choice->count, json_get_text(found, "device"));
    else
        snprintf(choice->description, sizeof choice->description, "cpu (%.500s)", err->message);
    json_decref(found);
    if (choice->count == 0 && mode == GPU_YES)
        return fail(err, FAULT_GPU_INIT, "no GPU can be used: %s; mend that, or use --gpu auto",
                    err->message);
    return 0;
}
