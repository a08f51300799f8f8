#include "monitor/clients.h"

#include "base/clock.h"
#include "base/memory.h"

#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

/* A connection keeps its place this long after it opens or is answered. Otherwise a client that
 * reconnects at once would push others out before their requests had crossed a tunnel. */
enum { GRACE_MS = 250, RETRY_US = 5000 };

/* How far back a request stands for each one like it in the queue. */
enum { SAME_AGENT_TURNS = 16, SAME_QUERY_TURNS = SAME_AGENT_TURNS * CLIENTS_MAX };

enum client_state { CLIENT_IDLE, CLIENT_QUEUED, CLIENT_ANSWERING, CLIENT_EVICTED };

struct client {
    struct clients *all;
    int fd;
    uint64_t address;
    bool has_token;
    enum client_state state; /* idle covers sending a request and reading an answer */
    int64_t idle_since_ms;
    pthread_cond_t dequeued;

    int route;
    uint64_t agent, query;
    int64_t ticket, arrival; /* the lowest ticket goes first, and then the earliest */
};

struct clients {
    pthread_mutex_t lock; /* for all of this, and of each client */
    struct client *items[CLIENTS_MAX];
    size_t count;
    bool is_stopped, is_busy[CLIENT_ROUTES_MAX];
    int64_t turns[CLIENT_ROUTES_MAX], arrivals;
};

struct clients *clients_new(void)
{
    struct clients *all = mem_alloc(1, sizeof *all);
    pthread_mutex_init(&all->lock, NULL);
    return all;
}

void clients_free(struct clients *all)
{
    pthread_mutex_destroy(&all->lock);
    free(all);
}

static void unlist(struct client *client)
{
    struct clients *all = client->all;
    for (size_t i = 0; i < all->count; i++) {
        if (all->items[i] == client)
            all->items[i] = all->items[--all->count];
    }
}

static void evict(struct client *client)
{
    unlist(client);
    client->state = CLIENT_EVICTED;
    shutdown(client->fd, SHUT_RDWR);
    pthread_cond_signal(&client->dequeued);
}

void clients_stop(struct clients *all)
{
    pthread_mutex_lock(&all->lock);
    all->is_stopped = true;
    while (all->count > 0)
        evict(all->items[0]);
    pthread_mutex_unlock(&all->lock);
}

static bool goes_before(const struct client *a, const struct client *b)
{
    return a->ticket != b->ticket ? a->ticket < b->ticket : a->arrival < b->arrival;
}

/* In the groups that are over half as large as the largest, the connection that has been idle
 * longest, or else the last in a queue. NULL if all of them must be left for now. */
static struct client *choose_evicted(const struct clients *all)
{
    size_t sizes[CLIENTS_MAX] = {0};
    size_t largest = 0;
    for (size_t i = 0; i < all->count; i++) {
        for (size_t other = 0; other < all->count; other++)
            sizes[i] += all->items[i]->address == all->items[other]->address &&
                        all->items[i]->has_token == all->items[other]->has_token;
        largest = MAX(largest, sizes[i]);
    }
    struct client *idle = NULL;
    struct client *queued = NULL;
    size_t queued_count = 0;
    for (size_t i = 0; i < all->count; i++) {
        struct client *c = all->items[i];
        if (2 * sizes[i] <= largest)
            continue;
        if (c->state == CLIENT_IDLE && (!idle || c->idle_since_ms < idle->idle_since_ms))
            idle = c;
        if (c->state == CLIENT_QUEUED && (!queued || goes_before(queued, c)))
            queued = c;
        queued_count += c->state == CLIENT_QUEUED;
    }
    if (idle && clock_steady_ms() - idle->idle_since_ms >= GRACE_MS)
        return idle;
    /* A few waiting requests among many idle connections are not what fills the monitor. */
    return 2 * queued_count > largest ? queued : NULL;
}

struct client *client_add(struct clients *all, int fd, uint64_t address)
{
    struct client *client = mem_alloc(1, sizeof *client);
    *client = (struct client){.all = all, .fd = fd, .address = address};
    pthread_cond_init(&client->dequeued, NULL);
    pthread_mutex_lock(&all->lock);
    while (all->count == CLIENTS_MAX) {
        struct client *evicted = choose_evicted(all);
        if (evicted) {
            evict(evicted);
        } else {
            pthread_mutex_unlock(&all->lock);
            usleep(RETRY_US);
            pthread_mutex_lock(&all->lock);
        }
    }
    client->idle_since_ms = clock_steady_ms();
    all->items[all->count++] = client;
    if (all->is_stopped)
        evict(client);
    pthread_mutex_unlock(&all->lock);
    return client;
}

void client_remove(struct client *client)
{
    pthread_mutex_lock(&client->all->lock);
    unlist(client);
    pthread_mutex_unlock(&client->all->lock);
    pthread_cond_destroy(&client->dequeued);
    free(client);
}

void client_note_token(struct client *client)
{
    pthread_mutex_lock(&client->all->lock);
    client->has_token = true;
    pthread_mutex_unlock(&client->all->lock);
}

static void start_next_turn(struct clients *all, int route)
{
    struct client *next = NULL;
    for (size_t i = 0; i < all->count; i++) {
        struct client *c = all->items[i];
        if (c->state == CLIENT_QUEUED && c->route == route && (!next || goes_before(c, next)))
            next = c;
    }
    all->is_busy[route] = next != NULL;
    if (!next)
        return;
    all->turns[route]++;
    next->state = CLIENT_ANSWERING;
    pthread_cond_signal(&next->dequeued);
}

void client_enqueue(struct client *client, int route, uint64_t agent, uint64_t query)
{
    struct clients *all = client->all;
    pthread_mutex_lock(&all->lock);
    client->ticket = all->turns[route];
    for (size_t i = 0; i < all->count; i++) {
        const struct client *c = all->items[i];
        if (c->state == CLIENT_QUEUED && c->route == route && c->address == client->address)
            client->ticket += c->agent != agent   ? 1
                              : c->query != query ? SAME_AGENT_TURNS
                                                  : SAME_QUERY_TURNS;
    }
    if (client->state == CLIENT_IDLE)
        client->state = CLIENT_QUEUED;
    client->route = route;
    client->agent = agent;
    client->query = query;
    client->arrival = all->arrivals++;
    if (!all->is_busy[route])
        start_next_turn(all, route);
    pthread_mutex_unlock(&all->lock);
}

bool client_await_turn(struct client *client)
{
    pthread_mutex_lock(&client->all->lock);
    while (client->state == CLIENT_QUEUED)
        pthread_cond_wait(&client->dequeued, &client->all->lock);
    bool has_turn = client->state == CLIENT_ANSWERING;
    pthread_mutex_unlock(&client->all->lock);
    return has_turn;
}

void client_end_turn(struct client *client)
{
    pthread_mutex_lock(&client->all->lock);
    if (client->state == CLIENT_ANSWERING)
        client->state = CLIENT_IDLE;
    client->idle_since_ms = clock_steady_ms();
    start_next_turn(client->all, client->route);
    pthread_mutex_unlock(&client->all->lock);
}
