#include "lexicon/numbers/readings.h"

#include "base/text.h"
#include "lexicon/numbers/numeral.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <unicode/uchar.h>
#include <unicode/udatpg.h>
#include <unicode/unum.h>
#include <unicode/unumberformatter.h>
#include <unicode/ustring.h>

enum { UNITS_MAX = 4096, SPELT_DIGITS_MAX = 15, BARE_ORDINAL_MAX = 100 };
enum { USUAL_YEAR_MIN = 1100, USUAL_YEAR_MAX = 2099, DENOMINATOR_MAX = 10 };
enum { TEXT_BYTES_MAX = 64, PART_READINGS_MAX = 4 };

static const double LESS_USUAL = 0.3;
static const double RARE = 0.05;

/* ICU names these in any language. */
static const struct {
    const char *sign, *skeleton;
} DEGREES[] = {{"°", "measure-unit/angle-degree"},
               {"°C", "measure-unit/temperature-celsius"},
               {"℃", "measure-unit/temperature-celsius"},
               {"°F", "measure-unit/temperature-fahrenheit"},
               {"℉", "measure-unit/temperature-fahrenheit"}};
/* It has no words for these. */
static const struct {
    char sign;
    const char *word;
} ENGLISH_SIGNS[] = {{'&', "and"}, {'+', "plus"}, {'=', "equals"}};

struct number_speller {
    char locale[ULOC_FULLNAME_CAPACITY];
    bool is_english;
    UNumberFormat *format;
    struct symbols rule_sets; /* one for each gender, case and style of number */
    struct arena text;        /* of the numeral in hand */
};

void readings_free(struct readings *readings)
{
    symbols_free(&readings->texts);
    free(readings->weights.items);
}

static void add(struct readings *readings, const char *text, double weight)
{
    size_t at = (size_t)symbols_add(&readings->texts, text);
    if (at == readings->weights.count)
        vector_push(&readings->weights, weight);
    readings->weights.items[at] = MAX(readings->weights.items[at], weight);
}

static int compare_weights(const void *left, const void *right, void *context)
{
    const double *weights = context;
    int32_t a = *(const int32_t *)left;
    int32_t b = *(const int32_t *)right;
    return weights[a] != weights[b] ? (weights[a] < weights[b] ? 1 : -1) : a - b;
}

int32_t *readings_by_weight(const struct readings *readings)
{
    int32_t *order = mem_alloc(readings->weights.count, sizeof *order);
    for (int32_t i = 0; i < readings->texts.count; i++)
        order[i] = i;
    qsort_r(order, readings->weights.count, sizeof *order, compare_weights,
            readings->weights.items);
    return order;
}

/* "" after a failure. */
static char *from_icu(struct number_speller *s, const UChar *units, UErrorCode status)
{
    char bytes[UNITS_MAX];
    u_strToUTF8(bytes, sizeof bytes - 1, NULL, units, -1, &status);
    return arena_strdup(
        &s->text, status > U_ZERO_ERROR || status == U_STRING_NOT_TERMINATED_WARNING ? "" : bytes);
}

struct number_speller *number_speller_new(const char *language)
{
    struct number_speller *s = mem_alloc(1, sizeof *s);
    UErrorCode status = U_ZERO_ERROR;
    uloc_canonicalize(language, s->locale, sizeof s->locale - 1, &status);
    s->format = unum_open(UNUM_SPELLOUT, NULL, 0, s->locale, NULL, &status);
    const char *found = unum_getLocaleByType(s->format, ULOC_ACTUAL_LOCALE, &status);
    /* For a language that it lacks, ICU falls back on another. Bokmål's rules are Norwegian's. */
    size_t length = strcspn(s->locale, "_");
    if (U_FAILURE(status) || length != strcspn(found, "_") ||
        (strncmp(found, s->locale, length) != 0 && strcmp(found, "no") != 0)) {
        number_speller_free(s);
        return NULL;
    }
    s->is_english = strncmp(s->locale, "en", length) == 0;
    UChar units[UNITS_MAX];
    unum_getTextAttribute(s->format, UNUM_PUBLIC_RULESETS, units, UNITS_MAX - 1, &status);
    char *names = from_icu(s, units, status);
    for (const char *name; (name = strsep(&names, ";")) && *name;)
        symbols_add(&s->rule_sets, name);
    return s;
}

void number_speller_free(struct number_speller *s)
{
    if (!s)
        return;
    unum_close(s->format);
    symbols_free(&s->rule_sets);
    arena_free(&s->text);
    free(s);
}

static const char *spell(struct number_speller *s, const char *rule_set, double value)
{
    UChar units[UNITS_MAX];
    UErrorCode status = U_ZERO_ERROR;
    unum_setTextAttribute(s->format, UNUM_DEFAULT_RULESET, u_uastrcpy(units, rule_set), -1,
                          &status);
    unum_formatDouble(s->format, value, units, UNITS_MAX - 1, NULL, &status);
    const char *text = from_icu(s, units, status);
    return strpbrk(text, "0123456789") ? "" : text;
}

static const char *plainly(struct number_speller *s, double value)
{
    return spell(s, "%spellout-numbering", value);
}

static const char *digit_by_digit(struct number_speller *s, const char *digits, const char *zero)
{
    const char *text = "";
    for (; *digits; digits++)
        text = arena_printf(&s->text, "%s%s%s", text, *text ? " " : "",
                            *digits == '0' && zero ? zero : plainly(s, *digits - '0'));
    return text;
}

static double value_of(const char *digits)
{
    return strtod(digits, NULL);
}

/* Every form from the rule sets whose names hold `kind`. The first is the usual one. */
static void add_forms(struct number_speller *s, const char *kind, double value, double weight,
                      struct readings *out)
{
    int32_t before = out->texts.count;
    for (int32_t i = 0; i < s->rule_sets.count; i++) {
        const char *name = s->rule_sets.names[i];
        const char *text =
            strstr(name, kind) && !strstr(name, "financial") ? spell(s, name, value) : "";
        if (*text)
            add(out, text, out->texts.count == before ? weight : weight * LESS_USUAL);
    }
}

static void add_english_idioms(struct number_speller *s, double value, struct readings *out)
{
    for (int32_t i = out->texts.count - 1; i >= 0; i--) {
        const char *text = out->texts.names[i];
        if (value >= 100 && strncmp(text, "one ", strlen("one ")) == 0)
            add(out, arena_printf(&s->text, "a%s", text + strlen("one")), LESS_USUAL);
    }
    int hundreds = (int)MIN(value / 100, 100.0);
    int rest = value < 10000 ? (int)value % 100 : 0;
    if (hundreds < 1 || hundreds > 99 || (hundreds % 10 == 0 && rest < 10))
        return;
    const char *first = plainly(s, hundreds);
    const char *second = rest ? plainly(s, rest) : "";
    add(out, arena_printf(&s->text, "%s hundred %s", first, second), rest ? RARE : LESS_USUAL);
    if (rest == 0)
        return;
    add(out, arena_printf(&s->text, "%s hundred and %s", first, second), RARE);
    add(out, arena_printf(&s->text, "%s %s%s", first, rest < 10 ? "oh " : "", second), RARE);
}

/* ICU says the digits after the point one by one, but drops the zeros at their end. */
static void add_decimal(struct number_speller *s, const struct numeral *n, struct readings *out)
{
    const char *whole = plainly(s, value_of(n->whole));
    char *half = arena_strdup(&s->text, plainly(s, 0.5));
    size_t zero = strlen(plainly(s, 0));
    size_t five = strlen(plainly(s, 5));
    if (!*whole || strlen(half) <= zero + five)
        return;
    half[strlen(half) - five] = '\0';
    const char *point = half + zero;
    add(out, arena_printf(&s->text, "%s%s%s", whole, point, digit_by_digit(s, n->fraction, NULL)),
        1);
    if (n->fraction[0] != '0' && strlen(n->fraction) <= 3)
        add(out, arena_printf(&s->text, "%s%s%s", whole, point, plainly(s, value_of(n->fraction))),
            s->is_english ? RARE : 1);
    if (!s->is_english)
        return;
    const char *ohs = digit_by_digit(s, n->fraction, "oh");
    add(out, arena_printf(&s->text, "%s%s%s", whole, point, ohs), LESS_USUAL);
    if (value_of(n->whole) == 0)
        add(out, arena_printf(&s->text, "%s%s", point, digit_by_digit(s, n->fraction, NULL)),
            LESS_USUAL);
}

static void add_amount(struct number_speller *s, const struct numeral *n, struct readings *out)
{
    double value = value_of(n->whole);
    if (strlen(n->whole) > SPELT_DIGITS_MAX)
        return;
    if (*n->fraction) {
        add_decimal(s, n, out);
        return;
    }
    add(out, plainly(s, value), 1);
    add_forms(s, "cardinal", value, 1, out);
    if (s->is_english)
        add_english_idioms(s, value, out);
}

/* A number with no unit may also be a year, a code or a date's day. */
static void add_plain(struct number_speller *s, const struct numeral *n, struct readings *out)
{
    size_t length = strlen(n->whole);
    double value = value_of(n->whole);
    bool is_bare = !*n->fraction && !n->is_grouped;
    /* Of equally likely readings, a language model takes the first. */
    if (is_bare && length == 4 && value >= USUAL_YEAR_MIN && value <= USUAL_YEAR_MAX)
        add_forms(s, "year", value, 1, out);
    add_amount(s, n, out);
    if (!is_bare)
        return;
    if (length == 4)
        add_forms(s, "year", value, 1, out);
    if (value <= BARE_ORDINAL_MAX ||
        (strlen(n->suffix) > s->is_english && length <= SPELT_DIGITS_MAX))
        add_forms(s, "ordinal", value, RARE, out);
    double as_code = n->whole[0] == '0' || length > 4 ? 1 : RARE;
    add(out, digit_by_digit(s, n->whole, NULL), as_code);
    if (s->is_english)
        add(out, digit_by_digit(s, n->whole, "oh"), as_code);
}

/* A unit's name, as the words before and after this number. */
struct unit {
    const char *before, *after;
};

static struct unit unit_of(struct number_speller *s, const char *skeleton, double value)
{
    UChar units[UNITS_MAX];
    UErrorCode status = U_ZERO_ERROR;
    u_uastrcpy(units,
               arena_printf(&s->text, "%s unit-width-full-name group-off latin .##", skeleton));
    UNumberFormatter *format = unumf_openForSkeletonAndLocale(units, -1, s->locale, &status);
    UFormattedNumber *result = unumf_openResult(&status);
    unumf_formatDouble(format, value, result, &status);
    unumf_resultToString(result, units, UNITS_MAX - 1, &status);
    unumf_closeResult(result);
    unumf_close(format);
    char *text = from_icu(s, units, status);
    char *digits = text + strcspn(text, "0123456789");
    const char *after = digits + strspn(digits, "0123456789.,");
    *digits = '\0';
    /* Chinese says its "hundredths of" first, and ICU has only the sign for it. */
    if (strcmp(after, "%") == 0 && strncmp(s->locale, "zh", 2) == 0)
        return (struct unit){"百分之", ""};
    return (struct unit){text, after};
}

static void add_with_unit(struct number_speller *s, const struct readings *amounts,
                          struct unit unit, const char *rest, double weight, struct readings *out)
{
    for (int32_t i = 0; i < amounts->texts.count; i++)
        add(out,
            arena_printf(&s->text, "%s %s %s %s", unit.before, amounts->texts.names[i], unit.after,
                         rest),
            amounts->weights.items[i] * weight);
}

/* ICU's "US dollars" and "dollars des États-Unis" are mostly said as one of their words. */
static void add_named(struct number_speller *s, const struct readings *amounts,
                      const char *currency, double value, const char *rest, double weight,
                      struct readings *out)
{
    struct unit unit = unit_of(s, arena_printf(&s->text, "currency/%s", currency), value);
    const char *name = unit.after + strspn(unit.after, " ");
    const char *last = name + strlen(name);
    while (last > name && last[-1] != ' ' && last[-1] != '-')
        last--;
    const char *first = arena_strndup(&s->text, name, strcspn(name, " -"));
    add_with_unit(s, amounts, (struct unit){unit.before, last}, rest, weight, out);
    if (!s->is_english)
        add_with_unit(s, amounts, (struct unit){unit.before, first}, rest, weight, out);
    add_with_unit(s, amounts, unit, rest, weight * RARE, out);
    add_with_unit(s, amounts, (struct unit){"", ""}, rest, weight * RARE, out);
}

static void add_currency(struct number_speller *s, const struct numeral *n, const char *rest,
                         double weight, struct readings *out)
{
    SCOPED(readings_free) struct readings amounts = {0};
    add_amount(s, n, &amounts);
    add_named(s, &amounts, n->currency, value_of(n->whole) + (*n->fraction ? 0.5 : 0), rest, weight,
              out);
}

static void add_money(struct number_speller *s, struct numeral n, struct readings *out)
{
    if (strlen(n.fraction) != 2) {
        add_currency(s, &n, "", 1, out);
        return;
    }
    double count = value_of(n.fraction);
    const char *cents = count > 0 ? plainly(s, count) : "";
    add_currency(s, &n, "", RARE, out);
    n.fraction[0] = '\0';
    add_currency(s, &n, cents, 1, out);
    if (!s->is_english || count == 0)
        return;
    const char *coins = strcmp(n.currency, "GBP") == 0 ? "pence" : count == 1 ? "cent" : "cents";
    add_currency(s, &n, arena_printf(&s->text, "and %s %s", cents, coins), 1, out);
    add(out, arena_printf(&s->text, "%s %s", plainly(s, value_of(n.whole)), cents), 1);
    if (value_of(n.whole) == 0)
        add(out, arena_printf(&s->text, "%s %s", cents, coins), 1);
}

/* What the language writes after the hour of the day, such as "Uhr" or "時". */
static const char *clock_word(struct number_speller *s)
{
    UChar units[UNITS_MAX];
    UErrorCode status = U_ZERO_ERROR;
    UDateTimePatternGenerator *patterns = udatpg_open(s->locale, &status);
    udatpg_getBestPattern(patterns, u"H", 1, units, UNITS_MAX - 1, &status);
    udatpg_close(patterns);
    char *text = from_icu(s, units, status);
    text += strspn(text, "H '");
    text[strcspn(text, "'")] = '\0';
    return text;
}

static void add_english_time(struct number_speller *s, int hour, int minute, struct readings *out)
{
    const char *now = plainly(s, (hour + 11) % 12 + 1);
    const char *next = plainly(s, hour % 12 + 1);
    int gap = MIN(minute, 60 - minute);
    const char *part = gap == 15 ? "quarter" : gap == 30 ? "half" : plainly(s, gap);
    if (minute == 0) {
        add(out, arena_printf(&s->text, "%s o'clock", now), 1);
        add(out, arena_printf(&s->text, "%s hundred", plainly(s, hour)), RARE);
    } else if (minute < 10) {
        add(out, arena_printf(&s->text, "%s oh %s", now, part), 1);
    }
    if (gap > 0 && gap % 5 == 0)
        add(out,
            arena_printf(&s->text, minute <= 30 ? "%s past %s" : "%s to %s", part,
                         minute <= 30 ? now : next),
            RARE);
}

static void add_time(struct number_speller *s, const struct numeral *n, struct readings *out)
{
    int hour = (int)value_of(n->whole);
    int minute = (int)value_of(n->fraction);
    const char *minutes = minute ? plainly(s, minute) : "";
    const char *with_unit = arena_printf(&s->text, "%s %s", minutes,
                                         unit_of(s, "measure-unit/duration-minute", minute).after);
    const char *words[] = {"", clock_word(s), unit_of(s, "measure-unit/duration-hour", hour).after};
    for (int said = hour; said > 0 || said == hour; said -= 12) {
        SCOPED(readings_free) struct readings hours = {0};
        add_forms(s, "cardinal", said, said == hour ? 1 : LESS_USUAL, &hours);
        for (size_t i = 0; i < (s->is_english ? 1 : COUNT_OF(words)); i++) {
            add_with_unit(s, &hours, (struct unit){"", words[i]}, minutes, 1, out);
            if (minute && *words[i])
                add_with_unit(s, &hours, (struct unit){"", words[i]}, with_unit, LESS_USUAL, out);
        }
    }
    if (s->is_english && minute < 60)
        add_english_time(s, hour, minute, out);
}

static bool ends_with(const char *text, const char *end)
{
    return strlen(text) > strlen(end) && strcasecmp(text + strlen(text) - strlen(end), end) == 0;
}

/* A suffix picks the forms that end in it, as in "3rd", "2ème" and "5-го". Any other is a word. */
static void add_with_suffix(struct number_speller *s, const struct readings *bare,
                            const char *suffix, struct readings *out)
{
    suffix += strncmp(suffix, "’", strlen("’")) ? strspn(suffix, "-.'") : strlen("’");
    suffix = strcmp(suffix, "º") == 0 ? "o" : strcmp(suffix, "ª") == 0 ? "a" : suffix;
    int32_t before = out->texts.count;
    for (int32_t i = 0; i < bare->texts.count && *suffix; i++) {
        const char *text = bare->texts.names[i];
        if (s->is_english && strcasecmp(suffix, "s") == 0) {
            bool has_y = ends_with(text, "y");
            add(out,
                arena_printf(&s->text, "%.*s%s", (int)strlen(text) - has_y, text,
                             has_y ? "ies" : "s"),
                bare->weights.items[i]);
        } else if (ends_with(text, suffix)) {
            add(out, text, 1);
        }
    }
    if (s->is_english && strlen(suffix) > 1 && strchr("apAP", suffix[0]) &&
        (!strcasecmp(suffix + 1, "m") || !strcasecmp(suffix + 1, ".m")))
        suffix = arena_printf(&s->text, "%c m", suffix[0]);
    if (out->texts.count == before)
        add_with_unit(s, bare, (struct unit){"", suffix}, "", 1, out);
}

/* With single spaces, and any sign in front. */
static void add_tidied(struct number_speller *s, const struct readings *raw, bool is_negative,
                       struct readings *out)
{
    const char *minus = plainly(s, -1);
    size_t one = strlen(plainly(s, 1));
    int sign = is_negative && strlen(minus) > one ? (int)(strlen(minus) - one) : 0;
    for (int32_t i = 0; i < raw->texts.count; i++) {
        char *words = arena_printf(&s->text, "%.*s %s", sign, minus, raw->texts.names[i]);
        SCOPED(buffer_free) struct buffer text = {0};
        for (const char *word; (word = text_next_field(&words));)
            buffer_printf(&text, "%s%s", text.size ? " " : "", word);
        if (text.size)
            add(out, text.data, raw->weights.items[i]);
    }
}

static bool is_fraction(int32_t code)
{
    return u_getIntPropertyValue(code, UCHAR_DECOMPOSITION_TYPE) == U_DT_FRACTION;
}

/* The bytes of the sign that the text starts with, or 0. */
static size_t sign_bytes(const char *text)
{
    int32_t code = 0;
    size_t length = text_decode(text, &code);
    size_t bytes = code > 0x7f && is_fraction(code) ? length : 0;
    for (size_t i = 0; i < COUNT_OF(ENGLISH_SIGNS); i++)
        bytes += *text == ENGLISH_SIGNS[i].sign;
    for (size_t i = 0; i < COUNT_OF(DEGREES) && code > 0x7f; i++) {
        size_t whole = strlen(DEGREES[i].sign);
        if (strncmp(text, DEGREES[i].sign, whole) == 0 &&
            (whole == length || !isalpha((unsigned char)text[whole])))
            bytes = whole;
    }
    return bytes;
}

static bool has_sign(const char *text)
{
    while (*text && sign_bytes(text) == 0)
        text += text_decode(text, &(int32_t){0});
    return *text;
}

bool readings_may_exist(const char *text)
{
    return numeral_has_digit(text) || has_sign(text);
}

static const char *degrees_skeleton(const char *sign)
{
    for (size_t i = 0; i < COUNT_OF(DEGREES); i++) {
        if (strcmp(sign, DEGREES[i].sign) == 0)
            return DEGREES[i].skeleton;
    }
    return NULL;
}

/* The name of the scale may be left unsaid. */
static void add_degrees(struct number_speller *s, const struct readings *amounts, const char *sign,
                        double value, struct readings *out)
{
    add_with_unit(s, amounts, unit_of(s, degrees_skeleton(sign), value), "", 1, out);
    add_with_unit(s, amounts, unit_of(s, DEGREES[0].skeleton, value), "", LESS_USUAL, out);
}

/* It may follow a whole number, as in "1 ½". */
static void add_english_fraction(struct number_speller *s, double value, struct readings *out)
{
    int below = 2;
    while (below < DENOMINATOR_MAX && fabs(remainder(value * below, 1)) > 1e-3)
        below++;
    double above = round(value * below);
    const char *part = below == 2   ? "half"
                       : below == 4 ? "quarter"
                                    : spell(s, "%spellout-ordinal", below);
    const char *full =
        arena_printf(&s->text, "%s %s%s", plainly(s, above), part, above == 1 ? "" : "s");
    const char *usual =
        above == 1 ? arena_printf(&s->text, "%s %s", *part == 'e' ? "an" : "a", part) : full;
    add(out, usual, 1);
    add(out, arena_printf(&s->text, "and %s", usual), 1);
    add(out, full, 1);
    if (above == 1)
        add(out, part, 1);
}

static void read_sign(struct number_speller *s, const char *text, struct readings *readings)
{
    if (!*text || text[sign_bytes(text)])
        return;
    if (degrees_skeleton(text)) {
        SCOPED(readings_free) struct readings no_amount = {0};
        SCOPED(readings_free) struct readings raw = {0};
        add(&no_amount, "", 1);
        add_degrees(s, &no_amount, text, 10, &raw);
        add_degrees(s, &no_amount, text, 1, &raw);
        add_tidied(s, &raw, false, readings);
    }
    int32_t code = 0;
    text_decode(text, &code);
    if (s->is_english && is_fraction(code))
        add_english_fraction(s, u_getNumericValue(code), readings);
    for (size_t i = 0; i < COUNT_OF(ENGLISH_SIGNS) && s->is_english; i++) {
        if (code == ENGLISH_SIGNS[i].sign)
            add(readings, ENGLISH_SIGNS[i].word, 1);
    }
}

static void read_numeral(struct number_speller *s, const char *text, struct readings *readings)
{
    struct numeral numerals[2];
    int count = numeral_parse(text, numerals);
    for (const struct numeral *n = numerals; n < numerals + count; n++) {
        SCOPED(readings_free) struct readings bare = {0};
        SCOPED(readings_free) struct readings amounts = {0};
        SCOPED(readings_free) struct readings whole = {0};
        if (n->kind == NUMERAL_PLAIN && degrees_skeleton(n->suffix)) {
            add_amount(s, n, &amounts);
            add_degrees(s, &amounts, n->suffix, value_of(n->whole) + (*n->fraction ? 0.5 : 0),
                        &whole);
            add_tidied(s, &whole, n->is_negative, readings);
            continue;
        }
        if (s->is_english && has_sign(n->suffix))
            continue;
        switch (n->kind) {
        case NUMERAL_PLAIN:
            add_plain(s, n, &bare);
            break;
        case NUMERAL_TIME:
            add_time(s, n, &bare);
            break;
        case NUMERAL_MONEY:
            add_money(s, *n, &bare);
            break;
        case NUMERAL_PERCENT:
            add_amount(s, n, &amounts);
            add_with_unit(s, &amounts,
                          unit_of(s, "measure-unit/concentr-percent", value_of(n->whole)), "", 1,
                          &bare);
        }
        add_with_suffix(s, &bare, n->suffix, &whole);
        add_tidied(s, &whole, n->is_negative, readings);
    }
}

/* Cuts the next sign, or run of digits or of other letters, out of a text. */
static const char *next_part(struct number_speller *s, const char **text)
{
    int32_t code = 0;
    while (**text && text_decode(*text, &code) && text_is_punctuation(code) && !sign_bytes(*text))
        *text += text_decode(*text, &code);
    const char *start = *text;
    *text += numeral_digit_bytes(start) + sign_bytes(start);
    bool is_word = *text == start;
    while (is_word && **text && !numeral_digit_bytes(*text) && !sign_bytes(*text) &&
           text_decode(*text, &code) && !text_is_punctuation(code))
        *text += text_decode(*text, &code);
    return arena_strndup(&s->text, start, (size_t)(*text - start));
}

/* Replaces `so_far` with its likeliest readings, each followed by the part's likeliest. */
static void append_part(struct number_speller *s, struct readings *so_far, const char *part,
                        bool may_be_range)
{
    SCOPED(readings_free) struct readings next = {0};
    SCOPED(readings_free) struct readings before = *so_far;
    *so_far = (struct readings){0};
    read_numeral(s, part, &next);
    read_sign(s, part, &next);
    /* Transcribers also write signs that are not said, as in "yes=", "ice+cream" and "°soft°". */
    if (sign_bytes(part) > 0 && next.texts.count > 0)
        add(&next, "", LESS_USUAL);
    if (next.texts.count == 0)
        add(&next, part, 1);
    SCOPED_FREE int32_t *heads = readings_by_weight(&before);
    SCOPED_FREE int32_t *tails = readings_by_weight(&next);
    for (int32_t i = 0; i < MIN(before.texts.count, PART_READINGS_MAX); i++) {
        for (int32_t j = 0; j < MIN(next.texts.count, PART_READINGS_MAX); j++) {
            const char *head = before.texts.names[heads[i]];
            const char *tail = next.texts.names[tails[j]];
            double weight = before.weights.items[heads[i]] * next.weights.items[tails[j]];
            add(so_far, arena_printf(&s->text, "%s%s%s", head, *head && *tail ? " " : "", tail),
                weight);
            if (may_be_range)
                add(so_far, arena_printf(&s->text, "%s to %s", head, tail), weight * LESS_USUAL);
        }
    }
}

/* Signs alone, such as "===", are a drawing. */
static bool has_letter(const char *text)
{
    int32_t code = 0;
    while (*text && !u_isalpha(code))
        text += text_decode(text, &code);
    return u_isalpha(code);
}

void number_speller_read(struct number_speller *s, const char *text, struct readings *readings)
{
    if (strlen(text) > TEXT_BYTES_MAX || !readings_may_exist(text))
        return;
    read_numeral(s, text, readings);
    read_sign(s, text, readings);
    if (readings->texts.count == 0 &&
        (numeral_has_digit(text) || (s->is_english && has_letter(text)))) {
        add(readings, "", 1);
        for (bool follows_number = false; *text;) {
            bool has_dash = *text == '-' || strncmp(text, "–", strlen("–")) == 0;
            const char *part = next_part(s, &text);
            bool is_number = numeral_has_digit(part);
            if (*part)
                append_part(s, readings, part,
                            s->is_english && follows_number && has_dash && is_number);
            follows_number = is_number;
        }
    }
    arena_free(&s->text);
}

void number_speller_read_scale(struct number_speller *s, const char *money, const char *word,
                               struct readings *readings)
{
    static const double SCALES[] = {1e3, 1e6, 1e9, 1e12, 2e6, 2e9};
    struct numeral n[2];
    if (numeral_parse(money, n) == 0 || n->kind != NUMERAL_MONEY)
        return;
    for (size_t i = 0; i < COUNT_OF(SCALES); i++) {
        if (!ends_with(plainly(s, SCALES[i]), arena_printf(&s->text, " %s", word)))
            continue;
        SCOPED(readings_free) struct readings amount = {0};
        SCOPED(readings_free) struct readings raw = {0};
        add(&amount, word, 1);
        add_named(s, &amount, n->currency, SCALES[i], "", 1, &raw);
        add_tidied(s, &raw, false, readings);
    }
    arena_free(&s->text);
}
