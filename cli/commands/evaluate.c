#include "base/json.h"
#include "cli/arguments.h"
#include "cli/commands/boundary_report.h"
#include "cli/terminal.h"
#include "corpus/labels/boundaries.h"

#include <string.h>

enum { NAMES_SHOWN = 5 };

static const char *const NAMES[TIER_KINDS] = {"words", "phones"};

/* A tier that the reference lacks is left out of the report. */
static int compare_tier(const char *reference_path, const char *path, enum tier_kind kind,
                        json_t *report, struct error *err)
{
    SCOPED(timed_labels_free) struct timed_labels reference = {0};
    SCOPED(timed_labels_free) struct timed_labels hypothesis = {0};
    bool failed = timed_labels_read(reference_path, kind, &reference, err) ||
                  timed_labels_read(path, kind, &hypothesis, err);
    if (failed || reference.ids.count == 0)
        return failed ? -1 : 0;
    struct paired_labels paired = {0};
    json_t *tier = boundaries_compare(&reference, &hypothesis, kind, &paired);
    if (kind == TIER_PHONES)
        json_object_set_new(tier, "classes", boundary_report_classes(&paired));
    json_object_set_new(tier, "worst", boundary_report_worst(&paired));
    json_object_set_new(report, NAMES[kind], tier);
    free(paired.pairs.items);
    return 0;
}

static int evaluate(const char *reference, const char *path, json_t *report, struct error *err)
{
    if (compare_tier(reference, path, TIER_WORDS, report, err) ||
        compare_tier(reference, path, TIER_PHONES, report, err))
        return -1;
    if (json_object_size(report) == 0)
        return fail(err, FAULT_INPUT,
                    "%s holds no times; it needs words.ctm, phones.ctm, or TextGrids with tiers "
                    "named words or phones",
                    reference);
    if (json_get_int(json_object_get(report, "words"), "found") +
            json_get_int(json_object_get(report, "phones"), "found") ==
        0)
        return fail(err, FAULT_INPUT,
                    "%s has none of the utterances in %s; their ids or file names must match", path,
                    reference);
    return 0;
}

static void print_row(const char *name, const json_t *tier)
{
    static const char *const figures[][2] = {{"paired", "%"},      {"mean_ms", " ms"},
                                             {"median_ms", " ms"}, {"within_10ms", "%"},
                                             {"within_20ms", "%"}, {"within_50ms", "%"}};
    terminal_print(stdout, "%-7s%6d/%-6d", name, json_get_int(tier, "found"),
                   json_get_int(tier, "utterances"));
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        const json_t *value = json_object_get(tier, figures[i][0]);
        const char *unit = figures[i][1];
        int width = *unit == '%' ? 9 : 10;
        if (json_is_number(value))
            terminal_print(stdout, "%*.1f%s", width - (int)strlen(unit), json_number_value(value),
                           unit);
        else
            terminal_print(stdout, "%*s", width, "-");
    }
    terminal_print(stdout, "\n");
}

static void print_names(const char *tier, const char *what, size_t count, const json_t *names)
{
    if (count == 0)
        return;
    terminal_print(stderr, "%s: %s: %zu (", tier, what, count);
    for (size_t i = 0; i < MIN(json_array_size(names), (size_t)NAMES_SHOWN); i++)
        terminal_print(stderr, "%s%s", i ? ", " : "", json_string_value(json_array_get(names, i)));
    terminal_print(stderr, "%s)\n", json_array_size(names) > NAMES_SHOWN ? ", ..." : "");
}

static void print_unpaired(const char *name, const json_t *tier)
{
    const json_t *missing = json_object_get(tier, "missing");
    const json_t *extra = json_object_get(tier, "extra");
    print_names(name, "utterances that the alignment lacks", json_array_size(missing), missing);
    print_names(name, "utterances that the reference lacks", json_array_size(extra), extra);
    json_auto_t *labels = json_array();
    size_t count = 0;
    const json_t *unpaired = json_object_get(tier, "unpaired");
    json_each_key (label, unpaired) {
        json_array_append_new(labels, json_string(label));
        count += (size_t)json_get_i64(unpaired, label);
    }
    print_names(name, "labels of the reference with no partner", count, labels);
}

static void print_table(const json_t *report)
{
    terminal_print(stdout, "%-7s%13s%9s%10s%10s%9s%9s%9s\n", "", "utterances", "paired", "mean",
                   "median", "10 ms", "20 ms", "50 ms");
    for (size_t kind = 0; kind < TIER_KINDS; kind++) {
        if (json_object_get(report, NAMES[kind]))
            print_row(NAMES[kind], json_object_get(report, NAMES[kind]));
    }
    boundary_report_print_classes(json_object_get(json_object_get(report, "phones"), "classes"));
    for (size_t kind = 0; kind < TIER_KINDS; kind++)
        boundary_report_print_worst(NAMES[kind],
                                    json_object_get(json_object_get(report, NAMES[kind]), "worst"));
    fflush(stdout);
    for (size_t kind = 0; kind < TIER_KINDS; kind++)
        print_unpaired(NAMES[kind], json_object_get(report, NAMES[kind]));
}

static int run_evaluate(int argc, char **argv, struct error *err)
{
    bool as_json = false;
    json_auto_t *report = json_object();
    bool failed = parse_options(argc, argv, err, OPTION("json", .flag = &as_json)) ||
                  expect_operands(argc, argv, 2, "REFERENCE ALIGNMENT", err) ||
                  evaluate(argv[optind], argv[optind + 1], report, err);
    if (!failed && as_json) {
        json_dumpf(report, stdout, JSON_REAL_PRECISION(10));
        putchar('\n');
    } else if (!failed) {
        print_table(report);
    }
    return failed ? -1 : 0;
}

const struct command EVALUATE_COMMAND = {
    "evaluate", "score an alignment against reference boundaries",
    "usage: drover evaluate REFERENCE ALIGNMENT [--json]\n\n"
    "Each is a folder with words.ctm and phones.ctm, a folder of TextGrids with tiers named words\n"
    "and phones, or one such file. Labels are paired by edit distance; pauses and noises are left\n"
    "out. The mean and median errors are over the paired edges. The shares within 10, 20 and 50\n"
    "ms are of all the reference's edges. Then come the error and bias of each class of phones,\n"
    "the worst edges, and what could not be paired.\n\n"
    "example: drover evaluate reference/ out/\n",
    run_evaluate};
