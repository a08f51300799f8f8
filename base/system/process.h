/* Starting drover's own child processes. */
#ifndef DROVER_BASE_SYSTEM_PROCESS_H
#define DROVER_BASE_SYSTEM_PROCESS_H

#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"

/* Descriptor `from` of the parent becomes descriptor `to` of the child. */
struct inherited_fd {
    int from, to;
};

enum { INHERITED_FDS_MAX = 4 };

/* Runs this same program with `argv` (NULL at the end). The kernel kills the child when the calling
 * thread ends, however it ends, so no orphan is left. The child has its own process group, which
 * leaves a terminal's Ctrl-C to the parent. Returns -1 on failure. */
pid_t process_spawn_self(const char *const *argv, const struct inherited_fd *fds, int fd_count,
                         struct error *err);

/* Kills a child and waits for it. Returns its wait status. */
int process_kill(pid_t child);

/* A file or folder that comes with this program or library: beside it in a build or a bundle, or in
 * `installed` (such as "lib/drover") below the prefix that it is installed in. The first if it is
 * in neither. A new string. */
char *process_companion(const char *name, const char *installed);

/* Runs a program found on PATH, with `input` as its standard input, and waits for it. Its standard
 * output replaces `output`. A failure's message has what it wrote to standard error. */
int process_run(const char *const *argv, const char *input, struct buffer *output,
                struct error *err);

/* This program's file. Release with free(). */
char *process_program(void);

#endif
