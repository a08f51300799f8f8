#include "base/system/parallel.h"

#include "base/memory.h"
#include "base/system/host.h"

#include <pthread.h>
#include <stdatomic.h>

enum { THREADS_MAX = 16, TASKS_PER_THREAD_MIN = 32 };

struct work {
    void (*task)(void *context, size_t index);
    void *context;
    size_t count;
    atomic_size_t next;
};

static void *take_tasks(void *context)
{
    struct work *work = context;
    for (size_t index = work->next++; index < work->count; index = work->next++)
        work->task(work->context, index);
    return NULL;
}

void parallel_for(size_t count, void (*task)(void *context, size_t index), void *context)
{
    struct work work = {task, context, count, 0};
    pthread_t helpers[THREADS_MAX];
    size_t cores = (size_t)host_cores();
    size_t wanted = MIN(MIN(cores, (size_t)THREADS_MAX), count / TASKS_PER_THREAD_MIN);
    size_t started = 0;
    while (started + 1 < wanted && pthread_create(&helpers[started], NULL, take_tasks, &work) == 0)
        started++;
    take_tasks(&work);
    while (started > 0)
        pthread_join(helpers[--started], NULL);
}
