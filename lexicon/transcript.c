#include "lexicon/transcript.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

enum { EVENT_BYTES_MAX = 200, CLITIC_BYTES_MAX = 200, CLITICS_MAX = 2, TRIMS_MAX = 4 };

struct span {
    const char *start, *end;
};

struct tokenizer {
    struct vocabulary *vocabulary;
    struct arena *arena;
    VECTOR(struct token) tokens;
};

static size_t span_length(struct span span)
{
    return (size_t)(span.end - span.start);
}

static bool knows(struct tokenizer *t, struct span span)
{
    return vocabulary_knows(t->vocabulary, span.start, span_length(span));
}

static struct token token_of(struct tokenizer *t, struct span span, int32_t if_unknown)
{
    int32_t word = vocabulary_use(t->vocabulary, span.start, span_length(span));
    return (struct token){arena_strndup(t->arena, span.start, span_length(span)),
                          word == WORD_UNKNOWN ? if_unknown : word, false};
}

static void emit(struct tokenizer *t, struct span span, int32_t if_unknown)
{
    vector_push(&t->tokens, token_of(t, span, if_unknown));
}

static bool is_edge_mark(int32_t code)
{
    return text_is_punctuation(code) || code == '`' || code == '<' || code == '>' || code == '|';
}

/* Each of these takes one mark off a span, and returns whether there was one. */
static bool trim_start(struct span *span)
{
    int32_t code = 0;
    size_t length = span->start < span->end ? text_decode(span->start, &code) : 0;
    bool trims = length > 0 && is_edge_mark(code);
    span->start += trims ? length : 0;
    return trims;
}

static bool trim_end(struct span *span)
{
    if (span->start == span->end)
        return false;
    const char *last = span->end - 1;
    while (last > span->start && (*last & 0xc0) == 0x80)
        last--;
    int32_t code = 0;
    text_decode(last, &code);
    span->end = is_edge_mark(code) ? last : span->end;
    return span->end == last;
}

static struct span trimmed(struct span span)
{
    while (trim_start(&span) || trim_end(&span))
        continue;
    return span;
}

/* Emits the longest known form that trimming leaves, so that "dogs'," finds "dogs'". */
static bool emit_known(struct tokenizer *t, struct span span)
{
    /* A dictionary may list "." itself, which must not take the place of the word beside it. */
    struct span best = trimmed(span);
    if (span_length(best) == 0)
        return false;
    bool found = knows(t, best);
    int starts = 0;
    do {
        struct span form = span;
        int ends = 0;
        do {
            if (span_length(form) > span_length(best) && knows(t, form)) {
                best = form;
                found = true;
            }
        } while (ends++ < TRIMS_MAX && trim_end(&form));
    } while (starts++ < TRIMS_MAX && trim_start(&span));
    if (found)
        emit(t, best, WORD_UNKNOWN);
    return found;
}

static bool is_apostrophe(int32_t code)
{
    return code == '\'' || code == 0x2018 || code == 0x2019 || code == 0x2bc || code == 0xb4;
}

static bool is_hyphen(int32_t code)
{
    return code == '-' || code == 0x2010 || code == 0x2011;
}

/* The levels at which an unknown span is cut, in order. */
enum cut { CUT_AT_PUNCTUATION, CUT_AT_HYPHENS, CUT_AT_APOSTROPHES };

/* The first piece of a trimmed span; `rest` becomes what follows the mark. Numbers such as 3.5
 * stay whole. */
static struct span cut_piece(struct span *rest, enum cut level)
{
    struct span piece = *rest;
    for (const char *at = piece.start; at < piece.end;) {
        int32_t code = 0;
        size_t length = text_decode(at, &code);
        enum cut kind = is_apostrophe(code) ? CUT_AT_APOSTROPHES
                        : is_hyphen(code)   ? CUT_AT_HYPHENS
                                            : CUT_AT_PUNCTUATION;
        bool in_number = at > piece.start && isdigit((unsigned char)at[-1]) &&
                         isdigit((unsigned char)at[length]);
        if (kind == level && (text_is_punctuation(code) || is_apostrophe(code)) && code != '_' &&
            !in_number) {
            rest->start = at + length;
            return (struct span){piece.start, at};
        }
        at += length;
    }
    rest->start = rest->end;
    return piece;
}

/* "l'eau" as "l'" and "eau", or "John's" as "John" and "'s", where the dictionary has all the
 * parts. `cuts` is the most that may be made. */
static bool emit_clitics(struct tokenizer *t, struct span span, int cuts)
{
    if (knows(t, span)) {
        emit(t, span, WORD_UNKNOWN);
        return true;
    }
    for (struct span after = span; cuts > 0 && after.start < after.end;) {
        struct span before = cut_piece(&after, CUT_AT_APOSTROPHES);
        const char *splits[] = {after.start, before.end};
        for (size_t i = 0; i < COUNT_OF(splits) && before.end < span.end; i++) {
            struct span left = {span.start, splits[i]};
            if (splits[i] == span.start || !knows(t, left))
                continue;
            size_t count = t->tokens.count;
            vector_push(&t->tokens, (struct token){0});
            bool found = emit_clitics(t, (struct span){splits[i], span.end}, cuts - 1);
            if (found) {
                t->tokens.items[count] = token_of(t, left, WORD_UNKNOWN);
                return true;
            }
            t->tokens.count = count;
        }
    }
    return false;
}

static void emit_compound(struct tokenizer *t, struct span span)
{
    bool any_known = false;
    for (struct span rest = span; rest.start < rest.end;)
        any_known |= knows(t, cut_piece(&rest, CUT_AT_HYPHENS));
    for (struct span rest = span; rest.start < rest.end;) {
        struct span part = any_known ? trimmed(cut_piece(&rest, CUT_AT_HYPHENS)) : span;
        if (span_length(part) > 0 &&
            !emit_clitics(t, part, span_length(part) < CLITIC_BYTES_MAX ? CLITICS_MAX : 0))
            emit(t, part, WORD_UNKNOWN);
        if (!any_known)
            break;
    }
}

static void emit_field(struct tokenizer *t, struct span field)
{
    if (emit_known(t, field))
        return;
    struct span rest = trimmed(field);
    if (span_length(rest) == 0) {
        /* These signs are read aloud when they stand alone. */
        struct span sign = {field.start, field.start + 1};
        if (strchr("#*&%@", *field.start) && (sign.end == field.end || *sign.end != *sign.start))
            emit(t, sign, WORD_UNKNOWN);
    }
    while (rest.start < rest.end) {
        struct span piece = cut_piece(&rest, CUT_AT_PUNCTUATION);
        if (span_length(trimmed(piece)) > 0 && !emit_known(t, piece))
            emit_compound(t, trimmed(piece));
    }
}

/* The end of an event such as "[door slams]" that starts here, or NULL. */
static const char *event_end(const char *text)
{
    static const char pairs[] = "[]<>{}";
    const char *pair = *text ? strchr(pairs, *text) : NULL;
    if (!pair || (pair - pairs) % 2 != 0 || text[1] == ' ')
        return NULL;
    const char *close = memchr(text, pair[1], strnlen(text, EVENT_BYTES_MAX));
    return close && close > text + 1 ? close + 1 : NULL;
}

/* One plain space for each run of white space, and no invisible characters. */
static void simplify(const char *text, struct buffer *out)
{
    while (*text) {
        int32_t code = 0;
        size_t length = text_decode(text, &code);
        if (text_is_space(code) && out->size > 0 && out->data[out->size - 1] != ' ')
            buffer_add_text(out, " ");
        else if (!text_is_space(code) && !text_is_invisible(code))
            buffer_add(out, text, length);
        text += length;
    }
}

struct transcript transcript_parse(const char *text, struct vocabulary *vocabulary,
                                   struct arena *arena)
{
    struct tokenizer t = {.vocabulary = vocabulary, .arena = arena};
    SCOPED(buffer_free) struct buffer simple = {0};
    simplify(text, &simple);
    const char *field_end = NULL;
    for (const char *at = buffer_text(&simple); *at; at += *at == ' ') {
        field_end = field_end && field_end > at ? field_end : strchrnul(at, ' ');
        struct span span = {at, field_end};
        bool starts_field = at == simple.data || at[-1] == ' ';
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
    struct transcript transcript = {
        arena_copy(arena, t.tokens.items, t.tokens.count, sizeof *t.tokens.items),
        (int32_t)t.tokens.count, 0};
    free(t.tokens.items);
    return transcript;
}
