#include "cli/commands/boundary_report.h"

#include "base/json.h"
#include "cli/terminal.h"
#include "lexicon/phone_class.h"

#include <math.h>
#include <string.h>

enum { WORST_KEPT = 20, WORST_PRINTED = 5, FIGURES = 4 };

/* Two neighbours share an edge, and a gross error spreads over a few words. */
static const double SAME_PLACE_SECONDS = 2;

static const char *const FIGURE_NAMES[FIGURES] = {"start_error_ms", "start_bias_ms", "end_error_ms",
                                                  "end_bias_ms"};

static double to_tenths(double value)
{
    return round(10 * value) / 10 + 0.0;
}

json_t *boundary_report_classes(const struct paired_labels *phones)
{
    const struct paired_label *pairs = phones->pairs.items;
    SCOPED(symbols_free) struct symbols names = {0};
    for (size_t i = 0; i < phones->pairs.count; i++)
        symbols_add(&names, pairs[i].label);
    enum phone_notation notation = phone_notation_guess(names.names, names.count);
    int64_t counts[PHONE_CLASS_COUNT] = {0};
    double sums[PHONE_CLASS_COUNT][FIGURES] = {0};
    for (size_t i = 0; i < phones->pairs.count; i++) {
        enum phone_class kind = phone_class_guess(pairs[i].label, notation);
        const double figures[FIGURES] = {fabs(pairs[i].start_ms), pairs[i].start_ms,
                                         fabs(pairs[i].end_ms), pairs[i].end_ms};
        counts[kind]++;
        for (size_t at = 0; at < FIGURES; at++)
            sums[kind][at] += figures[at];
    }
    json_t *classes = json_array();
    for (enum phone_class kind = 0; kind < PHONE_CLASS_COUNT; kind++) {
        if (counts[kind] == 0)
            continue;
        json_t *row = json_pack("{s:s,s:I}", "class", phone_class_name(kind), "phones",
                                (json_int_t)counts[kind]);
        for (size_t at = 0; at < FIGURES; at++)
            json_set_real(row, FIGURE_NAMES[at], to_tenths(sums[kind][at] / (double)counts[kind]));
        json_array_append_new(classes, row);
    }
    return classes;
}

static double worse_edge(const struct paired_label *pair)
{
    return fabs(pair->start_ms) >= fabs(pair->end_ms) ? pair->start_ms : pair->end_ms;
}

static int compare_by_error(const void *left, const void *right)
{
    const struct paired_label *a = left;
    const struct paired_label *b = right;
    double gap = fabs(worse_edge(b)) - fabs(worse_edge(a));
    int order = gap != 0 ? (gap > 0) - (gap < 0) : strcmp(a->id, b->id);
    return order ? order : (a->start > b->start) - (a->start < b->start);
}

json_t *boundary_report_worst(struct paired_labels *paired)
{
    vector_sort(&paired->pairs, compare_by_error);
    const struct paired_label *kept[WORST_KEPT];
    size_t count = 0;
    json_t *worst = json_array();
    for (size_t i = 0; i < paired->pairs.count && count < WORST_KEPT; i++) {
        const struct paired_label *pair = &paired->pairs.items[i];
        double error = worse_edge(pair);
        bool is_new = to_tenths(error) != 0;
        for (size_t at = 0; at < count; at++)
            is_new &= kept[at]->id != pair->id ||
                      fabs(kept[at]->start - pair->start) > SAME_PLACE_SECONDS;
        if (!is_new)
            continue;
        kept[count++] = pair;
        json_array_append_new(worst, json_pack("{s:o,s:o,s:f,s:s,s:f}", "id", json_text(pair->id),
                                               "label", json_text(pair->label), "time", pair->start,
                                               "edge", error == pair->start_ms ? "start" : "end",
                                               "error_ms", to_tenths(error)));
    }
    return worst;
}

void boundary_report_print_classes(const json_t *classes)
{
    if (json_array_size(classes) > 0)
        terminal_print(stdout, "\n%-20s%7s%14s%10s%14s%10s\n", "class", "phones", "start: error",
                       "bias", "end: error", "bias");
    json_each_item (row, classes) {
        terminal_print(stdout, "%-20s%7d", json_get_text(row, "class"),
                       json_get_int(row, "phones"));
        for (size_t at = 0; at < FIGURES; at += 2)
            terminal_print(stdout, "%11.1f ms%+7.1f ms", json_get_real(row, FIGURE_NAMES[at]),
                           json_get_real(row, FIGURE_NAMES[at + 1]));
        terminal_print(stdout, "\n");
    }
}

void boundary_report_print_worst(const char *tier, const json_t *worst)
{
    if (json_array_size(worst) > 0)
        terminal_print(stdout, "\nThe worst %s:\n", tier);
    for (size_t i = 0; i < MIN(json_array_size(worst), (size_t)WORST_PRINTED); i++) {
        const json_t *row = json_array_get(worst, i);
        double error = json_get_real(row, "error_ms");
        terminal_print(stdout, "  %s at %.2f s: '%s' %ss %.0f ms %s\n", json_get_text(row, "id"),
                       json_get_real(row, "time"), json_get_text(row, "label"),
                       json_get_text(row, "edge"), fabs(error), error > 0 ? "late" : "early");
    }
}
