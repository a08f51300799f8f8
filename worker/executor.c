#include "worker/executor.h"

#include <sys/mman.h>

#include "base/progress.h"
#include "compute/cpu/vector.h"
#include "worker/job.h"
#include "worker/rehearsal.h"

struct executor {
    struct rehearsal rehearsal;
    struct cache cache;
    struct backend *backend;
    int gpu;
};

static int open_backend(struct executor *e, struct error *err)
{
    if (!e->backend)
        e->backend = e->gpu < 0 ? backend_open_cpu() : backend_open_cuda(e->gpu, err);
    return e->backend ? 0 : -1;
}

static void answer(struct executor *e, const char *line)
{
    json_t *lease = json_loads(line, 0, NULL);
    struct error err;
    json_t *outcome = rehearsal_apply(&e->rehearsal, json_object_get(lease, "spec"), &err) ||
                              open_backend(e, &err)
                          ? job_failure(&err)
                          : job_execute(lease, &e->cache, e->backend);
    char *text = json_canonical(outcome);
    dprintf(EXECUTOR_CHANNEL_FD, "%s\n", text);
    free(text);
    json_decref(outcome);
    json_decref(lease);
}

int executor_main(const char *store, int gpu, struct error *err)
{
    struct executor e = {.cache = {.store = store}, .gpu = gpu};
    if (rehearsal_from_environment(&e.rehearsal, err))
        return -1;
    atomic_ullong *counter =
        mmap(NULL, sizeof *counter, PROT_READ | PROT_WRITE, MAP_SHARED, EXECUTOR_PROGRESS_FD, 0);
    FILE *channel = counter == MAP_FAILED ? NULL : fdopen(EXECUTOR_CHANNEL_FD, "r");
    if (!channel)
        return fail(err, FAULT_INPUT, "an executor is started by a worker; use 'drover run'");
    progress_attach(counter);
    vector_prepare_process();
    /* A GPU starts while earlier stages run. If it cannot, the first job tries again and says why.
     */
    open_backend(&e, err);

    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, channel) > 0)
        answer(&e, line);
    free(line);
    fclose(channel);
    backend_close(e.backend);
    cache_free(&e.cache);
    return 0;
}
