#include "corpus/transcripts/markup.h"

#include "base/symbols.h"
#include "corpus/transcripts/chat_marks.h"
#include "corpus/transcripts/time_stamp.h"

#include <ctype.h>
#include <libxml/HTMLparser.h>
#include <libxml/parserInternals.h>
#include <string.h>
#include <strings.h>

/* No mark is longer, which keeps the search for its end short. */
enum { MARK_BYTES_MAX = 200, NAME_BYTES_MAX = 16 };

struct stripper {
    enum markup_kind kind;
    struct symbols closed; /* the names in the text's closing tags */
    struct buffer out;
};

/* Each take_ function is tried at every mark's first byte. If its mark is there, it adds whatever
 * stands for that, and returns its end. */
typedef const char *mark_taker(struct stripper *s, const char *at);

static const char *find_near(const char *at, char close)
{
    return memchr(at, close, strnlen(at, MARK_BYTES_MAX));
}

static bool starts_line(const struct buffer *out)
{
    size_t at = out->size;
    while (at > 0 && out->size - at < MARK_BYTES_MAX && strchr(" \t-", out->data[at - 1]))
        at--;
    return at == 0 || out->data[at - 1] == '\n';
}

static const char *take_entity(struct stripper *s, const char *at)
{
    const char *end = *at == '&' ? memchr(at, ';', strnlen(at, NAME_BYTES_MAX)) : NULL;
    if (!end)
        return NULL;
    char name[NAME_BYTES_MAX] = "";
    memcpy(name, at + 1, (size_t)(end - at - 1));
    const htmlEntityDesc *named = htmlEntityLookup((const xmlChar *)name);
    long code = named ? (long)named->value : 0;
    char *rest = "";
    if (*name == '#')
        code = tolower(name[1]) == 'x' ? strtol(name + 2, &rest, 16) : strtol(name + 1, &rest, 10);
    if (*rest || !IS_CHAR(code))
        return NULL;
    xmlChar bytes[4];
    buffer_add(&s->out, bytes, (size_t)xmlCopyCharMultiByte(bytes, (int)code));
    return end + 1;
}

static const char *take_time_stamp(struct stripper *s, const char *at)
{
    static const char opening[] = "[(<{#";
    static const char closing[] = "])>}#";
    const char *kind = strchr(opening, *at);
    if (!kind)
        return NULL;
    double start = 0;
    double end = 0;
    const char *inside = at + 1 + (at[1] == ' ');
    const char *range = time_range_parse(inside, &start, &end);
    const char *close = range ? range : time_stamp_parse(inside, &start);
    close = close ? close + (*close == ' ') : NULL;
    if (!close || *close != closing[kind - opening])
        return NULL;
    /* Amid a sentence, "(10:30)" and "(2.5)" are read aloud. "(0:03)" is no time of day. */
    const char *colon = memchr(at, ':', (size_t)(close - at));
    bool is_exact = colon && (*inside == '0' || colon[1 + strspn(colon + 1, "0123456789")] == ':');
    if (*at == '(' && !is_exact && close[1] != ':' && !starts_line(&s->out))
        return NULL;
    /* WebVTT's stamps may lie inside a word. */
    buffer_add_text(&s->out, *at == '<' ? "" : " ");
    return close + 1;
}

/* Sphinx's, Whisper's and whisper.cpp's marks, and the style codes of SSA and MicroDVD. */
static const char *take_token(struct stripper *s, const char *at)
{
    static const struct {
        const char *start;
        char close;
        const char *replacement;
    } tokens[] = {{"<s>", '>', " "},
                  {"</s>", '>', " "},
                  {"<|", '>', " "},
                  {"[_BEG_]", ']', " "},
                  {"[_TT_", ']', " "},
                  {"[_EOT_]", ']', " "},
                  {"[BLANK_AUDIO]", ']', " "},
                  {"[SPEAKER_TURN]", ']', " "},
                  {"<br/", '>', "\n"},
                  {"<br /", '>', "\n"},
                  {"{\\", '}', ""},
                  {"{y:", '}', ""}};
    for (size_t i = 0; i < COUNT_OF(tokens); i++) {
        if (strncasecmp(at, tokens[i].start, strlen(tokens[i].start)) == 0 &&
            find_near(at, tokens[i].close)) {
            buffer_add_text(&s->out, tokens[i].replacement);
            return find_near(at, tokens[i].close) + 1;
        }
    }
    return NULL;
}

/* Gives the name of the tag that starts here, in lower case, and returns the tag's ">". */
static const char *parse_tag(const char *at, char name[NAME_BYTES_MAX])
{
    const char *start = at + 1 + (at[1] == '/');
    size_t length = 0;
    for (; length + 1 < NAME_BYTES_MAX && isalnum((unsigned char)start[length]); length++)
        name[length] = (char)tolower(start[length]);
    name[length] = '\0';
    return length > 0 && strchr(" .>\t", start[length]) ? find_near(at, '>') : NULL;
}

static void add_voice(struct stripper *s, const char *name, const char *end)
{
    buffer_add_text(&s->out, "\n[");
    while (name < end) {
        const char *after = take_entity(s, name);
        if (!after && !strchr("[]\n", *name))
            buffer_add(&s->out, name, 1);
        name = after ? after : name + 1;
    }
    buffer_add_text(&s->out, "]: ");
}

static const char *take_tag(struct stripper *s, const char *at)
{
    static const char *const in_captions[] = {"b", "br", "c", "font", "i", "lang", "rt", "u", "v"};
    char name[NAME_BYTES_MAX];
    const char *close = *at == '<' ? parse_tag(at, name) : NULL;
    if (!close)
        return NULL;
    bool is_closing = at[1] == '/';
    bool is_tag = is_closing || symbols_find(&s->closed, name) >= 0;
    for (size_t i = 0; s->kind == MARKUP_CAPTIONS && i < COUNT_OF(in_captions); i++)
        is_tag |= strcmp(name, in_captions[i]) == 0;
    if (!is_tag)
        return NULL;
    const char *annotation = memchr(at, ' ', (size_t)(close - at));
    if (strcmp(name, "v") == 0 && annotation)
        add_voice(s, annotation + 1, close);
    else if (strcmp(name, "br") == 0 || strcmp(name, "p") == 0)
        buffer_add_text(&s->out, "\n");
    /* Ruby text spells the word before it once more. */
    const char *next = find_near(close, '<');
    return strcmp(name, "rt") == 0 && !is_closing && next ? next : close + 1;
}

static const char *take_caption_sign(struct stripper *s, const char *at)
{
    static const char *const signs[][2] = {{"\u2669", " "}, {"\u266a", " "}, {"\u266b", " "},
                                           {"\u266c", " "}, {"\\N", "\n"},   {"\\h", " "}};
    for (size_t i = 0; s->kind == MARKUP_CAPTIONS && i < COUNT_OF(signs); i++) {
        if (strncmp(at, signs[i][0], strlen(signs[i][0])) == 0) {
            buffer_add_text(&s->out, signs[i][1]);
            return at + strlen(signs[i][0]);
        }
    }
    return NULL;
}

/* A caption describes a sound in brackets, over several lines if need be. Round ones amid a line
 * hold words. */
static const char *take_sound(struct stripper *s, const char *at)
{
    bool opens = s->kind == MARKUP_CAPTIONS && (*at == '[' || (*at == '(' && starts_line(&s->out)));
    const char *close = opens ? find_near(at, *at == '[' ? ']' : ')') : NULL;
    if (!close || memchr(at + 1, *at, (size_t)(close - at)))
        return NULL;
    /* "(.5)" and "(.)" are pauses. */
    size_t length = strspn(at + 1, ".0123456789");
    if (*at == '(' && at + 1 + length == close && memchr(at + 1, '.', length))
        return NULL;
    buffer_add_text(&s->out, "[");
    for (at += 1 + strspn(at + 1, " "); at < close; at++) {
        if (*at != ' ' || at + 1 < close)
            buffer_add(&s->out, *at == '\n' ? " " : at, 1);
    }
    buffer_add_text(&s->out, "]");
    return close + 1;
}

char *markup_strip(const char *text, enum markup_kind kind, struct arena *arena)
{
    static mark_taker *const takers[] = {take_entity, take_time_stamp,   take_token,
                                         take_tag,    take_caption_sign, take_sound};
    struct stripper s = {.kind = kind};
    for (const char *at = strstr(text, "</"); at; at = strstr(at + 1, "</")) {
        char name[NAME_BYTES_MAX];
        if (parse_tag(at, name))
            symbols_add(&s.closed, name);
    }
    for (const char *at = text; *at;) {
        size_t plain = strcspn(at, "&[(<{#\\\xe2");
        const char *end = NULL;
        for (size_t i = 0; plain == 0 && !end && i < COUNT_OF(takers); i++)
            end = takers[i](&s, at);
        if (!end)
            buffer_add(&s.out, at, MAX(plain, 1U));
        at = end ? end : at + MAX(plain, 1U);
    }
    const char *rest = buffer_text(&s.out);
    char *stripped = kind == MARKUP_PLAIN && chat_has_marks(rest) ? chat_strip_marks(rest, arena)
                                                                  : arena_strdup(arena, rest);
    symbols_free(&s.closed);
    buffer_free(&s.out);
    return stripped;
}
