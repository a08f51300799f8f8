#include "base/settings/optional.h"

#include <string.h>

#include "base/buffer.h"
#include "base/memory.h"

#define SILENCE_PROBABILITY 0.5
#define EVENT_PROBABILITY 0.02

static json_t *add_symbol(json_t *symbols, const char *name, double probability, const char *phone)
{
    json_t *symbol = json_pack("{s:s,s:f,s:s,s:o,s:b}", "name", name, "probability", probability,
                               "phone", phone, "label", json_sprintf("<%s>", name), "estimate", 0);
    json_object_set_new(symbols, name, symbol);
    return symbol;
}

static json_t *symbol_named(json_t *symbols, const char *name)
{
    json_t *symbol = json_object_get(symbols, name);
    return symbol ? symbol : add_symbol(symbols, name, EVENT_PROBABILITY, name);
}

/* An object of the symbols by name. */
static json_t *gather(const json_t *recipe, const json_t *stored)
{
    json_t *symbols = json_object();
    add_symbol(symbols, "silence", SILENCE_PROBABILITY, "sil");
    add_symbol(symbols, "noise", EVENT_PROBABILITY, "nsn");
    json_each_item (known, stored)
        json_object_update_existing(symbol_named(symbols, json_get_text(known, "name")), known);
    json_each_key (key, recipe) {
        if (strncmp(key, "optional.", strlen("optional.")) != 0)
            continue;
        SCOPED_FREE char *name = mem_strdup(key + strlen("optional."));
        char *field = strrchr(name, '.');
        *field++ = '\0';
        json_object_set(symbol_named(symbols, name), field, json_object_get(recipe, key));
    }
    return symbols;
}

static int check_distinct(const json_t *list, size_t index, const char *unknown_phone,
                          const char *place, struct error *err)
{
    const json_t *symbol = json_array_get(list, index);
    const char *phone = json_get_text(symbol, "phone");
    const char *other = strcmp(phone, unknown_phone) == 0 ? "unknown words" : NULL;
    for (size_t i = 0; i < index; i++) {
        if (strcmp(phone, json_get_text(json_array_get(list, i), "phone")) == 0)
            other = json_get_text(json_array_get(list, i), "name");
    }
    if (other)
        return fail(err, FAULT_INPUT,
                    "%s: optional.%s shares the phone '%s' with %s; a symbol is known by its "
                    "phone, so give it another",
                    place, json_get_text(symbol, "name"), phone, other);
    return 0;
}

static int check(const json_t *list, const char *unknown_phone, const char *place,
                 struct error *err)
{
    if (json_array_size(list) > OPTIONAL_SYMBOLS_MAX)
        return fail(err, FAULT_INPUT, "%s: there are %zu optional symbols; keep at most %d", place,
                    json_array_size(list), OPTIONAL_SYMBOLS_MAX);
    SCOPED(buffer_free) struct buffer terms = {0};
    double sum = 0;
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *symbol = json_array_get(list, i);
        sum += json_get_real(symbol, "probability");
        buffer_printf(&terms, "%s%s %g", i ? ", " : "", json_get_text(symbol, "name"),
                      json_get_real(symbol, "probability"));
        if (check_distinct(list, i, unknown_phone, place, err))
            return -1;
    }
    if (sum >= 1 - 1e-9)
        return fail(err, FAULT_INPUT,
                    "%s: the optional probabilities add up to %g (%s), which leaves none for going "
                    "straight on to the next word; lower them to less than 1 in all",
                    place, sum, buffer_text(&terms));
    return 0;
}

json_t *optional_resolve(const json_t *recipe, const json_t *stored, const char *place,
                         struct error *err)
{
    json_auto_t *symbols = gather(recipe, stored);
    SCOPED_FREE const char **names = mem_alloc(json_object_size(symbols), sizeof *names);
    size_t count = 0;
    json_each_key (name, symbols)
        names[count++] = name;
    qsort(names + 2, count - 2, sizeof *names, compare_strings);
    json_auto_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append(list, json_object_get(symbols, names[i]));
    return check(list, json_get_text(recipe, "phones.unknown"), place, err) ? NULL
                                                                            : json_incref(list);
}
