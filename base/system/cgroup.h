/* The limits of this process's control groups, of version 1 or 2, as containers, systemd and Slurm
 * set them. A limit on any group above its own counts too.
 *
 * `root` is the folder that holds proc/ and sys/: "" for this host's. No limit gives INT64_MAX. */
#ifndef DROVER_BASE_SYSTEM_CGROUP_H
#define DROVER_BASE_SYSTEM_CGROUP_H

#include <stdint.h>

/* The quota of CPU time, rounded up to whole cores. */
int64_t cgroup_cores(const char *root);
int64_t cgroup_bytes(const char *root);

#endif
