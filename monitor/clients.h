/* Shares the monitor among its connections, each of which has a thread.
 *
 * A limit for each address would not do, since all who come through `ssh -L` have one address. So
 * nobody is turned away: when the monitor is full, a new connection takes the place of one from the
 * largest groups. A group is the connections from one address that have shown the token, or those
 * that have not.
 *
 * A route answers one request at a time, which bounds the work under way and keeps a costly route
 * from delaying the others. Its queue is fair: a request stands further back for each one already
 * there from its address, further if that one is from the same program, and
 * much further if it also asks the same. */
#ifndef DROVER_MONITOR_CLIENTS_H
#define DROVER_MONITOR_CLIENTS_H

#include <stdbool.h>
#include <stdint.h>

enum { CLIENTS_MAX = 256, CLIENT_ROUTES_MAX = 16 };

struct clients;
struct client;

struct clients *clients_new(void);
/* Ends every wait for a turn, now and later. */
void clients_stop(struct clients *all);
void clients_free(struct clients *all);

/* `address` is a hash of the peer's. To make room it may wait a moment, and shut another's socket
 * down. Call it from one thread, and client_remove() before the socket is closed. */
struct client *client_add(struct clients *all, int fd, uint64_t address);
void client_remove(struct client *client);
void client_note_token(struct client *client);

/* `agent` is a hash of the User-Agent, and `query` of what is asked. client_await_turn() must
 * follow. */
void client_enqueue(struct client *client, int route, uint64_t agent, uint64_t query);
/* False if the client has lost its place; otherwise client_end_turn() must follow. */
bool client_await_turn(struct client *client);
void client_end_turn(struct client *client);

#endif
