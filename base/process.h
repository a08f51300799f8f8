/* Starting drover's own child processes. */
#ifndef DROVER_BASE_PROCESS_H
#define DROVER_BASE_PROCESS_H

#include <sys/types.h>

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

/* The folder that holds this program. Release with free(). */
char *process_folder(void);

#endif
