/* Short forms over Jansson. A getter returns 0, false or "" for a field that is absent or of
 * another type. */
#ifndef DROVER_BASE_JSON_H
#define DROVER_BASE_JSON_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/digest.h"

int64_t json_get_i64(const json_t *object, const char *key);
int32_t json_get_int(const json_t *object, const char *key);
double json_get_real(const json_t *object, const char *key);
bool json_get_bool(const json_t *object, const char *key);
/* Borrowed from the object. */
const char *json_get_text(const json_t *object, const char *key) __attribute__((returns_nonnull));
/* The digest of json_canonical()'s text. */
struct digest json_digest(const json_t *value);

void json_set_int(json_t *object, const char *key, int64_t value);
/* Stores null for NaN and infinities, which JSON cannot hold. */
void json_set_real(json_t *object, const char *key, double value);
/* A new string value, or a field, in which bytes that are not UTF-8 become %XX. */
json_t *json_text(const char *text);
void json_set_text(json_t *object, const char *key, const char *text);

/* The array under `key`, made if absent. Borrowed. */
json_t *json_array_at(json_t *object, const char *key);

/* Loops over an array's items, which are borrowed. The outer loop runs once, to hold the index. */
#define json_each_item(item, array)                                                                \
    for (size_t item##_at = 0, item##_once = 1; item##_once; item##_once = 0)                      \
        for (json_t * (item) = NULL; ((item) = json_array_get(array, item##_at)); item##_at++)
/* Loops over an object's keys, in the order of their adding. The object may be NULL. */
#define json_each_key(key, object)                                                                 \
    for (const char *(key) = json_object_iter_key(json_object_iter((json_t *)(object))); (key);    \
         (key) = json_object_iter_key(                                                             \
             json_object_iter_next((json_t *)(object), json_object_key_to_iter(key))))

/* Compact text with sorted keys, so that equal values give equal bytes. Release with free(). */
char *json_canonical(const json_t *value) __attribute__((returns_nonnull));

#endif
