#include "coordinator/server/io_pool.h"

#include "base/memory.h"

#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { IO_THREADS = 4, IO_REQUESTS_MAX = 96 };

struct queue {
    struct io_request *first, *last;
};

struct io_pool {
    struct io_context site;
    int bell, thread_count;
    pthread_t threads[IO_THREADS];
    int outstanding; /* the giver's own */

    pthread_mutex_t lock;
    pthread_cond_t wanted;
    struct queue waiting, finished;
    bool stopping;
};

static void enqueue(struct queue *queue, struct io_request *io_request)
{
    io_request->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = io_request;
    queue->last = io_request;
}

static struct io_request *dequeue(struct queue *queue)
{
    struct io_request *io_request = queue->first;
    queue->first = io_request ? io_request->next : NULL;
    return io_request;
}

static void *serve(void *context)
{
    struct io_pool *io_pool = context;
    pthread_mutex_lock(&io_pool->lock);
    while (!io_pool->stopping) {
        struct io_request *io_request = dequeue(&io_pool->waiting);
        if (!io_request) {
            pthread_cond_wait(&io_pool->wanted, &io_pool->lock);
            continue;
        }
        pthread_mutex_unlock(&io_pool->lock);
        io_request_run(&io_pool->site, io_request);
        pthread_mutex_lock(&io_pool->lock);
        enqueue(&io_pool->finished, io_request);
        eventfd_write(io_pool->bell, 1);
    }
    pthread_mutex_unlock(&io_pool->lock);
    return NULL;
}

struct io_pool *io_pool_start(const struct io_context *site, struct error *err)
{
    struct io_pool *io_pool = mem_alloc(1, sizeof *io_pool);
    *io_pool = (struct io_pool){.site = *site,
                                .bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .wanted = PTHREAD_COND_INITIALIZER};
    /* Signals are for the main thread. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    while (io_pool->thread_count < IO_THREADS &&
           pthread_create(&io_pool->threads[io_pool->thread_count], NULL, serve, io_pool) == 0)
        io_pool->thread_count++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (io_pool->bell >= 0 && io_pool->thread_count > 0)
        return io_pool;
    error_set(err, FAULT_SYSTEM,
              "cannot start a thread; raise the limits on processes and open files");
    io_pool_stop(io_pool);
    return NULL;
}

void io_pool_stop(struct io_pool *io_pool)
{
    if (!io_pool)
        return;
    pthread_mutex_lock(&io_pool->lock);
    io_pool->stopping = true;
    pthread_cond_broadcast(&io_pool->wanted);
    pthread_mutex_unlock(&io_pool->lock);
    for (int i = 0; i < io_pool->thread_count; i++)
        pthread_join(io_pool->threads[i], NULL);
    while (io_pool->waiting.first)
        io_request_free(dequeue(&io_pool->waiting));
    while (io_pool->finished.first)
        io_request_free(dequeue(&io_pool->finished));
    close(io_pool->bell);
    free(io_pool);
}

bool io_pool_is_busy(const struct io_pool *io_pool)
{
    return io_pool->outstanding >= IO_REQUESTS_MAX;
}

void io_pool_submit(struct io_pool *io_pool, struct io_request *io_request)
{
    io_pool->outstanding++;
    pthread_mutex_lock(&io_pool->lock);
    enqueue(&io_pool->waiting, io_request);
    pthread_cond_signal(&io_pool->wanted);
    pthread_mutex_unlock(&io_pool->lock);
}

int io_pool_eventfd(const struct io_pool *io_pool)
{
    return io_pool->bell;
}

struct io_request *io_pool_take(struct io_pool *io_pool)
{
    eventfd_t rings = 0;
    if (io_pool->outstanding == 0)
        return NULL;
    pthread_mutex_lock(&io_pool->lock);
    struct io_request *io_request = dequeue(&io_pool->finished);
    if (!io_pool->finished.first)
        eventfd_read(io_pool->bell, &rings);
    pthread_mutex_unlock(&io_pool->lock);
    io_pool->outstanding -= io_request != NULL;
    return io_request;
}
