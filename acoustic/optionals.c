#include "acoustic/optionals.h"

struct optionals optionals_from_json(const json_t *list, const char *unknown_phone,
                                     struct arena *arena)
{
    int32_t count = MAX((int32_t)json_array_size(list), SYMBOLS_BUILT_IN);
    struct optionals o = {count, arena_new(arena, struct optional_symbol, count), unknown_phone};
    for (int32_t i = 0; i < count; i++) {
        const json_t *s = json_array_get(list, (size_t)i);
        o.symbols[i] = (struct optional_symbol){
            json_get_text(s, "name"), json_get_text(s, "phone"), json_get_text(s, "label"),
            json_get_real(s, "probability"), json_get_bool(s, "estimate")};
    }
    return o;
}

json_t *optionals_to_json(const json_t *list, const struct optionals *optionals)
{
    json_t *copy = json_deep_copy(list);
    for (int32_t i = 0; i < optionals->count; i++) {
        json_t *symbol = json_array_get(copy, (size_t)i);
        json_set_real(symbol, "probability", optionals->symbols[i].probability);
        json_object_del(symbol, "examples");
    }
    return copy;
}
