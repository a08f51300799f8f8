#include "worker/gpu/gpu_probe.h"

#include "base/memory.h"
#include "base/system/process.h"
#include "compute/backend.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

enum { PROBE_FD = 3, STEP_WAIT_MS = 60000, LINE_BYTES = 8192 };

static void note_libraries(json_t *report)
{
    static const char *const names[] = {"libcuda",     "libcudart",      "libcublas",
                                        "libcublasLt", "libdrover-cuda", "libdrover-cuda-plain"};
    json_t *libraries = json_object();
    FILE *maps = fopen("/proc/self/maps", "re");
    char line[LINE_BYTES];
    while (maps && fgets(line, sizeof line, maps)) {
        line[strcspn(line, "\n")] = '\0';
        const char *file = strrchr(line, '/');
        for (size_t i = 0; file && i < COUNT_OF(names); i++) {
            if (strncmp(file + 1, names[i], strlen(names[i])) == 0 &&
                file[1 + strlen(names[i])] == '.')
                json_set_text(libraries, names[i], strchr(line, '/'));
        }
    }
    if (maps)
        fclose(maps);
    json_object_set_new(report, "libraries", libraries);
}

static json_t *test_gpu(const struct backend_plugin *plugin, int ordinal)
{
    struct gpu_report facts;
    plugin->describe_gpu(ordinal, &facts);
    json_t *gpu =
        json_pack("{s:i,s:s,s:o,s:I,s:I}", "ordinal", ordinal, "compute_mode", facts.compute_mode,
                  "capability", json_sprintf("%d.%d", facts.major, facts.minor), "megabytes",
                  (json_int_t)facts.megabytes, "free_megabytes", (json_int_t)facts.free_megabytes);
    json_set_text(gpu, "name", *facts.name ? facts.name : "unknown");
    json_set_text(gpu, "uuid", facts.uuid);
    struct error err;
    struct backend *backend = backend_open_cuda(ordinal, &err);
    if (!backend || backend_self_test(backend, &err)) {
        json_set_text(gpu, "class", fault_name(err.fault));
        json_set_text(gpu, "problem", err.message);
    }
    backend_close(backend);
    return gpu;
}

/* The report goes out after each step, so that a hang loses only what comes after it. */
static void send_report(json_t *report)
{
    note_libraries(report);
    json_dumpfd(report, PROBE_FD, 0);
}

int gpu_probe_main(int argc, char **argv, struct error *err)
{
    uint64_t chosen = argc > 1 ? strtoull(argv[1], NULL, 16) : 0;
    json_auto_t *report = json_pack("{s:[]}", "gpus");
    backend_use_one_queue();
    const struct backend_plugin *plugin = backend_cuda_plugin(-1, err);
    struct gpu_software software = {0};
    if (plugin)
        plugin->describe_software(&software);
    json_object_update_new(report, json_pack("{s:i,s:i,s:i,s:i}", "driver", software.driver,
                                             "runtime", software.runtime, "cublas", software.cublas,
                                             "cublas_built", software.cublas_built));
    send_report(report);
    int count = plugin ? plugin->count(err) : -1;
    if (count < 0)
        json_set_text(report, "problem", err->message);
    for (int i = 0; i < MIN(count, GPUS_MAX); i++) {
        if (chosen >> i & 1)
            json_array_append_new(json_array_at(report, "gpus"), test_gpu(plugin, i));
        send_report(report);
    }
    json_object_set_new(report, "hung", json_false());
    send_report(report);
    return 0;
}

static json_t *read_reports(int fd)
{
    json_t *report = json_object();
    struct pollfd answer = {fd, POLLIN, 0};
    while (!json_object_get(report, "hung")) {
        json_t *newer = TEMP_FAILURE_RETRY(poll(&answer, 1, STEP_WAIT_MS)) > 0
                            ? json_loadfd(fd, JSON_DISABLE_EOF_CHECK, NULL)
                            : NULL;
        json_object_update_new(report, newer ? newer
                                             : json_pack("{s:b,s:s}", "hung", true, "problem",
                                                         "CUDA crashed or hung as it started"));
    }
    return report;
}

json_t *gpu_probe(uint64_t chosen)
{
    struct error err;
    char mask[32];
    snprintf(mask, sizeof mask, "%" PRIx64, chosen);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return json_pack("{s:s}", "problem", "cannot make a pipe; raise the limit on open files");
    const char *argv[] = {"drover", GPU_PROBE_COMMAND, mask, NULL};
    pid_t child = process_spawn_self(argv, &(struct inherited_fd){ends[1], PROBE_FD}, 1, &err);
    close(ends[1]);
    json_t *report = child > 0 ? read_reports(ends[0]) : json_pack("{s:s}", "problem", err.message);
    if (child > 0)
        process_kill(child);
    close(ends[0]);
    return report;
}
