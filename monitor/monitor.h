/* The read-only web monitor. It answers on threads of its own, from their own connections to the
 * database. docs/monitor.md lists its routes. */
#ifndef DROVER_MONITOR_MONITOR_H
#define DROVER_MONITOR_MONITOR_H

#include "base/error.h"

#include <stdint.h>

/* The strings are borrowed. */
struct monitor_settings {
    const char *address; /* HOST:PORT, or a port on the loopback; port 0 takes a free one */
    const char *database;
    const char *token;
    const char *folder;      /* of a local run, which may have been moved; otherwise NULL */
    const char *coordinator; /* for the commands that it shows; may be NULL */
    int64_t run;             /* the only one to show, or 0 */
};

enum { MONITOR_TOKEN_CHARS = 32 };

void monitor_make_token(char token[MONITOR_TOKEN_CHARS + 1]);

struct monitor;

struct monitor *monitor_start(const struct monitor_settings *settings, struct error *err);
void monitor_stop(struct monitor *monitor);
/* With the token. */
const char *monitor_url(const struct monitor *monitor);

#endif
