#include "corpus/transcripts/chat_marks.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>

#define SPACES " \t\n"
/* Brackets the stuttered start of a word. */
#define REPEATED_SEGMENT "\u21ab"

enum { CODE_BYTES_MAX = 2000, SCOPES_MAX = 16, REPEATS_MAX = 20, REPEATED_BYTES_MAX = 100 };

struct chat_stripper {
    struct buffer out;
    size_t scopes[SCOPES_MAX]; /* where each open "<" is in `out` */
    size_t depth;
    size_t last_item; /* where the word or the scope starts that a code would apply to */
};

bool chat_has_marks(const char *text)
{
    static const char *const marks[] = {"[/]",   "[//]",  "[///]", "[/-]", "[/?]", "[>]", "[<]",
                                        "[>1]",  "[<1]",  "[!]",   "[!!]", "[*]",  "[* ", "[: ",
                                        "[:: ",  "[= ",   "[=! ",  "[=? ", "[+ ",  "[% ", "[^ ",
                                        "[x 2]", "[x 3]", "[x 4]", "&-",   "&+",   "&=",  "&~",
                                        "+...",  "+/.",   "+//.",  "(.)",  "(..)", "\x15"};
    for (const char *at = text; (at = strpbrk(at, "[&+(\x15")); at++) {
        /* Other transcribers write "[?]" too, but not after a scope. */
        if (at > text + 1 && strncmp(at - 2, "> [?]", strlen("> [?]")) == 0)
            return true;
        bool is_apart = at == text || strchr(SPACES "<>", at[-1]);
        for (size_t i = 0; is_apart && i < COUNT_OF(marks); i++) {
            if (strncmp(at, marks[i], strlen(marks[i])) == 0)
                return true;
        }
    }
    return false;
}

/* Stress, tone, overlap, tempo and voice, as conversation analysis writes them within words. */
static bool is_prosodic(int32_t code)
{
    static const int32_t others[] = {'^',    0xa7,   0xb0,   0x2c8,  0x2cc,  0x3ab,  0x1f29,
                                     0x2021, 0x2047, 0x204e, 0x2581, 0x2594, 0x25c9, 0x263a,
                                     0x264b, 0x2907, 0x2906, 0x3014, 0x3015};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        if (code == others[i])
            return true;
    }
    return code >= 0x2190 && code <= 0x230b; /* arrows, operators and corner brackets */
}

/* Events, pauses, linkers, terminators, omitted words, and speech that is not transcribed. */
static bool is_unspoken(const char *word, size_t length)
{
    return *word == '+' || (*word == '0' && !isdigit((unsigned char)word[1])) ||
           (*word == '&' && length > 1 && strchr("=*{}", word[1])) ||
           (*word == '(' && strspn(word, "().:0123456789") >= length) ||
           (length == 3 && strncmp(word, "www", 3) == 0);
}

static void add_word(struct chat_stripper *s, const char *word, size_t length)
{
    if (is_unspoken(word, length))
        return;
    const char *end = word + length;
    if (*word == '&' && length > 1)
        word += 1 + (strchr("-+~", word[1]) != NULL);
    s->last_item = s->out.size;
    bool is_repeated = false;
    /* "@" starts a marker of a special form, and "$" a part of speech. */
    for (const char *at = word; at < end && (at == word || !strchr("@$", *at));) {
        int32_t code = 0;
        size_t bytes = text_decode(at, &code);
        /* A colon lengthens a sound, unless it ends the label of a line. */
        bool ends_label =
            at + 1 == end && (s->last_item == 0 || s->out.data[s->last_item - 1] == '\n');
        is_repeated ^= strncmp(at, REPEATED_SEGMENT, bytes) == 0;
        if (*at == '+' || *at == '_')
            buffer_add_text(&s->out, " ");
        else if (!is_repeated && !is_prosodic(code) && !strchr("()~#", *at) &&
                 (*at != ':' || ends_label))
            buffer_add(&s->out, at, bytes);
        at += bytes;
    }
}

/* "[x 3]" stands for saying the item three times. Other codes are comments. An event such as
 * "[door slams]" is no code. */
static void take_code(struct chat_stripper *s, const char *code, size_t length)
{
    char item[REPEATED_BYTES_MAX];
    size_t bytes = s->out.size - s->last_item;
    if (strncmp(code, "[x ", 3) == 0 && bytes > 0 && bytes < sizeof item) {
        memcpy(item, s->out.data + s->last_item, bytes);
        for (long count = MIN(strtol(code + 3, NULL, 10), REPEATS_MAX); count > 1; count--)
            buffer_printf(&s->out, " %.*s", (int)bytes, item);
        s->last_item = s->out.size;
    } else if (length > 3 && isalpha((unsigned char)code[1]) && code[2] != ' ') {
        buffer_add(&s->out, code, length);
    }
}

/* Angle brackets are a scope if a code follows them, and otherwise an event such as "<cough>". */
static void close_scope(struct chat_stripper *s, const char *after)
{
    size_t open = s->depth > 0 ? s->scopes[--s->depth] : s->out.size;
    size_t gap = 0;
    while (gap < SCOPES_MAX && after[gap] && strchr(SPACES ">", after[gap]))
        gap++;
    bool is_scope = after[gap] == '[';
    if (is_scope && open < s->out.size) {
        s->out.data[open] = ' ';
        s->last_item = open;
    }
    buffer_add_text(&s->out, is_scope ? " " : ">");
}

char *chat_strip_marks(const char *text, struct arena *arena)
{
    struct chat_stripper s = {0};
    for (const char *at = text, *next = NULL; *at; at = next) {
        const char *close =
            *at == '[' || *at == CHAT_BULLET
                ? memchr(at + 1, *at == '[' ? ']' : CHAT_BULLET, strnlen(at + 1, CODE_BYTES_MAX))
                : NULL;
        next = close ? close + 1 : at + 1;
        if (close && *at == '[') {
            take_code(&s, at, (size_t)(next - at));
        } else if (close) {
            buffer_add_text(&s.out, " ");
        } else if (*at == '>') {
            close_scope(&s, next);
            next += s.depth == 0 ? strspn(next, ">") : 0;
        } else if (strchr(SPACES "<", *at)) {
            if (*at == '<' && s.depth < SCOPES_MAX)
                s.scopes[s.depth++] = s.out.size;
            buffer_add(&s.out, at, 1);
        } else {
            next += strcspn(next, *at == '+' ? SPACES "[\x15" : SPACES "<>[\x15");
            add_word(&s, at, (size_t)(next - at));
        }
    }
    char *stripped = arena_strdup(arena, buffer_text(&s.out));
    buffer_free(&s.out);
    return stripped;
}
