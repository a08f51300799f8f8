#include "corpus/labels/boundaries.h"

#include "base/files/file.h"
#include "base/json.h"
#include "base/text.h"
#include "corpus/labels/edits.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Among equally good pairings, the one nearer in time wins. */
#define COST_PER_SECOND 1e-4

struct side {
    const struct interval *intervals;
    int32_t count;
    int32_t *labels;
};

struct comparison {
    enum text_case mode;
    struct symbols labels;
    struct side sides[2];
    VECTOR(double) errors; /* ms */
    struct paired_labels *paired;
    json_t *unpaired;
};

static double pair_cost(const void *context, int32_t i, int32_t j, bool *same)
{
    const struct side *sides = ((const struct comparison *)context)->sides;
    *same = sides[0].labels[i] == sides[1].labels[j];
    double seconds = fabs(sides[0].intervals[i].start - sides[1].intervals[j].start);
    return !*same + COST_PER_SECOND * MIN(seconds, 1);
}

static size_t length_less_stress(const char *phone)
{
    size_t capitals = strspn(phone, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    bool has_stress = capitals == 2 && strlen(phone) == 3 && strchr("012", phone[2]);
    return has_stress ? capitals : strlen(phone);
}

static struct side side_of(struct comparison *c, const struct labelled_utterance *u)
{
    struct side side = {u->intervals.items, (int32_t)u->intervals.count,
                        mem_alloc(u->intervals.count, sizeof(int32_t))};
    SCOPED(buffer_free) struct buffer key = {0};
    for (int32_t i = 0; i < side.count; i++) {
        const char *label = side.intervals[i].label;
        text_key(label, c->mode == KEEP_CASE ? length_less_stress(label) : strlen(label), c->mode,
                 &key);
        side.labels[i] = symbols_add(&c->labels, buffer_text(&key));
    }
    return side;
}

static void compare_utterance(struct comparison *c, const char *id,
                              const struct labelled_utterance *reference,
                              const struct labelled_utterance *hypothesis)
{
    c->sides[0] = side_of(c, reference);
    c->sides[1] = side_of(c, hypothesis);
    struct edits edits = {0};
    edits_find(c->sides[0].count, c->sides[1].count, &(struct edit_costs){pair_cost, c, 1}, &edits);
    for (size_t step = 0, i = 0, j = 0; step < edits.steps.count; step++) {
        enum edit edit = edits.steps.items[step];
        if (edit == EDIT_MATCH) {
            const struct interval *right = &c->sides[0].intervals[i];
            const struct interval *found = &c->sides[1].intervals[j];
            struct paired_label pair = {id, right->label, right->start,
                                        1000 * (found->start - right->start),
                                        1000 * (found->end - right->end)};
            vector_push(&c->paired->pairs, pair);
            vector_push(&c->errors, fabs(pair.start_ms));
            vector_push(&c->errors, fabs(pair.end_ms));
        } else if (edit != EDIT_INSERT) {
            const char *label = c->labels.names[c->sides[0].labels[i]];
            json_set_int(c->unpaired, label, json_get_i64(c->unpaired, label) + 1);
        }
        i += edit != EDIT_INSERT;
        j += edit != EDIT_DELETE;
    }
    free(edits.steps.items);
    free(c->sides[0].labels);
    free(c->sides[1].labels);
}

/* An object from last parts to the utterance that has each, or -1 if several have. */
static json_t *index_last_parts(const struct symbols *ids)
{
    json_t *index = json_object();
    for (int32_t i = 0; i < ids->count; i++) {
        const char *part = path_name(ids->names[i]);
        json_object_set_new_nocheck(index, part,
                                    json_integer(json_object_get(index, part) ? -1 : i));
    }
    return index;
}

static void set_rounded(json_t *report, const char *name, double value)
{
    json_set_real(report, name, round(10 * value) / 10);
}

static void summarise(json_t *report, double *errors, size_t count, double edges)
{
    static const int LIMITS_MS[] = {10, 20, 50};
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += errors[i];
    if (count > 0)
        qsort(errors, count, sizeof *errors, compare_doubles);
    set_rounded(report, "paired", 100 * (double)count / edges);
    set_rounded(report, "mean_ms", count ? sum / (double)count : NAN);
    set_rounded(report, "median_ms",
                count ? (errors[(count - 1) / 2] + errors[count / 2]) / 2 : NAN);
    for (size_t i = 0, within = 0; i < COUNT_OF(LIMITS_MS); i++) {
        while (within < count && errors[within] <= LIMITS_MS[i] + 1e-6)
            within++;
        char name[32];
        snprintf(name, sizeof name, "within_%dms", LIMITS_MS[i]);
        set_rounded(report, name, 100 * (double)within / edges);
    }
}

json_t *boundaries_compare(const struct timed_labels *reference,
                           const struct timed_labels *hypothesis, enum tier_kind kind,
                           struct paired_labels *paired)
{
    struct comparison c = {.mode = kind == TIER_WORDS ? FOLD_CASE : KEEP_CASE,
                           .paired = paired,
                           .unpaired = json_object()};
    json_t *missing = json_array();
    json_t *extra = json_array();
    SCOPED_FREE bool *is_matched = mem_alloc((size_t)hypothesis->ids.count, sizeof *is_matched);
    json_auto_t *own_parts = index_last_parts(&reference->ids);
    json_auto_t *other_parts = index_last_parts(&hypothesis->ids);
    int64_t found = 0;
    int64_t edges = 0;
    for (int32_t i = 0; i < reference->ids.count; i++) {
        const char *part = path_name(reference->ids.names[i]);
        int32_t other = symbols_find(&hypothesis->ids, reference->ids.names[i]);
        if (other < 0 && json_get_int(own_parts, part) >= 0 && json_object_get(other_parts, part))
            other = json_get_int(other_parts, part);
        edges += 2 * (int64_t)reference->utterances.items[i].intervals.count;
        found += other >= 0;
        if (other < 0) {
            json_array_append_new(missing, json_text(reference->ids.names[i]));
            continue;
        }
        is_matched[other] = true;
        compare_utterance(&c, reference->ids.names[i], &reference->utterances.items[i],
                          &hypothesis->utterances.items[other]);
    }
    for (int32_t i = 0; i < hypothesis->ids.count; i++) {
        if (!is_matched[i])
            json_array_append_new(extra, json_text(hypothesis->ids.names[i]));
    }
    json_t *report = json_pack("{s:i,s:I,s:I}", "utterances", reference->ids.count, "found",
                               (json_int_t)found, "edges", (json_int_t)edges);
    summarise(report, c.errors.items, c.errors.count, (double)edges);
    json_object_set_new(report, "missing", missing);
    json_object_set_new(report, "extra", extra);
    json_object_set_new(report, "unpaired", c.unpaired);
    free(c.errors.items);
    symbols_free(&c.labels);
    return report;
}
