#include "api/guard.h"

#include "base/fatal.h"
#include "compute/cpu/vector.h"

#include <fenv.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

static enum drover_fault public_fault(enum fault fault)
{
    switch (fault) {
    case FAULT_UTTERANCE:
    case FAULT_INPUT:
    case FAULT_ARTIFACT:
        return DROVER_FAULT_INPUT;
    case FAULT_OUT_OF_MEMORY:
        return DROVER_FAULT_MEMORY;
    case FAULT_GPU_BUSY:
    case FAULT_GPU_INIT:
    case FAULT_GPU_FAULT:
        return DROVER_FAULT_GPU;
    default:
        return DROVER_FAULT_SYSTEM;
    }
}

static bool call_with_trap(int (*body)(void *context, struct error *err), void *context,
                           struct fatal_trap *trap)
{
    if (setjmp(trap->back))
        return false;
    fatal_set_trap(trap);
    vector_prepare_process();
    return body(context, trap->err) == 0;
}

bool guard_call(int (*body)(void *context, struct error *err), void *context,
                struct drover_error *error)
{
    struct error err = {0};
    struct fatal_trap trap = {.err = &err};
    /* The host's locale may have a decimal comma, which lexicons and language models do not. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    locale_t hosts_locale = uselocale(plain);
    fenv_t hosts_arithmetic;
    fegetenv(&hosts_arithmetic);
    fesetenv(FE_DFL_ENV);
    bool succeeded = call_with_trap(body, context, &trap);
    fatal_set_trap(NULL);
    fesetenv(&hosts_arithmetic);
    uselocale(hosts_locale);
    freelocale(plain);
    if (!succeeded && error) {
        error->fault = public_fault(err.fault);
        snprintf(error->message, sizeof error->message, "%s", err.message);
    }
    return succeeded;
}

_Noreturn void guard_assertion(const char *condition, const char *file, unsigned line,
                               const char *function)
{
    struct error err;
    error_set(&err, FAULT_CRASHED, "%s:%u: %s() expected %s; please report this bug in drover",
              file, line, function, condition);
    fatal(err.fault, EXIT_FAILURE, err.message);
}
