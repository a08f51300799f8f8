#include "worker/fault_injection.h"

#include <string.h>
#include <unistd.h>

#include "base/memory.h"

static bool parse(char *text, struct fault_injection *fault_injection)
{
    const char *fault = strsep(&text, "@");
    const char *stage = strsep(&text, ":");
    if (!stage || !*stage || strlen(stage) >= sizeof fault_injection->stage ||
        !fault_from_name(fault, &fault_injection->fault))
        return false;
    snprintf(fault_injection->stage, sizeof fault_injection->stage, "%s", stage);
    if (!text)
        return true;
    char *end = NULL;
    long iteration = strtol(text, &end, 10);
    fault_injection->iteration = (int32_t)iteration;
    return end != text && !*end && iteration >= 0 && iteration < INT32_MAX;
}

int fault_injection_from_environment(struct fault_injection *fault_injection, struct error *err)
{
    *fault_injection = (struct fault_injection){.iteration = -1};
    const char *setting = getenv("DROVER_FAULT");
    if (!setting || !*setting)
        return 0;
    char *copy = mem_strdup(setting);
    bool good = parse(copy, fault_injection);
    free(copy);
    if (!good)
        return fail(err, FAULT_INPUT,
                    "DROVER_FAULT is '%s'; write CLASS@STAGE[:ITERATION], as in crashed@nnet:1",
                    setting);
    return 0;
}

int fault_injection_apply(const struct fault_injection *fault_injection, const json_t *spec,
                          struct error *err)
{
    if (!*fault_injection->stage ||
        strcmp(fault_injection->stage, json_get_text(spec, "stage")) != 0 ||
        (fault_injection->iteration >= 0 &&
         fault_injection->iteration != json_get_int(spec, "iteration")))
        return 0;
    error_set(err, fault_injection->fault, "DROVER_FAULT asked for this failure");
    if (fault_injection->fault == FAULT_CRASHED) {
        fprintf(stderr, "%s\n", err->message);
        _exit(EXIT_FAILURE);
    }
    while (fault_injection->fault == FAULT_STALLED)
        pause();
    return -1;
}
