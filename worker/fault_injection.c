#include "worker/fault_injection.h"

#include <string.h>
#include <unistd.h>

#include "base/memory.h"

static bool parse(char *text, struct fault_injection *injection)
{
    const char *fault = strsep(&text, "@");
    const char *stage = strsep(&text, ":");
    if (!stage || !*stage || strlen(stage) >= sizeof injection->stage ||
        !fault_from_name(fault, &injection->fault))
        return false;
    snprintf(injection->stage, sizeof injection->stage, "%s", stage);
    if (!text)
        return true;
    char *end = NULL;
    long iteration = strtol(text, &end, 10);
    injection->iteration = (int32_t)iteration;
    return end != text && !*end && iteration >= 0 && iteration < INT32_MAX;
}

int fault_injection_from_environment(struct fault_injection *injection, struct error *err)
{
    *injection = (struct fault_injection){.iteration = -1};
    const char *setting = getenv("DROVER_FAULT");
    if (!setting || !*setting)
        return 0;
    char *copy = mem_strdup(setting);
    bool good = parse(copy, injection);
    free(copy);
    if (!good)
        return fail(err, FAULT_INPUT,
                    "DROVER_FAULT is '%s'; write CLASS@STAGE[:ITERATION], as in crashed@nnet:1",
                    setting);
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
