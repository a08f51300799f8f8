/* What this host has and allows. */
#ifndef DROVER_BASE_SYSTEM_HOST_H
#define DROVER_BASE_SYSTEM_HOST_H

#include "base/error.h"

#include <stdint.h>

/* What this process and its children may use, within any control group or Slurm job. */
int32_t host_cores(void);
int64_t host_megabytes(void);
/* How many processes the kernel has killed for lack of memory. */
int64_t host_memory_kills(void);
/* Raises the limit on open files as far as it goes. */
void host_allow_many_files(void);

/* The kind of network file system that holds a path, or NULL. */
const char *host_network_file_system(const char *path);
/* Makes a folder for this user alone below the temporary one, and returns a new string. */
char *host_private_folder(const char *name, struct error *err);
/* Below this user's home folder. A new string. */
char *host_home_path(const char *name);

uint64_t host_random(void);

#endif
