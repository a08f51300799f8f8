#include "worker/fault_injection.h"

#include <string.h>
#include <unistd.h>

#include "base/memory.h"

static bool parse(char *text, struct rehearsal *rehearsal)
{
    const char *fault = strsep(&text, "@");
    const char *stage = strsep(&text, ":");
    if (!stage || !*stage || strlen(stage) >= sizeof rehearsal->stage ||
        !fault_from_name(fault, &rehearsal->fault))
        return false;
    snprintf(rehearsal->stage, sizeof rehearsal->stage, "%s", stage);
    if (!text)
        return true;
    char *end = NULL;
    long iteration = strtol(text, &end, 10);
    rehearsal->iteration = (int32_t)iteration;
    return end != text && !*end && iteration >= 0 && iteration < INT32_MAX;
}

int rehearsal_from_environment(struct rehearsal *rehearsal, struct error *err)
{
    *rehearsal = (struct rehearsal){.iteration = -1};
    const char *setting = getenv("DROVER_FAULT");
    if (!setting || !*setting)
        return 0;
    char *copy = mem_strdup(setting);
    bool good = parse(copy, rehearsal);
    free(copy);
    if (!good)
        return fail(err, FAULT_INPUT,
                    "DROVER_FAULT is '%s'; write CLASS@STAGE[:ITERATION], as in crashed@nnet:1",
                    setting);
    return 0;
}

int rehearsal_apply(const struct rehearsal *rehearsal, const json_t *spec, struct error *err)
{
    if (!*rehearsal->stage || strcmp(rehearsal->stage, json_get_text(spec, "stage")) != 0 ||
        (rehearsal->iteration >= 0 && rehearsal->iteration != json_get_int(spec, "iteration")))
        return 0;
    error_set(err, rehearsal->fault, "DROVER_FAULT asked for this failure");
    if (rehearsal->fault == FAULT_CRASHED) {
        fprintf(stderr, "%s\n", err->message);
        _exit(EXIT_FAILURE);
    }
    while (rehearsal->fault == FAULT_STALLED)
        pause();
    return -1;
}
