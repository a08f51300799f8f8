/* The read-only web monitor. It answers on threads of its own, from their own connections to the
 * databases. docs/monitor.md lists its routes. */
#ifndef DROVER_MONITOR_MONITOR_H
#define DROVER_MONITOR_MONITOR_H

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

/* A job database, with the runs of a coordinator or of an output folder. */
struct monitor_source {
    const char *database;
    const char *folder;      /* of a local run, which may have been moved; otherwise NULL */
    const char *coordinator; /* for the commands that it shows; may be NULL */
    int64_t run;             /* the only one to show, or 0 */
};

/* The strings and the sources are borrowed. */
struct monitor_settings {
    const char *address; /* HOST:PORT, or a port on the loopback; port 0 takes a free one */
    const char *token;
    const struct monitor_source *sources;
    size_t source_count;
};

enum { MONITOR_TOKEN_CHARS = 32 };

void monitor_make_token(char token[MONITOR_TOKEN_CHARS + 1]);

struct monitor;

struct monitor *monitor_start(const struct monitor_settings *settings, struct error *err);
void monitor_stop(struct monitor *monitor);
/* With the token. */
const char *monitor_url(const struct monitor *monitor);

#endif
