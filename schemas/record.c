#include "schemas/record.h"

#include <math.h>
#include <string.h>

const struct field *record_find(const struct field *fields, const char *name)
{
    while (fields->name && strcmp(fields->name, name) != 0)
        fields++;
    return fields->name ? fields : NULL;
}

void record_write(const struct field *field, const void *record, json_t *object)
{
    const void *member = (const char *)record + field->offset;
    if (field->type == FIELD_BOOL)
        json_object_set_new(object, field->name, json_boolean(*(const bool *)member));
    else if (field->type == FIELD_INT32)
        json_set_int(object, field->name, *(const int32_t *)member);
    else if (field->type == FIELD_INT64)
        json_set_int(object, field->name, *(const int64_t *)member);
    else if (field->type == FIELD_REAL)
        json_object_set_new(object, field->name, json_real(*(const double *)member));
    else if (field->type == FIELD_JSON)
        json_object_set(object, field->name, *(json_t *const *)member);
    else if (*(const char *const *)member)
        json_set_text(object, field->name, *(const char *const *)member);
}

int record_read(const struct field *field, const json_t *value, void *record, struct error *err)
{
    void *member = (char *)record + field->offset;
    double number = json_is_number(value) ? json_number_value(value) : NAN;
    if (field->type == FIELD_BOOL && json_is_boolean(value))
        *(bool *)member = json_is_true(value);
    else if (field->type == FIELD_INT32 && fabs(number) <= INT32_MAX && number == trunc(number))
        *(int32_t *)member = (int32_t)number;
    else if (field->type == FIELD_INT64 && json_is_integer(value))
        *(int64_t *)member = json_integer_value(value);
    else if (field->type == FIELD_REAL && json_is_number(value))
        *(double *)member = number;
    else if (field->type == FIELD_TEXT && json_is_string(value))
        *(const char **)member = json_string_value(value);
    else if (field->type == FIELD_JSON && (json_is_array(value) || json_is_object(value)))
        *(const json_t **)member = value;
    else
        return fail(err, FAULT_INPUT, "the job's field '%s' %s" RECORD_REMEDY, field->name,
                    value ? "has the wrong type" : "is missing");
    return 0;
}
