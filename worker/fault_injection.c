#include "worker/fault_injection.h"

#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

int fault_injection_from_environment(struct fault_injection *injection, struct error *err)
{
    *injection = (struct fault_injection){.iteration = -1};
    const char *setting = getenv("DROVER_FAULT");
    char class[32];
    if (!setting || !*setting)
        return 0;
    if (fnmatch("+([a-z-])@+([!:])?(:+([0-9]))", setting, FNM_EXTMATCH) != 0 ||
        sscanf(setting, "%31[^@]@%31[^:]", class, injection->stage) != 2 ||
        !fault_from_name(class, &injection->fault))
        return fail(err, FAULT_INPUT,
                    "DROVER_FAULT is '%s'; write CLASS@STAGE[:ITERATION], as in crashed@nnet:1",
                    setting);
    if (strchr(setting, ':'))
        injection->iteration = (int32_t)strtol(strchr(setting, ':') + 1, NULL, 10);
    return 0;
}

int fault_injection_apply(const struct fault_injection *injection, const json_t *spec,
                          struct error *err)
{
    if (!*injection->stage || strcmp(injection->stage, json_get_text(spec, "stage")) != 0 ||
        (injection->iteration >= 0 && injection->iteration != json_get_int(spec, "iteration")))
        return 0;
    error_set(err, injection->fault, "DROVER_FAULT asked for this failure");
    if (injection->fault == FAULT_CRASHED) {
        fprintf(stderr, "%s\n", err->message);
        _exit(EXIT_FAILURE);
    }
    while (injection->fault == FAULT_STALLED)
        pause();
    return -1;
}
