#include "schemas/facts.h"

#include <math.h>
#include <string.h>

#define SUM(type, name) {FIELD_OF(struct facts, name), .is_summed = true},
#define LAST(type, name) {FIELD_OF(struct facts, name)},
const struct field FACT_FIELDS[] = {FACTS(SUM, LAST){0}};

struct facts facts_read(const json_t *stated)
{
    struct facts facts = {.wer = NAN};
    struct error unused;
    for (const struct field *field = FACT_FIELDS; field->name; field++) {
        const json_t *value = json_object_get(stated, field->name);
        if ((!value || record_read(field, value, &facts, &unused)) && field->type == FIELD_TEXT)
            *(const char **)((char *)&facts + field->offset) = "";
    }
    return facts;
}

int facts_check(const json_t *stated, struct error *err)
{
    json_each_key (name, stated) {
        const struct field *field = record_find(FACT_FIELDS, name);
        if (!field)
            return fail(err, FAULT_INPUT, "there is no fact '%s'" RECORD_REMEDY, name);
        if (record_read(field, json_object_get(stated, name), &(struct facts){0}, err))
            return -1;
    }
    return 0;
}

static bool ranks_before(const json_t *row, const json_t *other)
{
    double gap =
        json_number_value(json_array_get(row, 0)) - json_number_value(json_array_get(other, 0));
    const char *name = json_string_value(json_array_get(row, 1));
    const char *other_name = json_string_value(json_array_get(other, 1));
    return gap < 0 || (gap == 0 && name && other_name && strcmp(name, other_name) < 0);
}

void facts_rank(json_t *list, json_t *row)
{
    enum { RANKED_MAX = 5 };
    size_t at = json_array_size(list);
    while (at > 0 && ranks_before(row, json_array_get(list, at - 1)))
        at--;
    json_array_insert_new(list, at, row);
    json_array_remove(list, RANKED_MAX);
}

/* Ranked lists merge, numbers add up, a truth holds if either does, and of two names the first in
 * order stays. Returns a new value. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as a result's JSON, which the parser bounds
static json_t *sum_of(json_t *a, json_t *b)
{
    if (json_is_object(a) && json_is_object(b)) {
        json_t *sum = json_copy(a);
        json_each_key (key, b)
            json_object_set_new(sum, key, sum_of(json_object_get(a, key), json_object_get(b, key)));
        return sum;
    }
    if (json_is_array(a) && json_is_array(b)) {
        json_t *merged = json_copy(a);
        json_each_item (row, b)
            facts_rank(merged, json_incref(row));
        return merged;
    }
    json_int_t total = 0;
    if (json_is_integer(a) && json_is_integer(b) &&
        !__builtin_add_overflow(json_integer_value(a), json_integer_value(b), &total))
        return json_integer(total);
    bool keeps = json_is_true(a) || (json_is_string(a) && json_is_string(b) &&
                                     strcmp(json_string_value(a), json_string_value(b)) < 0);
    return json_incref(keeps ? a : b);
}

void facts_merge(json_t *step, const json_t *job)
{
    json_each_key (name, job) {
        json_t *value = json_object_get(job, name);
        const struct field *field = record_find(FACT_FIELDS, name);
        if (field && field->is_summed && field->type == FIELD_JSON)
            json_object_set_new(step, name, sum_of(json_object_get(step, name), value));
        else if (field && field->is_summed)
            json_set_real(step, name, json_get_real(step, name) + json_number_value(value));
        else if (field)
            json_object_set(step, name, value);
    }
}

/* Release 0.1.0 stored them among the training corpus's, most of them under a prefix. */
json_t *facts_of_test_sets(const json_t *progress)
{
    json_t *sets = json_object_get(progress, "test_sets");
    if (sets)
        return json_incref(sets);
    json_t *facts = json_object();
    const json_t *stated = json_object_get(progress, "facts");
    json_each_key (name, stated) {
        json_t *value = json_object_get(stated, name);
        if (strncmp(name, "test_", strlen("test_")) == 0)
            json_object_set(facts, name + strlen("test_"), value);
        else if (strcmp(name, "pronunciations_dropped") == 0 || strcmp(name, "lacking_phone") == 0)
            json_object_set(facts, name, value);
    }
    return json_pack("[o]", facts);
}
