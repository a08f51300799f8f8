#include "coordinator/retry.h"

#include "base/memory.h"

enum { FROM_RECIPE = 0, DELAY_MS_MAX = 10000 };

#define GO_ON "run the same command again to go on from here."

/* Failures that are not the job's own do not count against the recipe's limit. Their own limits
 * are there only so that every run ends. */
static const struct {
    int32_t limit;
    int64_t first_delay_ms; /* doubles each time */
    const char *advice;
} POLICIES[FAULT_COUNT] = {
    [FAULT_UTTERANCE] = {1, 0, "Mend the input, and " GO_ON},
    [FAULT_INPUT] = {1, 0, "Mend the input, and " GO_ON},
    [FAULT_ARTIFACT] = {50, 0, "Check the disk that holds the artifacts, and " GO_ON},
    [FAULT_LOST] = {100, 0, "Find what keeps ending the workers, and " GO_ON},
    [FAULT_STALLED] = {FROM_RECIPE, 0, "Check the host or raise jobs.stall_seconds, and " GO_ON},
    [FAULT_CRASHED] = {FROM_RECIPE, 200, "See the failures table in jobs.db, and " GO_ON},
    [FAULT_GPU_BUSY] = {360, 500, "Free the GPU or add --gpu no, and " GO_ON},
    [FAULT_GPU_INIT] = {FROM_RECIPE, 200, "Mend the GPU or add --gpu no, and " GO_ON},
    [FAULT_GPU_FAULT] = {FROM_RECIPE, 200, "Mend the GPU or add --gpu no, and " GO_ON},
    [FAULT_OUT_OF_MEMORY] = {FROM_RECIPE, 200, "Free memory or lower --workers, and " GO_ON},
    [FAULT_DIVERGED] = {FROM_RECIPE, 0, "Lower nnet.learning_rate; the stages before it are kept."},
    [FAULT_DISK_FULL] = {1, 0, "Nothing is lost. Free some space, and " GO_ON},
    [FAULT_SYSTEM] = {FROM_RECIPE, 200, "Mend that, and " GO_ON},
};

int64_t retry_delay_ms(enum fault fault, int64_t count, int32_t attempts)
{
    if (count >= (POLICIES[fault].limit == FROM_RECIPE ? attempts : POLICIES[fault].limit))
        return -1;
    return MIN(POLICIES[fault].first_delay_ms << CLAMP(count - 1, 0, 16), DELAY_MS_MAX);
}

const char *retry_advice(enum fault fault)
{
    return POLICIES[fault].advice;
}
