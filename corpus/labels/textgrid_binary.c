/* Praat's binary form has the values of the text forms in the same order, big-endian.
 *
 * file:   "ooBinaryFile", class, start (f64), end, whether there are tiers (u8), their count (u32)
 * tier:   class, name, start, end, count, and for each interval start, end and label, or for each
 *         point its time and label
 * class:  length (u8), ASCII
 * string: length (u16) and Latin-1; or 0xffff, the number of characters (u16) and UTF-16 */
#include "base/files/inputs.h"
#include "base/files/text_file.h"
#include "corpus/labels/textgrid.h"

#include <math.h>
#include <string.h>
#include <unicode/ustring.h>

#define SIGNATURE "ooBinaryFile"

enum { WIDE = 0xffff, ITEM_BYTES_MIN = 10 };

static uint64_t get_unsigned(struct reader *in, size_t bytes)
{
    uint64_t value = 0;
    for (reader_require(in, bytes <= in->size - in->position); !in->failed && bytes > 0; bytes--)
        value = value << 8 | (unsigned char)in->data[in->position++];
    return value;
}

static double get_time(struct reader *in)
{
    uint64_t bits = get_unsigned(in, sizeof bits);
    double seconds = 0;
    memcpy(&seconds, &bits, sizeof seconds);
    reader_require(in, isfinite(seconds));
    return seconds;
}

static int32_t get_item_count(struct reader *in)
{
    uint64_t count = get_unsigned(in, 4);
    return reader_require(in, count <= (in->size - in->position) / ITEM_BYTES_MIN) ? (int32_t)count
                                                                                   : 0;
}

static const char *get_text(struct reader *in, size_t length_bytes, struct arena *arena)
{
    uint64_t length = get_unsigned(in, length_bytes);
    bool is_wide = length == WIDE;
    length = is_wide ? get_unsigned(in, 2) : length;
    SCOPED_FREE VECTOR(UChar) units = {0};
    while (length > 0 && !in->failed) {
        vector_push(&units, (UChar)get_unsigned(in, is_wide ? 2 : 1));
        length -= !U16_IS_LEAD(units.items[units.count - 1]);
    }
    int32_t room = 3 * (int32_t)units.count + 1;
    char *text = arena_new(arena, char, room);
    UErrorCode status = U_ZERO_ERROR;
    u_strToUTF8WithSub(text, room, NULL, units.items, (int32_t)units.count, 0xfffd, NULL, &status);
    return text;
}

static struct tier get_tier(struct reader *in, struct arena *arena)
{
    const char *class = get_text(in, 1, arena);
    struct tier tier = {.name = get_text(in, 2, arena),
                        .has_points = strcmp(class, "TextTier") == 0};
    reader_require(in, tier.has_points || strcmp(class, "IntervalTier") == 0);
    get_time(in);
    get_time(in);
    tier.count = get_item_count(in);
    tier.intervals = arena_new(arena, struct interval, tier.count);
    for (struct interval *at = tier.intervals; at < tier.intervals + tier.count && !in->failed;
         at++) {
        at->start = get_time(in);
        at->end = tier.has_points ? at->start : get_time(in);
        at->label = get_text(in, 2, arena);
    }
    return tier;
}

int textgrid_load(const char *path, const char *encoding, size_t bytes_max, struct buffer *text,
                  struct error *err)
{
    if (input_read(path, bytes_max, text, err))
        return -1;
    if (strncmp(buffer_text(text), SIGNATURE, strlen(SIGNATURE)) != 0)
        return text_read_valid_file(path, encoding, bytes_max, text, err);
    SCOPED(arena_free) struct arena arena = {0};
    struct reader in = {text->data, text->size, strlen(SIGNATURE), false};
    reader_require(&in, strcmp(get_text(&in, 1, &arena), "TextGrid") == 0);
    struct textgrid grid = {.start = get_time(&in)};
    grid.end = get_time(&in);
    grid.count = get_unsigned(&in, 1) ? get_item_count(&in) : 0;
    grid.tiers = arena_new(&arena, struct tier, grid.count);
    for (int32_t i = 0; i < grid.count && !in.failed; i++)
        grid.tiers[i] = get_tier(&in, &arena);
    if (in.failed)
        return fail(err, FAULT_INPUT,
                    "%s is not a binary TextGrid, or is cut short at byte %zu; save it again from "
                    "Praat, as a text file",
                    path, in.position);
    buffer_clear(text);
    textgrid_write_short(&grid, text);
    return 0;
}
