#include "coordinator/server/io_pool.h"

#include "base/memory.h"

#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { CLERK_COUNT = 4, ERRANDS_MAX = 96 };

struct queue {
    struct errand *first, *last;
};

struct clerks {
    struct errand_site site;
    int bell, thread_count;
    pthread_t threads[CLERK_COUNT];
    int outstanding; /* the giver's own */

    pthread_mutex_t lock;
    pthread_cond_t wanted;
    struct queue waiting, finished;
    bool stopping;
};

static void enqueue(struct queue *queue, struct errand *errand)
{
    errand->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = errand;
    queue->last = errand;
}

static struct errand *dequeue(struct queue *queue)
{
    struct errand *errand = queue->first;
    queue->first = errand ? errand->next : NULL;
    return errand;
}

static void *serve(void *context)
{
    struct clerks *clerks = context;
    pthread_mutex_lock(&clerks->lock);
    while (!clerks->stopping) {
        struct errand *errand = dequeue(&clerks->waiting);
        if (!errand) {
            pthread_cond_wait(&clerks->wanted, &clerks->lock);
            continue;
        }
        pthread_mutex_unlock(&clerks->lock);
        errand_run(&clerks->site, errand);
        pthread_mutex_lock(&clerks->lock);
        enqueue(&clerks->finished, errand);
        eventfd_write(clerks->bell, 1);
    }
    pthread_mutex_unlock(&clerks->lock);
    return NULL;
}

struct clerks *clerks_start(const struct errand_site *site, struct error *err)
{
    struct clerks *clerks = mem_alloc(1, sizeof *clerks);
    *clerks = (struct clerks){.site = *site,
                              .bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .wanted = PTHREAD_COND_INITIALIZER};
    /* Signals are for the main thread. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    while (clerks->thread_count < CLERK_COUNT &&
           pthread_create(&clerks->threads[clerks->thread_count], NULL, serve, clerks) == 0)
        clerks->thread_count++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (clerks->bell >= 0 && clerks->thread_count > 0)
        return clerks;
    error_set(err, FAULT_SYSTEM,
              "cannot start a thread; raise the limits on processes and open files");
    clerks_stop(clerks);
    return NULL;
}

void clerks_stop(struct clerks *clerks)
{
    if (!clerks)
        return;
    pthread_mutex_lock(&clerks->lock);
    clerks->stopping = true;
    pthread_cond_broadcast(&clerks->wanted);
    pthread_mutex_unlock(&clerks->lock);
    for (int i = 0; i < clerks->thread_count; i++)
        pthread_join(clerks->threads[i], NULL);
    while (clerks->waiting.first)
        errand_free(dequeue(&clerks->waiting));
    while (clerks->finished.first)
        errand_free(dequeue(&clerks->finished));
    close(clerks->bell);
    free(clerks);
}

bool clerks_are_busy(const struct clerks *clerks)
{
    return clerks->outstanding >= ERRANDS_MAX;
}

void clerks_give(struct clerks *clerks, struct errand *errand)
{
    clerks->outstanding++;
    pthread_mutex_lock(&clerks->lock);
    enqueue(&clerks->waiting, errand);
    pthread_cond_signal(&clerks->wanted);
    pthread_mutex_unlock(&clerks->lock);
}

int clerks_bell(const struct clerks *clerks)
{
    return clerks->bell;
}

struct errand *clerks_take(struct clerks *clerks)
{
    eventfd_t rings = 0;
    if (clerks->outstanding == 0)
        return NULL;
    pthread_mutex_lock(&clerks->lock);
    struct errand *errand = dequeue(&clerks->finished);
    if (!clerks->finished.first)
        eventfd_read(clerks->bell, &rings);
    pthread_mutex_unlock(&clerks->lock);
    clerks->outstanding -= errand != NULL;
    return errand;
}
