/* One client cannot shut others out of the monitor, even from their own address. */
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/system/host.h"
#include "coordinator/db/database.h"
#include "monitor/clients.h"
#include "monitor/monitor.h"
#include "tests/support/testing.h"

#define TOKEN "0123456789abcdef0123456789abcdef"
#define ASK_RUNS "GET /api/runs?token=" TOKEN " HTTP/1.1\r\nHost: a\r\n\r\n"

/* Less than the time after which the monitor drops idle connections by itself. */
enum { ANSWER_MS = 20000, GREEDY = CLIENTS_MAX + 50 };

static int send_to(const struct monitor *monitor, const char *text)
{
    long port = strtol(strrchr(monitor_url(monitor), ':') + 1, NULL, 10);
    struct sockaddr_in place = {AF_INET, htons((uint16_t)port), {htonl(INADDR_LOOPBACK)}, {0}};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    require(fd >= 0 && connect(fd, (struct sockaddr *)&place, sizeof place) == 0);
    send(fd, text, strlen(text), MSG_NOSIGNAL);
    return fd;
}

static void expect_answer(int fd)
{
    char start[16] = "";
    require(poll(&(struct pollfd){fd, POLLIN, 0}, 1, ANSWER_MS) == 1);
    require(recv(fd, start, sizeof start - 1, 0) > 0);
    assert_contains(start, " 200 ");
    close(fd);
}

static void held_connections_make_room_for_others(void **state)
{
    static const char *const held[] = {"", "GET / HTTP/1.1\r\nX: ", ASK_RUNS ASK_RUNS,
                                       "GET / HTTP/1.1\r\nHost: a\r\n\r\n"};
    struct database *db = database_open_shared(scratch("jobs.db"), &test_error);
    require(db);
    struct monitor *monitor = monitor_start(
        &(struct monitor_settings){.address = "0",
                                   .token = TOKEN,
                                   .sources =
                                       &(struct monitor_source){.database = scratch("jobs.db")},
                                   .source_count = 1},
        &test_error);
    require(monitor);
    for (size_t kind = 0; kind < COUNT_OF(held); kind++) {
        int fds[GREEDY];
        for (size_t i = 0; i < GREEDY; i++)
            fds[i] = send_to(monitor, held[kind]);
        expect_answer(send_to(monitor, "GET /metrics HTTP/1.0\r\n\r\n"));
        expect_answer(send_to(monitor, ASK_RUNS));
        for (size_t i = 0; i < GREEDY; i++)
            close(fds[i]);
    }
    monitor_stop(monitor);
    database_close(db);
}

static void the_largest_group_loses_its_oldest(void **state)
{
    struct clients *all = clients_new();
    struct client *clients[CLIENTS_MAX + 1];
    int ends[3][2];
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends[i]) == 0);
    for (size_t i = 0; i < COUNT_OF(clients); i++) {
        clients[i] = client_add(all, i < COUNT_OF(ends) ? ends[i][0] : -1, i == 0 ? 2 : 1);
        if (i == 1)
            client_note_token(clients[i]);
    }
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        assert_int_equal(poll(&(struct pollfd){ends[i][1], POLLIN, 0}, 1, 0), i == 2);
        close(ends[i][0]);
        close(ends[i][1]);
    }
    for (size_t i = 0; i < COUNT_OF(clients); i++)
        client_remove(clients[i]);
    clients_free(all);
}

struct request {
    struct client *client;
    pthread_t thread;
    int *served, place;
};

static void *await_turn(void *context)
{
    struct request *request = context;
    if (client_await_turn(request->client)) {
        request->place = (*request->served)++;
        client_end_turn(request->client);
    }
    return NULL;
}

static void a_flood_of_requests_waits_behind_those_of_others(void **state)
{
    enum { FLOOD = 20, OTHER_QUERY = FLOOD, OTHER_AGENT, STRANGER };
    struct clients *all = clients_new();
    struct client *slow = client_add(all, -1, 1);
    client_enqueue(slow, 0, 0, 0);
    require(client_await_turn(slow));
    struct request requests[STRANGER + 1];
    int served = 0;
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        requests[i] = (struct request){.client = client_add(all, -1, i == STRANGER ? 2 : 1),
                                       .served = &served};
        client_enqueue(requests[i].client, 0, i == OTHER_AGENT, i == OTHER_QUERY);
        require(pthread_create(&requests[i].thread, NULL, await_turn, &requests[i]) == 0);
    }
    struct client *elsewhere = client_add(all, -1, 1);
    client_enqueue(elsewhere, 1, 0, 0);
    require(client_await_turn(elsewhere));
    client_end_turn(elsewhere);
    client_remove(elsewhere);
    client_end_turn(slow);
    client_remove(slow);
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        pthread_join(requests[i].thread, NULL);
        client_remove(requests[i].client);
    }
    assert_int_equal(served, COUNT_OF(requests));
    assert_int_equal(requests[STRANGER].place, 1);
    assert_int_equal(requests[OTHER_AGENT].place, 2);
    assert_int_equal(requests[OTHER_QUERY].place, 3);
    clients_free(all);
}

int main(void)
{
    host_allow_many_files();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(held_connections_make_room_for_others),
        cmocka_unit_test(the_largest_group_loses_its_oldest),
        cmocka_unit_test(a_flood_of_requests_waits_behind_those_of_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
