#include "corpus/tiers.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/text.h"

static void add_quoted(struct buffer *out, const char *text)
{
    buffer_add_text(out, "\"");
    for (; *text; text++)
        buffer_add(out, *text == '"' ? "\"\"" : text, *text == '"' ? 2 : 1);
    buffer_add_text(out, "\" \n");
}

/* A number that is not negative, in units of 10^-decimals. printf() was most of the time of an
 * export. */
static void add_fixed(struct buffer *out, const char *before, long long units, int decimals,
                      bool trims)
{
    enum { BASE = 10 };
    char text[48];
    char *first = text + sizeof text;
    for (; trims && decimals > 0 && units % BASE == 0; decimals--)
        units /= BASE;
    for (int place = 0; place <= decimals || units > 0; place++, units /= BASE) {
        if (place == decimals && place > 0)
            *--first = '.';
        *--first = (char)('0' + units % BASE);
    }
    buffer_add_text(out, before);
    buffer_add(out, first, (size_t)(text + sizeof text - first));
}

/* To a nanosecond, which keeps apart any two samples. */
static void add_seconds(struct buffer *out, const char *before, double seconds)
{
    add_fixed(out, before, llround(MAX(seconds, 0) * 1e9), 9, true);
}

void textgrid_write(struct buffer *out, const struct tier *tiers, int32_t count, double seconds)
{
    add_seconds(
        out,
        "File type = \"ooTextFile\"\nObject class = \"TextGrid\"\n\nxmin = 0 \nxmax = ", seconds);
    buffer_printf(out, " \ntiers? <exists> \nsize = %d \nitem []: \n", count);
    for (int32_t i = 0; i < count; i++) {
        buffer_printf(out,
                      "    item [%d]:\n        class = \"IntervalTier\" \n        name = ", i + 1);
        add_quoted(out, tiers[i].name);
        add_seconds(out, "        xmin = 0 \n        xmax = ", seconds);
        buffer_printf(out, " \n        intervals: size = %d \n", tiers[i].count);
        for (int32_t j = 0; j < tiers[i].count; j++) {
            const struct interval *interval = &tiers[i].intervals[j];
            add_fixed(out, "        intervals [", j + 1, 0, false);
            add_seconds(out, "]:\n            xmin = ", interval->start);
            add_seconds(out, " \n            xmax = ", interval->end);
            buffer_add_text(out, " \n            text = ");
            add_quoted(out, interval->label);
        }
    }
}

static void add_escaped(struct buffer *out, const char *text, bool spaces, const char *at_start)
{
    for (const char *at = text; *at;) {
        int32_t code = 0;
        size_t length = text_decode(at, &code);
        bool escape =
            code < ' ' || (code == 0xfffd && length == 1) || (spaces && text_is_space(code)) ||
            (at == text && strchr(at_start, *at)) ||
            (*at == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2]));
        for (; length > 0; length--, at++) {
            if (escape)
                buffer_printf(out, "%%%02X", (unsigned char)*at);
            else
                buffer_add(out, at, 1);
        }
    }
}

/* Rounded down, so that no line runs past the end of its recording. */
static long long whole_ms(double seconds)
{
    return (long long)floor(MAX(seconds, 0) * 1000 + 1e-6);
}

void ctm_write_id(struct buffer *out, const char *id)
{
    add_escaped(out, id, true, ";"); /* ";;" starts a comment */
}

void ctm_write(struct buffer *out, const char *id, const struct tier *tier)
{
    struct buffer escaped = {0};
    ctm_write_id(&escaped, id);
    for (int32_t i = 0; i < tier->count; i++) {
        const struct interval *interval = &tier->intervals[i];
        if (!*interval->label)
            continue;
        long long start = whole_ms(interval->start);
        buffer_add(out, escaped.data, escaped.size);
        add_fixed(out, " 1 ", start, 3, false);
        add_fixed(out, " ", whole_ms(interval->end) - start, 3, false);
        buffer_add_text(out, " ");
        add_escaped(out, interval->label, true, "");
        add_fixed(out, " ", llround(CLAMP(interval->confidence, 0, 1) * 1000), 3, false);
        buffer_add_text(out, "\n");
    }
    buffer_free(&escaped);
}

void tsv_write_cell(struct buffer *out, const char *text)
{
    add_escaped(out, text, false, "=+-@\"");
}
