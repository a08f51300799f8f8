#include "cli/gpu_choice.h"

#include "base/text.h"
#include "cli/arguments.h"
#include "cli/terminal.h"
#include "worker/gpu/gpu_remedies.h"

#include <string.h>

int gpu_option_parse(const char *text, void *value, struct error *err)
{
    static const char *const names[] = {
        [GPU_AUTO] = "auto", [GPU_YES] = "yes", [GPU_NO] = "no", NULL};
    int mode = parse_choice("--gpu", strcmp(text, "none") == 0 ? "no" : text, names, err);
    struct gpu_option *option = value;
    *option = (struct gpu_option){mode < 0 ? GPU_YES : (enum gpu_mode)mode, true, 0};
    char *end = NULL;
    for (const char *at = text; mode < 0 && (!end || *end); at = end + 1) {
        long ordinal = strtol(at, &end, 10);
        if (end == at || (*end && *end != ',') || ordinal < 0 || ordinal >= GPUS_MAX)
            return fail(err, FAULT_INPUT,
                        "--gpu is '%s'; make it auto, yes or no, or a list such as 0,1", text);
        option->listed |= (uint64_t)1 << ordinal;
    }
    return 0;
}

/* Adds the usable GPUs to `taken`, and returns why the last of the others was left out. */
static const char *take_gpus(const json_t *report, struct gpu_option option, json_t *taken)
{
    const json_t *gpus = json_object_get(report, "gpus");
    const char *problem = json_get_text(report, "problem");
    json_each_item (gpu, gpus) {
        int32_t ordinal = json_get_int(gpu, "ordinal");
        bool waits = option.mode == GPU_YES &&
                     strcmp(json_get_text(gpu, "class"), fault_name(FAULT_GPU_BUSY)) == 0;
        option.listed &= ~((uint64_t)1 << ordinal);
        if (json_object_get(gpu, "problem")) {
            problem = json_get_text(gpu, "problem");
            terminal_print(stderr, "note: GPU %d %s: %s\n", ordinal,
                           waits ? "will be waited for" : "is left out", problem);
        }
        if (waits || !json_object_get(gpu, "problem"))
            json_array_append_new(
                taken,
                json_pack(
                    "{s:b,s:i,s:o,s:i}", "is_shareable",
                    strcmp(json_get_text(gpu, "compute_mode"), "default") == 0 && !waits, "ordinal",
                    ordinal, "name",
                    json_sprintf("%s (%s)", json_get_text(gpu, "name"), json_get_text(gpu, "uuid")),
                    "megabytes", json_get_int(gpu, "megabytes")));
    }
    if (!option.listed || json_object_get(report, "problem"))
        return problem;
    json_array_clear(taken);
    return "the list names a GPU that this host lacks, counting from 0";
}

int gpu_choose(struct gpu_option option, struct gpu_choice *choice, struct error *err)
{
    *choice = (struct gpu_choice){json_array(), "cpu (--gpu no)"};
    if (option.mode == GPU_NO)
        return 0;
    json_auto_t *report = gpu_probe_with_remedies(option.listed ? option.listed : UINT64_MAX);
    if (json_object_get(report, "remedy"))
        terminal_print(stderr, "note: %s; using %s\n", json_get_text(report, "cause"),
                       json_get_text(report, "remedy"));
    const char *problem = take_gpus(report, option, choice->gpus);
    size_t count = json_array_size(choice->gpus);
    const char *name = json_get_text(json_array_get(choice->gpus, 0), "name");
    if (count > 0)
        snprintf(choice->description, sizeof choice->description, "cuda (%zu x %.*s)", count,
                 (int)(strrchr(name, '(') - name - 1), name);
    else
        snprintf(choice->description, sizeof choice->description, "cpu (%.*s)",
                 text_fit(problem, 500), problem);
    if (count == 0 && option.mode == GPU_YES)
        return fail(err, FAULT_GPU_INIT,
                    "no GPU can be used: %s; see 'drover doctor', or use --gpu auto", problem);
    return 0;
}
