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
    struct io_context context;
    int event_fd, thread_count;
    pthread_t threads[IO_THREADS];
    int outstanding; /* used by the submitting thread alone */

    pthread_mutex_t lock;
    pthread_cond_t wanted;
    struct queue waiting, finished;
    bool stopping;
};

static void enqueue(struct queue *queue, struct io_request *request)
{
    request->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = request;
    queue->last = request;
}

static struct io_request *dequeue(struct queue *queue)
{
    struct io_request *request = queue->first;
    queue->first = request ? request->next : NULL;
    return request;
}

static void *serve(void *argument)
{
    struct io_pool *pool = argument;
    pthread_mutex_lock(&pool->lock);
    while (!pool->stopping) {
        struct io_request *request = dequeue(&pool->waiting);
        if (!request) {
            pthread_cond_wait(&pool->wanted, &pool->lock);
            continue;
        }
        pthread_mutex_unlock(&pool->lock);
        io_request_run(&pool->context, request);
        pthread_mutex_lock(&pool->lock);
        enqueue(&pool->finished, request);
        eventfd_write(pool->event_fd, 1);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

struct io_pool *io_pool_start(const struct io_context *context, struct error *err)
{
    struct io_pool *pool = mem_alloc(1, sizeof *pool);
    *pool = (struct io_pool){.context = *context,
                             .event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             .wanted = PTHREAD_COND_INITIALIZER};
    /* Signals are for the main thread. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    while (pool->thread_count < IO_THREADS &&
           pthread_create(&pool->threads[pool->thread_count], NULL, serve, pool) == 0)
        pool->thread_count++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (pool->event_fd >= 0 && pool->thread_count > 0)
        return pool;
    error_set(err, FAULT_SYSTEM,
              "cannot start a thread; raise the limits on processes and open files");
    io_pool_stop(pool);
    return NULL;
}

void io_pool_stop(struct io_pool *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    pthread_cond_broadcast(&pool->wanted);
    pthread_mutex_unlock(&pool->lock);
    for (int i = 0; i < pool->thread_count; i++)
        pthread_join(pool->threads[i], NULL);
    while (pool->waiting.first)
        io_request_free(dequeue(&pool->waiting));
    while (pool->finished.first)
        io_request_free(dequeue(&pool->finished));
    close(pool->event_fd);
    free(pool);
}

bool io_pool_is_busy(const struct io_pool *pool)
{
    return pool->outstanding >= IO_REQUESTS_MAX;
}

void io_pool_submit(struct io_pool *pool, struct io_request *request)
{
    pool->outstanding++;
    pthread_mutex_lock(&pool->lock);
    enqueue(&pool->waiting, request);
    pthread_cond_signal(&pool->wanted);
    pthread_mutex_unlock(&pool->lock);
}

int io_pool_eventfd(const struct io_pool *pool)
{
    return pool->event_fd;
}

struct io_request *io_pool_take(struct io_pool *pool)
{
    eventfd_t count = 0;
    if (pool->outstanding == 0)
        return NULL;
    pthread_mutex_lock(&pool->lock);
    struct io_request *request = dequeue(&pool->finished);
    if (!pool->finished.first)
        eventfd_read(pool->event_fd, &count);
    pthread_mutex_unlock(&pool->lock);
    pool->outstanding -= request != NULL;
    return request;
}
