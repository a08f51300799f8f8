/* Errors as values.
 *
 * A function that can fail returns 0 or -1 (or NULL) and fills a struct error. The message is for
 * the user: place, cause, remedy. The fault class decides whether and how a job is retried. */
#ifndef DROVER_BASE_ERROR_H
#define DROVER_BASE_ERROR_H

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

enum fault {
    FAULT_UTTERANCE,
    FAULT_INPUT,
    FAULT_ARTIFACT,
    FAULT_LOST,
    FAULT_STALLED,
    FAULT_CRASHED,
    FAULT_GPU_BUSY,
    FAULT_GPU_INIT,
    FAULT_GPU_FAULT,
    FAULT_OUT_OF_MEMORY,
    FAULT_DIVERGED,
    FAULT_DISK_FULL,
    FAULT_SYSTEM,
    FAULT_COUNT
};

enum { ERROR_MESSAGE_BYTES = 4096 };

struct error {
    enum fault fault;
    char message[ERROR_MESSAGE_BYTES];
};

void error_set(struct error *err, enum fault fault, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Appends the text of errno. A full disk or a lack of memory overrides `fault`. */
void error_set_errno(struct error *err, enum fault fault, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Macros, so that compilers and analysers see the -1. */
#define fail(...) (error_set(__VA_ARGS__), -1)
#define fail_errno(...) (error_set_errno(__VA_ARGS__), -1)

/* The name in the database, on the wire and in DROVER_FAULT. */
const char *fault_name(enum fault fault);
bool fault_from_name(const char *name, enum fault *fault);

#ifdef __cplusplus
}
#endif
#endif
