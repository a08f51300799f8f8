#include "monitor/monitor.h"

#include "base/clock.h"
#include "base/digest.h"
#include "base/memory.h"
#include "base/system/host.h"
#include "monitor/answers.h"
#include "monitor/clients.h"
#include "monitor/page.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <microhttpd.h>
#include <netdb.h>
#include <string.h>
#include <unistd.h>

#define TEXT_TYPE "text/plain; charset=utf-8"
#define JSON_TYPE "application/json"

/* Anyone may ask for the metrics, so they are counted only so often. */
enum { METRICS_LIFE_MS = 1000, IDLE_SECONDS = 30 };
/* The library also counts the evicted connections whose threads have yet to end. */
enum { CONNECTIONS_MAX = 3 * CLIENTS_MAX };

struct monitor {
    struct monitor_settings settings;
    struct MHD_Daemon *daemon;
    char *url;
    struct clients *clients;
    struct index_cache cache;
    struct buffer metrics; /* for the thread whose turn it is at their route */
    int64_t metrics_ms;
};

static const struct route {
    const char *path;
    json_t *(*answer)(const struct monitor_request *q);
    int (*write)(const struct monitor_request *q, struct buffer *out);
    const char *type;
    bool covers_all_runs;
} ROUTES[] = {{"/metrics", NULL, answer_metrics, "text/plain; version=0.0.4; charset=utf-8", true},
              {"/api/runs", answer_runs, NULL, JSON_TYPE, true},
              {"/api/run", answer_run, .type = JSON_TYPE},
              {"/api/settings", answer_settings, .type = JSON_TYPE},
              {"/api/timeline", answer_timeline, .type = JSON_TYPE},
              {"/api/failures", answer_failures, .type = JSON_TYPE},
              {"/api/utterances", answer_utterances, .type = JSON_TYPE},
              {"/api/utterance", answer_utterance, .type = JSON_TYPE},
              {"/api/audio", .write = answer_audio, .type = "audio/wav"},
              {"/api/errors", answer_errors, .type = JSON_TYPE},
              {"/api/hypothesis", answer_hypothesis, .type = JSON_TYPE},
              {"/api/test-audio", .write = answer_test_audio, .type = "audio/wav"}};
_Static_assert(COUNT_OF(ROUTES) <= CLIENT_ROUTES_MAX, "each route has a queue");

void monitor_make_token(char token[MONITOR_TOKEN_CHARS + 1])
{
    snprintf(token, MONITOR_TOKEN_CHARS + 1, "%016" PRIx64 "%016" PRIx64, host_random(),
             host_random());
}

static const char *argument(struct MHD_Connection *connection, const char *name)
{
    const char *value = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, name);
    return value ? value : "";
}

/* In a time that does not depend on where they differ. */
static bool has_token(const struct monitor *m, struct MHD_Connection *connection)
{
    static const char scheme[] = "Bearer ";
    const char *header =
        MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_AUTHORIZATION);
    const char *given = header && strncmp(header, scheme, strlen(scheme)) == 0
                            ? header + strlen(scheme)
                            : argument(connection, "token");
    if (strlen(given) != MONITOR_TOKEN_CHARS)
        return false;
    int differs = 0;
    for (size_t i = 0; i < MONITOR_TOKEN_CHARS; i++)
        differs |= given[i] ^ m->settings.token[i];
    return differs == 0;
}

static int write_answer(const struct route *route, const struct monitor_request *q,
                        struct buffer *body)
{
    if (route->write)
        return route->write(q, body);
    json_auto_t *answer = route->answer(q);
    if (!answer)
        return -1;
    SCOPED_FREE char *text = json_dumps(answer, JSON_COMPACT | JSON_REAL_PRECISION(15));
    buffer_add_text(body, text ? text : "");
    return 0;
}

static int ask(struct monitor *m, struct MHD_Connection *connection, const struct route *route,
               struct buffer *body, struct error *err)
{
    struct monitor_request q = {.settings = &m->settings,
                                .cache = &m->cache,
                                .run = strtoll(argument(connection, "run"), NULL, 10),
                                .before = strtoll(argument(connection, "before"), NULL, 10),
                                .first = strtoll(argument(connection, "first"), NULL, 10),
                                .row = strtoll(argument(connection, "row"), NULL, 10),
                                .from =
                                    fmin(fmax(strtod(argument(connection, "from"), NULL), 0), 1e6),
                                .search = argument(connection, "search"),
                                .test_set = argument(connection, "set"),
                                .err = err};
    if (route->covers_all_runs)
        return write_answer(route, &q, body);
    int64_t source = strtoll(argument(connection, "source"), NULL, 10);
    if (!is_index(source, m->settings.source_count))
        return fail(err, FAULT_INPUT, "there is no such run");
    q.source = &m->settings.sources[source];
    q.db = database_open_reader(q.source->database, err);
    if (!q.db)
        return -1;
    database_begin(q.db);
    q.run_row = request_run(&q);
    bool failed = !q.run_row || write_answer(route, &q, body);
    json_decref(q.run_row);
    failed |= database_commit(q.db, err) != 0;
    database_close(q.db);
    return failed ? -1 : 0;
}

static unsigned refuse(unsigned status, const char *why, struct buffer *body)
{
    buffer_clear(body);
    buffer_printf(body, "%s\n", why);
    return status;
}

static unsigned count(struct monitor *m, struct MHD_Connection *connection, struct buffer *body)
{
    struct error err;
    if (m->metrics.size == 0 || clock_steady_ms() > m->metrics_ms + METRICS_LIFE_MS) {
        buffer_clear(&m->metrics);
        if (ask(m, connection, &ROUTES[0], &m->metrics, &err))
            buffer_clear(&m->metrics);
        m->metrics_ms = clock_steady_ms();
    }
    buffer_add_text(body, buffer_text(&m->metrics));
    return body->size ? MHD_HTTP_OK
                      : refuse(MHD_HTTP_SERVICE_UNAVAILABLE, "the database cannot be read", body);
}

static enum MHD_Result hash_argument(void *hash, enum MHD_ValueKind kind, const char *name,
                                     const char *value)
{
    (void)kind;
    *(uint64_t *)hash += digest_hash_text(name) * (digest_hash_text(value ? value : "") | 1);
    return MHD_YES;
}

static unsigned answer_in_turn(struct monitor *m, struct MHD_Connection *connection,
                               struct client *client, const struct route *route,
                               struct buffer *body)
{
    uint64_t query = 0;
    MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, hash_argument, &query);
    const char *agent =
        MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_USER_AGENT);
    client_enqueue(client, (int)(route - ROUTES), digest_hash_text(agent ? agent : ""), query);
    if (!client_await_turn(client))
        return refuse(MHD_HTTP_SERVICE_UNAVAILABLE, "the monitor is busy; ask again", body);
    struct error err;
    unsigned status = MHD_HTTP_OK;
    if (route == &ROUTES[0])
        status = count(m, connection, body);
    else if (ask(m, connection, route, body, &err))
        status = refuse(err.fault == FAULT_INPUT || err.fault == FAULT_UTTERANCE
                            ? MHD_HTTP_NOT_FOUND
                            : MHD_HTTP_SERVICE_UNAVAILABLE,
                        err.message, body);
    client_end_turn(client);
    return status;
}

static unsigned answer(struct monitor *m, struct MHD_Connection *connection, const char *path,
                       struct buffer *body, const char **type)
{
    const struct route *route = NULL;
    for (size_t i = 0; i < COUNT_OF(ROUTES); i++)
        route = strcmp(path, ROUTES[i].path) == 0 ? &ROUTES[i] : route;
    *type = route ? route->type : TEXT_TYPE;
    struct client *client =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    if (has_token(m, connection))
        client_note_token(client);
    else if (route != &ROUTES[0])
        return refuse(MHD_HTTP_UNAUTHORIZED,
                      "this needs the token; open the address that drover printed at its start",
                      body);
    return route ? answer_in_turn(m, connection, client, route, body)
                 : refuse(MHD_HTTP_NOT_FOUND, "there is no such page", body);
}

static void track_connection(void *clients, struct MHD_Connection *connection, void **client,
                             enum MHD_ConnectionNotificationCode event)
{
    if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
        client_remove(*client);
        return;
    }
    const struct sockaddr *peer =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
    char host[NI_MAXHOST] = "";
    getnameinfo(
        peer, peer->sa_family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6),
        host, sizeof host, NULL, 0, NI_NUMERICHOST);
    int fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    *client = client_add(clients, fd, digest_hash_text(host));
}

static enum MHD_Result handle(void *context, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_bytes, void **state)
{
    (void)version, (void)upload, (void)upload_bytes, (void)state;
    char nonce[MONITOR_TOKEN_CHARS + 1];
    monitor_make_token(nonce);
    SCOPED(buffer_free) struct buffer body = {0};
    const char *type = "text/html; charset=utf-8";
    unsigned status = MHD_HTTP_OK;
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
        status = refuse(MHD_HTTP_METHOD_NOT_ALLOWED, "the monitor only reads", &body);
    else if (strcmp(path, "/") == 0)
        page_write(nonce, &body);
    else
        status = answer(context, connection, path, &body, &type);
    struct MHD_Response *response =
        MHD_create_response_from_buffer(body.size, body.data, MHD_RESPMEM_MUST_COPY);
    SCOPED_FREE char *policy =
        mem_printf("default-src 'none'; script-src 'nonce-%s'; style-src 'nonce-%s'; "
                   "connect-src 'self'; img-src data:; "
                   "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
                   nonce, nonce);
    const char *const headers[][2] = {
        {MHD_HTTP_HEADER_CONTENT_TYPE, status == MHD_HTTP_OK ? type : TEXT_TYPE},
        {"Content-Security-Policy", policy},
        {"X-Content-Type-Options", "nosniff"},
        {"Referrer-Policy", "no-referrer"},
        {MHD_HTTP_HEADER_CACHE_CONTROL, "no-store"}};
    for (size_t i = 0; response && i < COUNT_OF(headers); i++)
        MHD_add_response_header(response, headers[i][0], headers[i][1]);
    enum MHD_Result result = response ? MHD_queue_response(connection, status, response) : MHD_NO;
    MHD_destroy_response(response);
    return result;
}

static int bind_to(const struct addrinfo *place)
{
    int fd = socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
                   bind(fd, place->ai_addr, place->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0))
        return fd;
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

/* Returns the socket, or -1. */
static int listen_at(const char *address, struct error *err)
{
    enum { PORT_MAX = 65535 };
    const char *colon = strrchr(address, ':');
    const char *port = colon ? colon + 1 : address;
    int bracket = *address == '[' && colon > address + 1;
    SCOPED_FREE char *host =
        mem_printf("%.*s", colon ? (int)(colon - address) - 2 * bracket : 0, address + bracket);
    const char *name = !*host || strcmp(host, "localhost") == 0 ? "127.0.0.1"
                       : strcmp(host, "*") == 0                 ? "0.0.0.0"
                                                                : host;
    struct addrinfo *places = NULL;
    bool is_known =
        *port && !port[strspn(port, "0123456789")] && strtol(port, NULL, 10) <= PORT_MAX &&
        getaddrinfo(name, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &places) == 0;
    if (!is_known)
        return fail(err, FAULT_INPUT,
                    "--http is '%s'; make it PORT or HOST:PORT, with one of this host's addresses",
                    address);
    int fd = bind_to(places);
    if (fd < 0)
        error_set_errno(err, FAULT_SYSTEM,
                        "give --http another address; the monitor cannot listen at %s", address);
    freeaddrinfo(places);
    return fd;
}

static char *url_of(int fd, const char *token)
{
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    char host[NI_MAXHOST] = "";
    char port[NI_MAXSERV] = "";
    getsockname(fd, (struct sockaddr *)&bound, &size);
    getnameinfo((struct sockaddr *)&bound, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    if (strcmp(host, "0.0.0.0") == 0 || strcmp(host, "::") == 0)
        gethostname(host, sizeof host - 1);
    bool brackets = strchr(host, ':');
    return mem_printf("http://%s%s%s:%s/?token=%s", brackets ? "[" : "", host, brackets ? "]" : "",
                      port, token);
}

struct monitor *monitor_start(const struct monitor_settings *settings, struct error *err)
{
    int fd = listen_at(settings->address, err);
    if (fd < 0)
        return NULL;
    struct monitor *m = mem_alloc(1, sizeof *m);
    *m = (struct monitor){
        .settings = *settings, .url = url_of(fd, settings->token), .clients = clients_new()};
    pthread_mutex_init(&m->cache.lock, NULL);
    /* poll(), since a coordinator may hold more descriptors than select() can take. */
    m->daemon = MHD_start_daemon(
        MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC, 0, NULL, NULL,
        handle, m, MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT,
        (unsigned)CONNECTIONS_MAX, MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
        MHD_OPTION_NOTIFY_CONNECTION, track_connection, m->clients, MHD_OPTION_END);
    if (m->daemon)
        return m;
    error_set_errno(err, FAULT_SYSTEM, "the monitor cannot start");
    monitor_stop(m);
    return NULL;
}

void monitor_stop(struct monitor *monitor)
{
    if (!monitor)
        return;
    clients_stop(monitor->clients);
    if (monitor->daemon)
        MHD_stop_daemon(monitor->daemon);
    clients_free(monitor->clients);
    utterance_index_free(monitor->cache.utterances);
    error_index_free(monitor->cache.errors);
    pthread_mutex_destroy(&monitor->cache.lock);
    buffer_free(&monitor->metrics);
    free(monitor->url);
    free(monitor);
}

const char *monitor_url(const struct monitor *monitor)
{
    return monitor->url;
}
