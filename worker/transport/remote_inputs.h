/* The source (base/files/inputs.h) that brings a run's inputs from the coordinator's host. */
#ifndef DROVER_WORKER_TRANSPORT_REMOTE_INPUTS_H
#define DROVER_WORKER_TRANSPORT_REMOTE_INPUTS_H

#include "base/files/inputs.h"
#include "worker/transport/transfer.h"

/* Start from {transfer_client, scratch, roots}, for one job. */
struct remote_inputs {
    struct transfer_client *transfer_client;
    const char *scratch; /* a folder */
    const json_t *roots; /* the paths that the recipe names */

    /* A network failure must not pass for a bad file, so it fails the whole job. */
    bool failed;
    struct error failure;

    char *copy;         /* the path of the last file that was fetched */
    struct buffer path; /* the file last asked about, and the part of it that came */
    struct input_info info;
    int cause; /* its errno */
    struct buffer part;
    int64_t part_offset;
};

extern const struct input_source REMOTE_INPUTS;

void remote_inputs_free(struct remote_inputs *inputs);

#endif
