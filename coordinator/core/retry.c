#include "coordinator/core/retry.h"

#include "base/memory.h"

enum { FROM_RECIPE = 0, DELAY_MS_MAX = 10000 };

/* Failures that are not the job's own do not count against the recipe's limit. Their own limits
 * are there only so that every run ends. */
static const struct {
    int32_t limit;
    int64_t first_delay_ms; /* doubles each time */
    const char *remedy;
} POLICIES[FAULT_COUNT] = {
    [FAULT_UTTERANCE] = {1, 0,
                         "Mend the recording or its transcript, or take it out of the corpus."},
    [FAULT_INPUT] = {1, 0, "Mend the input."},
    [FAULT_ARTIFACT] = {50, 0, "Check the disk that holds the artifacts."},
    [FAULT_LOST] = {100, 0,
                    "If this keeps happening, find what ends the workers or cuts them off."},
    [FAULT_STALLED] = {FROM_RECIPE, 0, "Check the host, or raise jobs.stall_seconds."},
    [FAULT_CRASHED] = {FROM_RECIPE, 200, "See what the job printed, with 'drover logs'."},
    [FAULT_GPU_BUSY] = {360, 500, "Free the GPU, or use --gpu no."},
    [FAULT_GPU_INIT] = {FROM_RECIPE, 200, "Run 'drover doctor' on that host, or use --gpu no."},
    [FAULT_GPU_FAULT] = {FROM_RECIPE, 200, "Check the GPU with 'drover doctor', or use --gpu no."},
    [FAULT_OUT_OF_MEMORY] =
        {FROM_RECIPE, 200,
         "Free memory, run fewer workers on the host, or lower jobs.shard_seconds."},
    [FAULT_DIVERGED] = {FROM_RECIPE, 0, "Lower nnet.learning_rate; the stages before it are kept."},
    [FAULT_DISK_FULL] = {1, 0, "Nothing is lost. Free some space."},
    [FAULT_SYSTEM] = {FROM_RECIPE, 200, "Mend what the message names."},
};

int64_t retry_delay_ms(enum fault fault, int64_t count, int32_t attempts)
{
    if (count >= (POLICIES[fault].limit == FROM_RECIPE ? attempts : POLICIES[fault].limit))
        return -1;
    return MIN(POLICIES[fault].first_delay_ms << CLAMP(count - 1, 0, 16), DELAY_MS_MAX);
}

const char *retry_remedy(enum fault fault)
{
    return POLICIES[fault].remedy;
}
