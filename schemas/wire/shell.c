#include "schemas/wire/shell.h"

#include "base/memory.h"

json_t *shell_recipe(const json_t *request)
{
    static const char *const texts[] = {"command", "log", "folder", "name", "environment", "nonce"};
    static const struct {
        const char *name;
        int32_t low, high;
    } numbers[] = {{"first", 1, INT32_MAX - SHELL_TASKS_MAX},
                   {"tasks", 1, SHELL_TASKS_MAX},
                   {"threads", 1, INT16_MAX},
                   {"gpus", 0, INT16_MAX},
                   {"megabytes", 1, 100000000},
                   {"running_max", 0, SHELL_TASKS_MAX}};
    json_t *recipe = json_object();
    SCOPED(arena_free) struct arena keys = {0};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        json_set_text(recipe, arena_printf(&keys, "shell.%s", texts[i]),
                      json_get_text(request, texts[i]));
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        json_set_int(
            recipe, arena_printf(&keys, "shell.%s", numbers[i].name),
            CLAMP(json_get_int(request, numbers[i].name), numbers[i].low, numbers[i].high));
    json_set_int(recipe, "jobs.attempts",
                 CLAMP(json_get_int(request, "attempts"), 1, SHELL_ATTEMPTS_MAX));
    json_t *picked = json_object_get(request, "picked");
    size_t count = json_array_size(picked);
    if (count > 0 && count <= SHELL_TASKS_MAX) {
        json_object_set(recipe, "pick.tasks", picked);
        json_set_int(recipe, "shell.tasks", (int64_t)count);
    }
    return recipe;
}

int64_t shell_task_number(const json_t *recipe, int32_t index)
{
    int64_t picked =
        json_integer_value(json_array_get(json_object_get(recipe, "pick.tasks"), (size_t)index));
    return picked ? CLAMP(picked, 1, INT32_MAX) : json_get_i64(recipe, "shell.first") + index;
}

struct shell_params shell_params_of(const json_t *recipe, int32_t task)
{
    return (struct shell_params){.command = json_get_text(recipe, "shell.command"),
                                 .log = json_get_text(recipe, "shell.log"),
                                 .name = json_get_text(recipe, "shell.name"),
                                 .task = task,
                                 .folder = json_get_text(recipe, "shell.folder"),
                                 .environment = json_get_text(recipe, "shell.environment"),
                                 .threads = json_get_int(recipe, "shell.threads"),
                                 .gpus = json_get_int(recipe, "shell.gpus"),
                                 .nonce = json_get_text(recipe, "shell.nonce")};
}
