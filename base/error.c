#include "base/error.h"

#include "base/fatal.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char *const FAULT_NAMES[FAULT_COUNT] = {
    [FAULT_UTTERANCE] = "utterance", [FAULT_INPUT] = "input",
    [FAULT_ARTIFACT] = "artifact",   [FAULT_LOST] = "lost",
    [FAULT_STALLED] = "stalled",     [FAULT_CRASHED] = "crashed",
    [FAULT_GPU_BUSY] = "gpu-busy",   [FAULT_GPU_INIT] = "gpu-init",
    [FAULT_GPU_FAULT] = "gpu-fault", [FAULT_OUT_OF_MEMORY] = "out-of-memory",
    [FAULT_DIVERGED] = "diverged",   [FAULT_DISK_FULL] = "disk-full",
    [FAULT_SYSTEM] = "system",
};

void error_set(struct error *err, enum fault fault, const char *format, ...)
{
    /* A separate buffer is needed, since an argument may be err->message itself. */
    char message[ERROR_MESSAGE_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    size_t length = strlen(message);
    /* A message that was cut short loses the rest of its last character, and so stays UTF-8. */
    if (length == sizeof message - 1) {
        while (length > 0 && (message[--length] & 0xc0) == 0x80)
            continue;
    }
    memcpy(err->message, message, length);
    err->message[length] = '\0';
    err->fault = fault;
}

void error_set_errno(struct error *err, enum fault fault, const char *format, ...)
{
    int cause = errno;
    char action[ERROR_MESSAGE_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(action, sizeof action, format, args);
    va_end(args);
    if (cause == ENOSPC || cause == EDQUOT)
        fault = FAULT_DISK_FULL;
    else if (cause == ENOMEM)
        fault = FAULT_OUT_OF_MEMORY;
    error_set(err, fault, "%s: %s", action, strerror(cause));
}

const char *fault_name(enum fault fault)
{
    return FAULT_NAMES[fault];
}

bool fault_from_name(const char *name, enum fault *fault)
{
    for (int i = 0; i < FAULT_COUNT; i++) {
        if (strcmp(name, FAULT_NAMES[i]) == 0) {
            *fault = (enum fault)i;
            return true;
        }
    }
    return false;
}

static _Thread_local struct fatal_trap *thread_trap;

void fatal_set_trap(struct fatal_trap *trap)
{
    thread_trap = trap;
}

_Noreturn void fatal(enum fault fault, int exit_status, const char *message)
{
    if (thread_trap) {
        error_set(thread_trap->err, fault, "%s", message);
        longjmp(thread_trap->back, 1);
    }
    fprintf(stderr, "drover: %s\n", message);
    _exit(exit_status);
}
