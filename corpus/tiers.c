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

void textgrid_write(struct buffer *out, const struct tier *tiers, int32_t count, double seconds)
{
    buffer_printf(out,
                  "File type = \"ooTextFile\"\nObject class = \"TextGrid\"\n\n"
                  "xmin = 0 \nxmax = %.15g \ntiers? <exists> \nsize = %d \nitem []: \n",
                  seconds, count);
    for (int32_t i = 0; i < count; i++) {
        buffer_printf(out,
                      "    item [%d]:\n        class = \"IntervalTier\" \n        name = ", i + 1);
        add_quoted(out, tiers[i].name);
        buffer_printf(out,
                      "        xmin = 0 \n        xmax = %.15g \n        intervals: size = %d \n",
                      seconds, tiers[i].count);
        for (int32_t j = 0; j < tiers[i].count; j++) {
            const struct interval *interval = &tiers[i].intervals[j];
            buffer_printf(out,
                          "        intervals [%d]:\n            xmin = %.15g \n"
                          "            xmax = %.15g \n            text = ",
                          j + 1, interval->start, interval->end);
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
    return (long long)floor(seconds * 1000 + 1e-6);
}

void ctm_write_id(struct buffer *out, const char *id)
{
    add_escaped(out, id, true, ";"); /* ";;" starts a comment */
}

void ctm_write(struct buffer *out, const char *id, const struct tier *tier)
{
    for (int32_t i = 0; i < tier->count; i++) {
        const struct interval *interval = &tier->intervals[i];
        if (!*interval->label)
            continue;
        long long start = whole_ms(interval->start);
        long long length = whole_ms(interval->end) - start;
        ctm_write_id(out, id);
        buffer_printf(out, " 1 %lld.%03lld %lld.%03lld ", start / 1000, start % 1000, length / 1000,
                      length % 1000);
        add_escaped(out, interval->label, true, "");
        buffer_printf(out, " %.3f\n", interval->confidence);
    }
}

void tsv_write_cell(struct buffer *out, const char *text)
{
    add_escaped(out, text, false, "=+-@\"");
}
