/* transcript_parse(): cuts text into the words of a vocabulary. */
#include "lexicon/transcript.h"

#include "lexicon/script.h"
#include "lexicon/splits.h"

#include <ctype.h>
#include <string.h>
#include <unicode/utf8.h>

/* The cost of any other split than the first, and of each word that it adds. */
#define DETOUR_COST 3.0F

enum { EVENT_BYTES_MAX = 200, CLITIC_BYTES_MAX = 200, CLITICS_MAX = 2, TRIMS_MAX = 4 };
/* An event that runs over the end of a line has at most so many words. */
enum { WRAPPED_EVENT_WORDS_MAX = 3 };
#define DIGITS "0123456789"
enum { PAUSE_DIGITS_MAX = 2 }; /* on either side of the point */
enum { ZERO_WIDTH_SPACE = 0x200b, ZERO_WIDTH_NON_JOINER = 0x200c };

struct tokenizer {
    const char *text;
    struct vocabulary *vocabulary;
    struct arena *arena;
    VECTOR(struct token) tokens, other_tokens;
    VECTOR(struct alternative) alternatives; /* their own tokens are counted in `other_tokens` */
};

static bool knows(struct tokenizer *t, struct text_span span)
{
    return spellings_match(vocabulary_spellings(t->vocabulary), span).count > 0;
}

static struct token token_of(struct tokenizer *t, struct text_span span, int32_t if_unknown)
{
    char *text = arena_new(t->arena, char, span_length(span) + 1);
    for (size_t at = 0, kept = 0, length = 0; at < span_length(span); at += length) {
        int32_t code = 0;
        length = text_decode(span.start + at, &code);
        for (size_t i = 0; code != ZERO_WIDTH_SPACE && i < length; i++)
            text[kept++] = (char)(code == '\n' ? ' ' : span.start[at + i]);
    }
    int32_t word = vocabulary_use(t->vocabulary, span.start, span_length(span));
    return (struct token){text, .word = word == WORD_UNKNOWN ? if_unknown : word};
}

static void emit(struct tokenizer *t, struct text_span span, int32_t if_unknown)
{
    vector_push(&t->tokens, token_of(t, span, if_unknown));
}

static bool is_apostrophe(int32_t code)
{
    return code == '\'' || code == 0x2018 || code == 0x2019 || code == 0x2bc || code == 0xb4;
}

/* Persian joins the parts of a word with a non-joiner. */
static bool is_hyphen(int32_t code)
{
    return code == '-' || code == 0x2010 || code == 0x2011 || code == ZERO_WIDTH_NON_JOINER;
}

static bool is_letter(const struct tokenizer *t, int32_t code)
{
    return letter_marks_hold(vocabulary_letters(t->vocabulary), is_apostrophe(code) ? '\'' : code);
}

static bool is_separator(int32_t code)
{
    return text_is_punctuation(code) || code == ZERO_WIDTH_SPACE || code == ZERO_WIDTH_NON_JOINER;
}

static bool is_edge_mark(int32_t code)
{
    return is_separator(code) || code == '`' || code == '<' || code == '>' || code == '|';
}

static bool has_only_marks(struct text_span span)
{
    for (int32_t code = 0; span.start < span.end;) {
        span.start += text_decode(span.start, &code);
        if (!is_edge_mark(code) && !text_is_ignorable(code))
            return false;
    }
    return true;
}

/* Each of these takes one mark off a span, and returns whether there was one. */
static bool trim_start(const struct tokenizer *t, struct text_span *span)
{
    int32_t code = 0;
    size_t length = span->start < span->end ? text_decode(span->start, &code) : 0;
    bool trims = length > 0 && is_edge_mark(code) && !is_letter(t, code);
    span->start += trims ? length : 0;
    return trims;
}

static bool trim_end(const struct tokenizer *t, struct text_span *span)
{
    if (span->start == span->end)
        return false;
    const char *last = span->end - 1;
    while (last > span->start && (*last & 0xc0) == 0x80)
        last--;
    int32_t code = 0;
    text_decode(last, &code);
    span->end = is_edge_mark(code) && !is_letter(t, code) ? last : span->end;
    return span->end == last;
}

static struct text_span trimmed(const struct tokenizer *t, struct text_span span)
{
    while (trim_start(t, &span) || trim_end(t, &span))
        continue;
    return span;
}

/* Emits the longest known form that trimming leaves, so that "dogs'," finds "dogs'". */
static bool emit_known(struct tokenizer *t, struct text_span span)
{
    /* A dictionary may list "." itself, which must not take the place of the word beside it. */
    if (has_only_marks(span))
        return false;
    struct text_span best = trimmed(t, span);
    bool found = knows(t, best);
    int starts = 0;
    do {
        struct text_span form = span;
        int ends = 0;
        do {
            if (span_length(form) > span_length(best) && knows(t, form)) {
                best = form;
                found = true;
            }
        } while (ends++ < TRIMS_MAX && trim_end(t, &form));
    } while (starts++ < TRIMS_MAX && trim_start(t, &span));
    if (found)
        emit(t, best, WORD_UNKNOWN);
    return found;
}

/* The levels at which an unknown span is cut, in order. */
enum cut { CUT_AT_PUNCTUATION, CUT_AT_HYPHENS, CUT_AT_APOSTROPHES };

/* The first piece of a trimmed span; `rest` becomes what follows the mark. Numbers such as 3.5
 * stay whole. */
static struct text_span cut_piece(const struct tokenizer *t, struct text_span *rest, enum cut level)
{
    struct text_span piece = *rest;
    for (const char *at = piece.start; at < piece.end;) {
        int32_t code = 0;
        size_t length = text_decode(at, &code);
        enum cut kind = is_apostrophe(code) ? CUT_AT_APOSTROPHES
                        : is_hyphen(code)   ? CUT_AT_HYPHENS
                                            : CUT_AT_PUNCTUATION;
        bool in_number = at > piece.start && isdigit((unsigned char)at[-1]) &&
                         isdigit((unsigned char)at[length]);
        if (kind == level && (is_separator(code) || is_apostrophe(code)) && code != '_' &&
            !in_number && !is_letter(t, code)) {
            rest->start = at + length;
            return (struct text_span){piece.start, at};
        }
        at += length;
    }
    rest->start = rest->end;
    return piece;
}

/* "l'eau" as "l'" and "eau", or "John's" as "John" and "'s", where the dictionary has all the
 * parts. `cuts` is the most that may be made. */
static bool emit_clitics(struct tokenizer *t, struct text_span span, int cuts)
{
    if (knows(t, span)) {
        emit(t, span, WORD_UNKNOWN);
        return true;
    }
    for (struct text_span after = span; cuts > 0 && after.start < after.end;) {
        struct text_span before = cut_piece(t, &after, CUT_AT_APOSTROPHES);
        const char *splits[] = {after.start, before.end};
        for (size_t i = 0; i < COUNT_OF(splits) && before.end < span.end; i++) {
            struct text_span left = {span.start, splits[i]};
            if (splits[i] == span.start || !knows(t, left))
                continue;
            size_t count = t->tokens.count;
            vector_push(&t->tokens, (struct token){0});
            bool found = emit_clitics(t, (struct text_span){splits[i], span.end}, cuts - 1);
            if (found) {
                t->tokens.items[count] = token_of(t, left, WORD_UNKNOWN);
                return true;
            }
            t->tokens.count = count;
        }
    }
    return false;
}

/* A numeral keeps its percent sign and its minus, which are punctuation to other words. */
static struct text_span with_signs(const struct tokenizer *t, struct text_span span)
{
    const char *before = span.start > t->text ? span.start - 1 : "";
    if (isdigit((unsigned char)*span.start) &&
        (*before == '%' || (*before == '-' && (before == t->text || strchr(" \n(", before[-1])))))
        span.start--;
    if (isdigit((unsigned char)span.end[-1]) && *span.end == '%' &&
        !isdigit((unsigned char)span.end[1]))
        span.end++;
    return span;
}

static void emit_compound(struct tokenizer *t, struct text_span span)
{
    bool any_known = false;
    for (struct text_span rest = span; rest.start < rest.end;)
        any_known |= knows(t, cut_piece(t, &rest, CUT_AT_HYPHENS));
    for (struct text_span rest = span; rest.start < rest.end;) {
        struct text_span part = any_known ? trimmed(t, cut_piece(t, &rest, CUT_AT_HYPHENS)) : span;
        if (!has_only_marks(part) &&
            !emit_clitics(t, part, span_length(part) < CLITIC_BYTES_MAX ? CLITICS_MAX : 0))
            emit(t, with_signs(t, part), WORD_UNKNOWN);
        if (!any_known)
            break;
    }
}

static void emit_spaced(struct tokenizer *t, struct text_span piece)
{
    if (!has_only_marks(piece) && !emit_known(t, piece))
        emit_compound(t, trimmed(t, piece));
}

static void emit_unspaced(struct tokenizer *t, struct text_span piece)
{
    SCOPED(splits_free)
    struct splits splits = splits_find(vocabulary_spellings(t->vocabulary), piece);
    SCOPED_FREE int32_t *places = mem_alloc(splits.words.count + 1, sizeof *places);
    places[0] = (int32_t)t->tokens.count;
    for (size_t i = 0; i < splits.words.count; i++) {
        struct text_span word = splits.words.items[i];
        if (script_lacks_spaces(word.start, word.end))
            emit(t, word, WORD_UNKNOWN);
        else
            emit_spaced(t, word);
        places[i + 1] = (int32_t)t->tokens.count;
    }
    for (size_t i = 0; i < splits.detours.count; i++) {
        const struct detour *d = &splits.detours.items[i];
        int32_t own = (int32_t)t->other_tokens.count;
        float cost = DETOUR_COST * (float)(1 + MAX(d->count - (d->end - d->first), 0));
        vector_push(&t->alternatives, (struct alternative){places[d->first], places[d->end], own,
                                                           own + d->count, cost, false});
        for (int32_t at = 0; at < d->count; at++)
            vector_push(&t->other_tokens, token_of(t, d->words[at], WORD_UNKNOWN));
    }
}

static void emit_field(struct tokenizer *t, struct text_span field)
{
    if (has_only_marks(field)) {
        /* These signs are read aloud when they stand alone. */
        struct text_span sign = {field.start, field.start + 1};
        if (strchr("#*&%@", *field.start) && (sign.end == field.end || *sign.end != *sign.start))
            emit(t, sign, WORD_UNKNOWN);
        return;
    }
    if (emit_known(t, field))
        return;
    for (struct text_span rest = trimmed(t, field); rest.start < rest.end;) {
        struct text_span piece = cut_piece(t, &rest, CUT_AT_PUNCTUATION);
        if (script_lacks_spaces(piece.start, piece.end))
            emit_unspaced(t, piece);
        else
            emit_spaced(t, piece);
        /* Unlike other punctuation, the sign in "R&D" is said. */
        if (*piece.end == '&' && piece.start < piece.end && rest.start < rest.end &&
            *rest.start != '&')
            emit(t, (struct text_span){piece.end, rest.start}, WORD_UNKNOWN);
    }
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\n';
}

/* The end of an event such as "[door slams]" that starts here, or NULL. A bracket that was left
 * open must not take the words up to another's end. */
static const char *event_end(const char *text)
{
    static const char pairs[] = "[]<>{}";
    const char *pair = *text ? strchr(pairs, *text) : NULL;
    if (!pair || (pair - pairs) % 2 != 0 || is_blank(text[1]) || text[1] == pair[1])
        return NULL;
    int depth = 0;
    int words = 1;
    bool is_wrapped = false;
    for (const char *at = text; *at && at < text + EVENT_BYTES_MAX; at++) {
        depth += (*at == pair[0]) - (*at == pair[1]);
        words += is_blank(*at);
        is_wrapped |= *at == '\n';
        if (depth == 0)
            return is_wrapped && words > WRAPPED_EVENT_WORDS_MAX ? NULL : at + 1;
    }
    return NULL;
}

/* The bytes of a terminal's colour code that starts here, or 0. */
static size_t colour_length(const char *text)
{
    size_t end = text[0] == '\033' && text[1] == '[' ? 2 + strspn(text + 2, "0123456789;") : 0;
    return end > 0 && text[end] == 'm' ? end + 1 : 0;
}

/* The bytes of a pause's length that starts here, such as "(0.3)" or "(.5)", or 0. */
static size_t pause_length(const char *text)
{
    if (*text != '(')
        return 0;
    size_t point = 1 + strspn(text + 1, DIGITS);
    size_t places = text[point] == '.' ? strspn(text + point + 1, DIGITS) : 0;
    bool is_pause = point <= 1 + PAUSE_DIGITS_MAX && places > 0 && places <= PAUSE_DIGITS_MAX &&
                    text[point + 1 + places] == ')';
    return is_pause ? point + places + 2 : 0;
}

/* One space or line end for each run of white space and pauses. Of the invisible characters, only
 * the zero-width space stays, since it may be all that parts two words. */
static void simplify(const char *text, struct buffer *out)
{
    while (*text) {
        int32_t code = 0;
        size_t length = text_decode(text, &code);
        size_t pause = pause_length(text);
        code = pause > 0 ? ' ' : code;
        if (!text_is_space(code) && (!text_is_invisible(code) || code == ZERO_WIDTH_SPACE))
            buffer_add(out, text, length);
        else if (text_is_space(code) && out->size > 0 && !is_blank(out->data[out->size - 1]))
            buffer_add_text(out, " ");
        if (code == '\n' && out->size > 0)
            out->data[out->size - 1] = '\n';
        text += MAX(length, pause + colour_length(text));
    }
}

static bool is_one_word(struct tokenizer *t, struct text_span head, struct text_span tail)
{
    head = trimmed(t, head);
    tail = trimmed(t, tail);
    if (head.start == head.end || tail.start == tail.end || (knows(t, head) && knows(t, tail)))
        return false;
    SCOPED_FREE char *joined = mem_printf("%.*s%.*s", (int)span_length(head), head.start,
                                          (int)span_length(tail), tail.start);
    return knows(t, (struct text_span){joined, strchr(joined, '\0')});
}

/* Joins "tran-" at the end of a line to "script", unless the dictionary lacks the whole or has both
 * halves. */
static void join_hyphenated(struct tokenizer *t, const char *text, struct buffer *out)
{
    while (*text) {
        const char *end = text + strcspn(text, " \n");
        const char *last = end;
        while (last > text && U8_IS_TRAIL(*--last))
            continue;
        int32_t code = 0;
        text_decode(last, &code);
        const char *next = end + (*end != '\0');
        bool joins = *end == '\n' && is_hyphen(code) && last > text &&
                     !ispunct((unsigned char)last[-1]) && !ispunct((unsigned char)*next) &&
                     is_one_word(t, (struct text_span){text, last},
                                 (struct text_span){next, next + strcspn(next, " \n")});
        buffer_add(out, text, (size_t)((joins ? last : next) - text));
        text = next;
    }
}

static int compare_alternatives(const void *left, const void *right)
{
    const struct alternative *a = left;
    const struct alternative *b = right;
    return a->first != b->first ? a->first - b->first : a->first_token - b->first_token;
}

/* Moves the tokens to the arena. */
static struct transcript finish(struct tokenizer *t)
{
    int32_t count = (int32_t)t->tokens.count;
    if (t->alternatives.count > 1)
        vector_sort(&t->alternatives, compare_alternatives);
    for (size_t i = 0; i < t->alternatives.count; i++) {
        struct alternative *a = &t->alternatives.items[i];
        int32_t first_token = (int32_t)t->tokens.count;
        for (int32_t token = a->first_token; token < a->end_token; token++)
            vector_push(&t->tokens, t->other_tokens.items[token]);
        a->first_token = first_token;
        a->end_token = (int32_t)t->tokens.count;
    }
    struct transcript transcript = {
        .tokens = arena_copy(t->arena, t->tokens.items, t->tokens.count, sizeof *t->tokens.items),
        .count = count,
        .alternative_count = (int32_t)t->alternatives.count,
        .alternatives = arena_copy(t->arena, t->alternatives.items, t->alternatives.count,
                                   sizeof *t->alternatives.items)};
    free(t->tokens.items);
    free(t->other_tokens.items);
    free(t->alternatives.items);
    return transcript;
}

struct transcript transcript_parse(const char *text, struct vocabulary *vocabulary,
                                   struct arena *arena)
{
    struct tokenizer t = {.vocabulary = vocabulary, .arena = arena};
    SCOPED(buffer_free) struct buffer simple = {0};
    SCOPED(buffer_free) struct buffer wrapped = {0};
    simplify(text, &wrapped);
    join_hyphenated(&t, buffer_text(&wrapped), &simple);
    t.text = buffer_text(&simple);
    const char *field_end = NULL;
    for (const char *at = buffer_text(&simple); *at; at += is_blank(*at)) {
        field_end = field_end && field_end > at ? field_end : at + strcspn(at, " \n");
        struct text_span span = {at, field_end};
        bool starts_field = at == simple.data || is_blank(at[-1]);
        if (starts_field && knows(&t, span)) {
            emit(&t, span, WORD_UNKNOWN);
        } else if (event_end(at)) {
            span.end = event_end(at);
            emit(&t, span, vocabulary_event(vocabulary, span.start, span_length(span)));
        } else {
            for (span.end = at + 1; span.end < field_end && !event_end(span.end);)
                span.end++;
            emit_field(&t, span);
        }
        at = span.end;
    }
    return finish(&t);
}
