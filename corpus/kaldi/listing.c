#include "corpus/kaldi/listing.h"

#include "base/files/file.h"
#include "base/files/inputs.h"
#include "base/files/text_file.h"

#include <string.h>

#define BLANKS " \t\v\f"

struct listing_stream {
    listing_taker *take;
    void *context;
    int32_t line;
    struct buffer key;
};

static int take_line(void *context, char *line, struct error *err)
{
    (void)err;
    struct listing_stream *s = context;
    char *value = line;
    char *written = text_next_field(&value);
    s->line++;
    if (!written)
        return 0;
    value += strspn(value, BLANKS);
    for (char *end = value + strlen(value); end > value && strchr(BLANKS, end[-1]); end--)
        end[-1] = '\0';
    buffer_clear(&s->key);
    text_add_repaired(&s->key, written);
    s->take(s->context, s->key.data, value, s->line);
    return 0;
}

int listing_scan(const char *path, const char *encoding, listing_taker *take, void *context,
                 struct error *err)
{
    struct listing_stream s = {take, .context = context};
    int status = text_read_input_lines(path, encoding, take_line, &s, err);
    buffer_free(&s.key);
    return status;
}

void listing_add(void *listing, const char *key, const char *value, int32_t line)
{
    struct listing *l = listing;
    size_t index = (size_t)symbols_add(&l->keys, key);
    if (index == l->entries.count)
        vector_push(&l->entries, (struct listing_entry){arena_strdup(&l->values, value), line, 0});
    else if (strcmp(l->entries.items[index].value, value) != 0)
        l->entries.items[index].duplicate_line = line;
}

int listing_read(struct listing *listing, const char *path, const char *encoding, struct error *err)
{
    listing->path = path;
    return listing_scan(path, encoding, listing_add, listing, err);
}

void listing_free(struct listing *listing)
{
    symbols_free(&listing->keys);
    free(listing->entries.items);
    arena_free(&listing->values);
    *listing = (struct listing){0};
}

const struct listing_entry *listing_find(const struct listing *listing, const char *key)
{
    int32_t index = symbols_find(&listing->keys, key);
    return index < 0 ? NULL : &listing->entries.items[index];
}

struct search_path search_path_for(const char *listing, const char *given, struct arena *arena)
{
    struct search_path search_path = {0};
    if (*given)
        search_path.folders[search_path.count++] = given;
    search_path.folders[search_path.count++] = arena_strdup(arena, path_absolute(NULL, ".").text);
    for (const char *folder = listing; search_path.count < COUNT_OF(search_path.folders);)
        search_path.folders[search_path.count++] = folder =
            arena_strdup(arena, path_parent(folder).text);
    return search_path;
}

const char *search_path_resolve(struct search_path *search_path, const char *path,
                                struct arena *arena)
{
    if (*path == '/')
        return path;
    while (strncmp(path, "./", 2) == 0)
        path += 2;
    for (size_t i = 0; i < search_path->count; i++) {
        size_t turn = (search_path->last + i) % search_path->count;
        const char *whole = arena_printf(arena, "%s/%s", search_path->folders[turn], path);
        struct input_info info;
        if (input_inspect(whole, &info) == 0) {
            search_path->last = turn;
            return whole;
        }
    }
    return arena_printf(arena, "%s/%s", search_path->folders[0], path);
}

bool rxfilename_is_command(const char *value)
{
    return *value && value[strlen(value) - 1] == '|';
}

/* Returns the text after the range, or NULL if the range is malformed. */
static const char *parse_range(const char *text, int32_t *first, int32_t *last)
{
    if (*text == ':')
        return text + 1;
    char *colon = NULL;
    char *end = NULL;
    long from = strtol(text, &colon, 10);
    long to = *colon == ':' ? strtol(colon + 1, &end, 10) : -1;
    *first = (int32_t)from;
    *last = (int32_t)to;
    return colon > text && from >= 0 && to >= from && to < INT32_MAX && end > colon + 1 ? end
                                                                                        : NULL;
}

bool rxfilename_parse(const char *value, struct arena *arena, struct rxfilename *place)
{
    enum { OFFSET_DIGITS_MAX = 18 };
    char *path = arena_strdup(arena, value);
    *place = (struct rxfilename){.path = path, .last = {-1, -1}};
    char *open = strrchr(path, '[');
    if (open && path[strlen(path) - 1] == ']') {
        const char *end = parse_range(open + 1, &place->first[0], &place->last[0]);
        if (end && *end == ',')
            end = parse_range(end + 1, &place->first[1], &place->last[1]);
        if (!end || strcmp(end, "]") != 0)
            return false;
        *open = '\0';
    }
    char *colon = strrchr(path, ':');
    size_t digits = colon ? strspn(colon + 1, "0123456789") : 0;
    if (digits > 0 && digits <= OFFSET_DIGITS_MAX && !colon[1 + digits]) {
        place->offset = strtoll(colon + 1, NULL, 10);
        *colon = '\0';
    }
    return true;
}
