#include "lexicon/numbers/numeral.h"

#include "base/text.h"

#include <string.h>
#include <unicode/uchar.h>

enum { GROUPS_MAX = 9 };

static const struct {
    const char *sign, *code;
} CURRENCIES[] = {{"US$", "USD"}, {"R$", "BRL"}, {"$", "USD"}, {"€", "EUR"}, {"£", "GBP"},
                  {"¥", "JPY"},   {"￥", "CNY"}, {"₹", "INR"}, {"₩", "KRW"}, {"₽", "RUB"},
                  {"₺", "TRY"},   {"₴", "UAH"},  {"₪", "ILS"}, {"฿", "THB"}, {"₫", "VND"},
                  {"₦", "NGN"},   {"₱", "PHP"}};

/* Runs of digits, and the mark before each but the first. */
struct groups {
    int count;
    char digits[GROUPS_MAX][NUMERAL_DIGITS_MAX + 1];
    int32_t marks[GROUPS_MAX];
};

static bool skip(const char **text, const char *sign)
{
    bool is_there = strncmp(*text, sign, strlen(sign)) == 0;
    *text += is_there ? strlen(sign) : 0;
    return is_there;
}

static void skip_unit(const char **text, struct numeral *n)
{
    if (skip(text, "%") || skip(text, "％") || skip(text, "٪"))
        n->kind = NUMERAL_PERCENT;
    for (size_t i = 0; i < COUNT_OF(CURRENCIES) && n->kind == NUMERAL_PLAIN; i++) {
        if (skip(text, CURRENCIES[i].sign)) {
            n->kind = NUMERAL_MONEY;
            n->currency = CURRENCIES[i].code;
        }
    }
}

static int digit_at(const char *text, size_t *bytes)
{
    int32_t code = 0;
    *bytes = text_decode(text, &code);
    return u_isdigit(code) ? u_charDigitValue(code) : -1;
}

size_t numeral_digit_bytes(const char *text)
{
    size_t total = 0;
    for (size_t bytes = 0; digit_at(text + total, &bytes) >= 0;)
        total += bytes;
    return total;
}

bool numeral_has_digit(const char *text)
{
    size_t bytes = 0;
    while (*text && digit_at(text, &bytes) < 0)
        text += bytes;
    return *text;
}

static bool read_groups(const char **text, struct groups *g)
{
    size_t bytes = 0;
    for (size_t total = 0; g->count < GROUPS_MAX && digit_at(*text, &bytes) >= 0;) {
        char *out = g->digits[g->count++];
        for (int digit = 0; (digit = digit_at(*text, &bytes)) >= 0; *text += bytes) {
            if (++total > NUMERAL_DIGITS_MAX)
                return false;
            *out++ = (char)('0' + digit);
        }
        int32_t mark = 0;
        size_t mark_bytes = text_decode(*text, &mark);
        mark = mark == 0x66b ? '.' : mark == 0x66c || mark == 0x2019 ? '\'' : mark;
        if (mark <= 0 || mark > 0x7f || !strchr(".,:'", mark) || g->count == GROUPS_MAX ||
            digit_at(*text + mark_bytes, &bytes) < 0)
            break;
        g->marks[g->count] = mark;
        *text += mark_bytes;
    }
    return g->count > 0;
}

/* Joins the first so many groups, if they are thousands, or lakhs as in 1,50,000. */
static bool join_whole(const struct groups *g, int count, struct numeral *n)
{
    char *out = stpcpy(n->whole, g->digits[0]);
    n->is_grouped = count > 1;
    for (int i = 1; i < count; i++) {
        size_t length = strlen(g->digits[i]);
        if (g->marks[i] == ':' || g->marks[i] != g->marks[1] ||
            !(length == 3 || (length == 2 && i + 1 < count)))
            return false;
        out = stpcpy(out, g->digits[i]);
    }
    return count == 1 || (strlen(g->digits[0]) <= 3 && g->digits[0][0] != '0');
}

int numeral_parse(const char *text, struct numeral numerals[2])
{
    struct numeral n = {.is_negative = skip(&text, "-") || skip(&text, "−")};
    struct groups g = {0};
    skip_unit(&text, &n);
    if (!read_groups(&text, &g))
        return 0;
    skip_unit(&text, &n);
    n.suffix = text;
    if (numeral_has_digit(text))
        return 0;

    int count = 0;
    numerals[0] = n;
    if (join_whole(&g, g.count, &numerals[0]))
        count++;
    int last = g.count - 1;
    if (last == 0 || !join_whole(&g, last, &n) || (last > 1 && g.marks[last] == g.marks[1]))
        return count;
    stpcpy(n.fraction, g.digits[last]);
    if (g.marks[last] == '.' || g.marks[last] == ',')
        numerals[count++] = n;
    bool could_be_time = n.kind == NUMERAL_PLAIN && !n.is_negative && last == 1 &&
                         strlen(n.whole) <= 2 && strlen(n.fraction) == 2;
    if (could_be_time && (g.marks[1] == ':' || g.marks[1] == '.')) {
        n.kind = NUMERAL_TIME;
        numerals[count++] = n;
    }
    return count;
}
