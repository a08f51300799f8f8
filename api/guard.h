/* The boundary between a host program and drover's code. */
#ifndef DROVER_API_GUARD_H
#define DROVER_API_GUARD_H

#include "api/drover.h"
#include "base/error.h"

/* Calls `body` with the locale and the floating-point modes of a worker, puts the thread's own
 * back, and returns whether it succeeded. A fatal failure (base/fatal.h) comes back as any other
 * does, so all that is to be released must be reachable from `context`. */
bool guard_call(int (*body)(void *context, struct error *err), void *context,
                struct drover_error *error);

/* The linker sends the library's failed assertions here (--wrap in scripts/compile.mk). */
_Noreturn void guard_assertion(const char *condition, const char *file, unsigned line,
                               const char *function) __asm__("__wrap___assert_fail");

#endif
