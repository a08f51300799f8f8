/* Structs that travel as JSON objects.
 *
 * record: such a struct. Its members are listed once, as FIELD(type, name), and that list is
 * expanded both into the struct and into a table of its fields, so the two cannot differ.
 * A `json_t *` member holds an array or an object. */
#ifndef DROVER_SCHEMAS_RECORD_H
#define DROVER_SCHEMAS_RECORD_H

#include "base/error.h"
#include "base/json.h"

#include <stddef.h>

enum field_type { FIELD_BOOL, FIELD_INT32, FIELD_INT64, FIELD_REAL, FIELD_TEXT, FIELD_JSON };

struct field {
    const char *name; /* NULL ends a table */
    size_t offset;
    enum field_type type;
    bool is_summed; /* for schemas/facts.h */
};

/* Starts the row for a member of the struct `record`. */
// clang-format off
#define FIELD_OF(record, member) .name = #member, .offset = offsetof(record, member), .type = \
    _Generic(((record *)0)->member, bool: FIELD_BOOL, int32_t: FIELD_INT32, int64_t: FIELD_INT64, \
             double: FIELD_REAL, const char *: FIELD_TEXT, json_t *: FIELD_JSON)
// clang-format on

/* Ends a message about a spec or result that does not fit its declaration. */
#define RECORD_REMEDY "; run the same build of drover on every host"

/* NULL if the table has no such field. */
const struct field *record_find(const struct field *fields, const char *name);
/* Sets one field in an object. A NULL, or a number that is not finite, is left out. */
void record_write(const struct field *field, const void *record, json_t *object);
/* Fails for a value of another type. Text and JSON are borrowed from the value. */
int record_read(const struct field *field, const json_t *value, void *record, struct error *err);

#endif
