#include "worker/executor.h"

#include "base/progress.h"
#include "compute/cpu/vector.h"
#include "compute/kernel_cache.h"
#include "worker/fault_injection.h"
#include "worker/warm.h"

#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>

/* Leaves room for what the supervisor adds. */
enum { OUTCOME_BYTES_MAX = WIRE_MESSAGE_BYTES_MAX - (1 << 20) };

enum { KEPT_BYTES = 1 << 30, TRAINING_IDLE_MS = 10000 };

struct executor {
    const job_runner *runners;
    struct fault_injection fault_injection;
    enum file_access files;
    struct transfer_client transfer_client;
    struct store_client store_client;
    struct cache cache;
    char *scratch;
    char shared_database_id[32]; /* of the last store that was found to be shared */
    struct warm warm;
    struct backend *cpu, *cuda;
    int gpu;
    bool borrows, has_context;
    /* Starts and stops a borrowed GPU. The driver does either for one process at a time, which
     * takes seconds for all of a host's, so it goes on beside jobs that need no GPU. */
    pthread_t helper;
    bool has_helper;
};

static void *start_gpu(void *context)
{
    struct error told_later;
    backend_close(backend_open_cuda(((const struct executor *)context)->gpu, &told_later));
    return NULL;
}

static void *stop_gpu(void *context)
{
    struct executor *e = context;
    backend_close(e->cuda);
    e->cuda = NULL;
    backend_stop_cuda(e->gpu);
    return NULL;
}

static void await_gpu(struct executor *e)
{
    if (e->has_helper)
        pthread_join(e->helper, NULL);
    e->has_helper = false;
}

static void want_gpu(struct executor *e, bool is_wanted)
{
    if (is_wanted == e->has_context)
        return;
    backend_use_one_queue();
    await_gpu(e);
    warm_drop_pass(&e->warm);
    e->has_context = is_wanted;
    e->has_helper = pthread_create(&e->helper, NULL, is_wanted ? start_gpu : stop_gpu, e) == 0;
}

/* With a GPU, fresh pages for each batch's buffers would cost more than filling them. */
static void keep_freed_memory(void)
{
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, KEPT_BYTES);
}

/* `lease` may be NULL. */
static struct backend *open_backend(struct executor *e, const json_t *lease, struct error *err)
{
    if (e->borrows)
        want_gpu(e, json_get_bool(lease, "will_borrow") || json_get_bool(lease, "borrows"));
    if (e->gpu < 0 || (e->borrows && !json_get_bool(lease, "borrows")))
        return e->cpu = e->cpu ? e->cpu : backend_open_cpu();
    await_gpu(e);
    if (!e->cuda) {
        keep_freed_memory();
        e->cuda = backend_open_cuda(e->gpu, err);
    }
    if (e->cuda)
        e->cuda->budget_bytes = (size_t)MAX(json_get_i64(lease, "gpu_megabytes"), 0) << 20;
    return e->cuda;
}

static int find_store(struct executor *e, const json_t *lease, struct error *err)
{
    const char *store = json_get_text(lease, "store");
    const char *database_id = json_get_text(lease, "realm");
    e->transfer_client.database_id = database_id;
    e->transfer_client.token = json_get_i64(lease, "token");
    if (e->files == FILES_AUTO && strcmp(e->shared_database_id, database_id) != 0 &&
        store_is_shared(store, database_id))
        snprintf(e->shared_database_id, sizeof e->shared_database_id, "%s", database_id);
    e->store_client.store =
        e->files == FILES_SHARED || strcmp(e->shared_database_id, database_id) == 0 ? store : NULL;
    /* Something may have cleaned the temporary folder since the last job. */
    return e->files == FILES_SHARED ? 0 : store_prepare(e->store_client.copies, err);
}

/* A back end's first failure lasts until it is closed. After one of the GPU's own, the supervisor
 * replaces this process; after one of NCCL's, the next job needs only a new back end. */
static void close_failed_backend(struct executor *e)
{
    struct error err;
    if (e->cuda->ops->finish(e->cuda, &err) == 0 ||
        (err.fault != FAULT_SYSTEM && err.fault != FAULT_STALLED))
        return;
    warm_clear(&e->warm);
    backend_close(e->cuda);
    e->cuda = NULL;
}

static json_t *execute(struct executor *e, const json_t *lease)
{
    struct error err;
    struct backend *backend =
        fault_injection_apply(&e->fault_injection, json_object_get(lease, "spec"), &err)
            ? NULL
            : open_backend(e, lease, &err);
    if (!backend || find_store(e, lease, &err))
        return job_failure(&err);
    json_t *outcome =
        job_execute(lease, &(struct job){.backend = backend,
                                         .runners = e->runners,
                                         .gpu = e->gpu,
                                         .warm = &e->warm,
                                         .coordinator = &e->transfer_client,
                                         .cache = &e->cache,
                                         .transfer_client =
                                             e->files == FILES_SHARED ? NULL : &e->transfer_client,
                                         .scratch = e->scratch});
    /* The shared folder may be what failed, so it is looked for again. */
    if (json_object_get(outcome, "failure"))
        e->shared_database_id[0] = '\0';
    if (json_object_get(outcome, "failure") && backend != e->cpu)
        close_failed_backend(e);
    if (json_dumpb(outcome, NULL, 0, JSON_COMPACT) <= OUTCOME_BYTES_MAX)
        return outcome;
    json_decref(outcome);
    error_set(&err, FAULT_INPUT, "a job's result is too large to send; lower jobs.shard_seconds");
    return job_failure(&err);
}

static void serve(struct executor *e, FILE *channel)
{
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, channel) > 0) {
        json_t *lease = json_loads(line, 0, NULL);
        json_t *outcome = execute(e, lease);
        char *text = json_canonical(outcome);
        dprintf(EXECUTOR_CHANNEL_FD, "%s\n", text);
        free(text);
        json_decref(outcome);
        json_decref(lease);
        struct pollfd next = {.fd = EXECUTOR_CHANNEL_FD, .events = POLLIN};
        if (e->warm.training.trainer && poll(&next, 1, TRAINING_IDLE_MS) <= 0)
            warm_drop_training(&e->warm);
    }
    free(line);
}

static int number_at(char **argv, int index)
{
    return (int)strtol(argv[index], NULL, 10);
}

int executor_main(int argc, char **argv, const job_runner *runners, struct error *err)
{
    struct progress *counter = argc != EXECUTOR_ARGUMENTS
                                   ? MAP_FAILED
                                   : mmap(NULL, sizeof *counter, PROT_READ | PROT_WRITE, MAP_SHARED,
                                          EXECUTOR_PROGRESS_FD, 0);
    if (counter == MAP_FAILED)
        return fail(err, FAULT_INPUT, "an executor is started by a worker; use 'drover worker'");
    struct executor e = {
        .runners = runners,
        .files = (enum file_access)number_at(argv, EXECUTOR_FILES),
        .transfer_client = {.link = {.address = argv[EXECUTOR_COORDINATOR],
                                     .key_path = *argv[EXECUTOR_KEY] ? argv[EXECUTOR_KEY] : NULL},
                            .worker = argv[EXECUTOR_WORKER]},
        .store_client = {.transfer_client = &e.transfer_client,
                         .copies = argv[EXECUTOR_CACHE],
                         .copies_bytes_max = (int64_t)number_at(argv, EXECUTOR_CACHE_MEGABYTES)
                                             << 20},
        .cache = {.store_client = &e.store_client},
        .gpu = number_at(argv, EXECUTOR_GPU),
        .borrows = number_at(argv, EXECUTOR_BORROWS)};
    if (fault_injection_from_environment(&e.fault_injection, err))
        return -1;
    FILE *channel = fdopen(EXECUTOR_CHANNEL_FD, "r");
    if (!channel)
        return fail_errno(err, FAULT_SYSTEM, "cannot read from the supervisor");
    /* Slurm and systemd signal every process. The supervisor alone must react, by handing the job
     * back. */
    signal(SIGTERM, SIG_IGN);
    /* What a job starts must not hold these open. */
    fcntl(EXECUTOR_CHANNEL_FD, F_SETFD, FD_CLOEXEC);
    fcntl(EXECUTOR_PROGRESS_FD, F_SETFD, FD_CLOEXEC);
    progress_attach(counter);
    vector_prepare_process();
    kernel_cache_remedy(number_at(argv, EXECUTOR_GPU_FAILURES));
    e.scratch = mem_printf("%s/tmp", e.store_client.copies);
    /* The GPU starts during earlier stages. If it cannot, its first job tries again and says why.
     */
    open_backend(&e, NULL, err);
    serve(&e, channel);
    fclose(channel);
    free(e.scratch);
    await_gpu(&e);
    warm_clear(&e.warm);
    backend_close(e.cpu);
    backend_close(e.cuda);
    cache_free(&e.cache);
    transfer_close(&e.transfer_client);
    return 0;
}
