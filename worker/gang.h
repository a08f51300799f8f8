/* Joins a job's back end to those of the other replicas. The first rank makes the gang's id, and
 * the coordinator passes it on. */
#ifndef DROVER_WORKER_GANG_H
#define DROVER_WORKER_GANG_H

#include "worker/job.h"

#define NCCL_NETWORK_VARIABLE "NCCL_SOCKET_IFNAME"

int gang_join(struct job *job);
void gang_leave(struct job *job, bool has_failed);

#endif
