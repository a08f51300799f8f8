#include "corpus/transcripts/speaker_labels.h"

#include "base/symbols.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <unicode/uchar.h>

#define WIDE_COLON "\uff1a"
#define DIGITS "0123456789"

enum { LABEL_BYTES_MAX = 200, NAME_BYTES_MAX = 60, NAME_WORDS_MAX = 3 };

/* In order of how surely it is a label. */
enum form {
    FORM_NONE,
    FORM_EVENT, /* [Ann] with no colon, which looks like [Music] */
    FORM_WORD,  /* one word with no capital, or of a script that has none */
    FORM_NAME,  /* words that start with capitals */
    FORM_ROLE,  /* Interviewer */
    FORM_CODE,  /* A, S1, Speaker 2, [Ann], or ANN before small letters */
};

struct label {
    enum form form;
    const char *name;
    char *rest; /* of the line */
};

/* What the starts of a file's lines show. */
struct evidence {
    struct symbols names;
    VECTOR(size_t) uses; /* [names.count] */
    size_t lines, events, labelled, coded, recurring;
    bool starts_with_label;
};

static const char *const ROLES[] = {"speaker",     "spk",           "sprecher",       "sprecherin",
                                    "locuteur",    "hablante",      "spreker",        "participant",
                                    "interviewer", "interviewerin", "respondent",     "interviewee",
                                    "moderator",   "narrator",      "unknown speaker"};
/* These start lines as labels do, and are read aloud. */
static const char *const HEADINGS[] = {"note",   "warning", "caution", "attention", "important",
                                       "step",   "chapter", "part",    "example",   "question",
                                       "answer", "first",   "second",  "third",     "finally",
                                       "rule",   "tip",     "remember"};

/* Whether the name is one of these words, perhaps with a number or a letter after it. */
static bool is_among(const char *name, const char *const *words, size_t count, bool *is_numbered)
{
    for (size_t i = 0; i < count; i++) {
        if (strncasecmp(name, words[i], strlen(words[i])) != 0)
            continue;
        const char *after = name + strlen(words[i]);
        const char *number = after + strspn(after, " _-#");
        *is_numbered = *number != '\0';
        if (!number[strspn(number, DIGITS)] || (number > after && !number[1]))
            return true;
    }
    return false;
}

static bool has_small_letter(const char *text)
{
    int32_t code = 0;
    for (const char *at = text; *at && at < text + LABEL_BYTES_MAX && !u_islower(code);)
        at += text_decode(at, &code);
    return u_islower(code);
}

static enum form form_of(const char *name, const char *rest)
{
    bool is_numbered = false;
    if (is_among(name, ROLES, COUNT_OF(ROLES), &is_numbered))
        return is_numbered ? FORM_CODE : FORM_ROLE;
    if (strlen(name) > NAME_BYTES_MAX || is_among(name, HEADINGS, COUNT_OF(HEADINGS), &is_numbered))
        return FORM_NONE;
    int words = 0;
    int capitalised = 0;
    int letters = 0;
    for (const char *at = name; *at;) {
        int32_t code = 0;
        bool starts_word = at == name || at[-1] == ' ';
        at += text_decode(at, &code);
        if (text_is_punctuation(code) && code != 0x2019 && (code > 0x7f || !strchr("._-'#", code)))
            return FORM_NONE;
        words += starts_word;
        capitalised +=
            starts_word && (u_isupper(code) || (words > 1 && (u_isdigit(code) || code == '#')));
        letters += u_isalpha(code);
    }
    if (letters == 0 || words > NAME_WORDS_MAX || capitalised < words)
        return letters > 0 && words == 1 ? FORM_WORD : FORM_NONE;
    bool is_code =
        letters == 1 || *rest == '\t' || (!has_small_letter(name) && has_small_letter(rest));
    return is_code ? FORM_CODE : FORM_NAME;
}

/* Subtitles mark a change of speaker with a dash, and broadcasts with ">>". */
static char *skip_turn_mark(char *line)
{
    static const char *const marks[] = {">>>", ">>", "-", "\u2013", "\u2014"};
    line += strspn(line, " \t");
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        if (strncmp(line, marks[i], strlen(marks[i])) == 0)
            return line + strlen(marks[i]) + strspn(line + strlen(marks[i]), " ");
    }
    return line;
}

static const char *trimmed_name(const char *start, const char *end, struct arena *arena)
{
    while (end > start && strchr(" \t*", end[-1]))
        end--;
    return arena_strndup(arena, start, (size_t)(end - start));
}

/* "[Ann]:", or with no colon "[SPEAKER_00]", "(speaker 1)" and "[Ann]". */
static struct label bracketed_label(char *at, size_t reach, struct arena *arena)
{
    char *close = memchr(at, *at == '[' ? ']' : *at == '(' ? ')' : '>', reach);
    if (!close || close == at + 1)
        return (struct label){0};
    bool is_inside = close[-1] == ':';
    struct label label = {FORM_NONE, trimmed_name(at + 1, close - is_inside, arena),
                          close + 1 + (close[1] == ':')};
    if (is_inside || close[1] == ':' || is_among(label.name, ROLES, COUNT_OF(ROLES), &(bool){0}))
        label.form = FORM_CODE;
    else if (form_of(label.name, "") >= FORM_NAME && label.rest[strspn(label.rest, " \t")] &&
             (has_small_letter(label.name) || !label.name[1]))
        label.form = FORM_EVENT;
    return label;
}

static struct label label_at(char *line, struct arena *arena)
{
    char *at = skip_turn_mark(line);
    at += strspn(at, "*"); /* Markdown's bold */
    size_t reach = strnlen(at, LABEL_BYTES_MAX);
    if (*at && strchr("[(<", *at))
        return bracketed_label(at, reach, arena);
    char *colon = memchr(at, ':', reach);
    char *wide = memmem(at, colon ? (size_t)(colon - at) : reach, WIDE_COLON, strlen(WIDE_COLON));
    char *end = wide ? wide : colon;
    if (!end) {
        /* "Speaker 1" needs no colon on a line of its own. */
        const char *whole = reach < NAME_BYTES_MAX ? trimmed_name(at, at + reach, arena) : "";
        bool is_numbered = false;
        bool is_label = is_among(whole, ROLES, COUNT_OF(ROLES), &is_numbered) && is_numbered &&
                        strpbrk(whole, DIGITS);
        return (struct label){is_label ? FORM_CODE : FORM_NONE, whole, at + reach};
    }
    char *rest = wide ? wide + strlen(WIDE_COLON) : colon + 1 + strspn(colon + 1, "*");
    /* As in "ANN (on the phone):". */
    char *aside = end > at && end[-1] == ')' ? memchr(at, '(', (size_t)(end - at)) : NULL;
    const char *name = trimmed_name(at, aside ? aside : end, arena);
    enum form form = form_of(name, rest);
    /* A colon within a word is a length mark, or part of a time or an address. */
    bool is_apart =
        wide || strchr(" \t", *rest) ||
        (form == FORM_CODE && isdigit((unsigned char)end[-1]) && isalpha((unsigned char)*rest));
    return (struct label){is_apart ? form : FORM_NONE, name, rest};
}

static void add_evidence(struct evidence *e, struct label label)
{
    e->events += label.form == FORM_EVENT;
    if (label.form > FORM_EVENT) {
        size_t index = (size_t)symbols_add(&e->names, label.name);
        if (index == e->uses.count)
            vector_push(&e->uses, 0);
        e->recurring += ++e->uses.items[index] == 2;
        e->coded += label.form == FORM_CODE;
        e->starts_with_label |= e->lines == 0;
        e->labelled++;
    }
    /* A label on a line of its own belongs with the next. */
    e->lines += label.form == FORM_NONE || label.rest[strspn(label.rest, " \t")];
}

static size_t uses_of(const struct evidence *e, const char *name)
{
    int32_t index = symbols_find(&e->names, name);
    return index < 0 ? 0 : e->uses.items[index];
}

static bool is_believed(const struct evidence *e, struct label label)
{
    if (label.form == FORM_EVENT)
        return e->events > 1 && e->events == e->lines;
    if (label.form == FORM_NONE || label.form >= FORM_ROLE || e->labelled < 2)
        return label.form >= FORM_ROLE;
    bool recurs = uses_of(e, label.name) > 1;
    /* A file keeps to one style of label. */
    if (e->coded > 1 && 2 * e->coded > e->labelled && !recurs)
        return false;
    if (label.form == FORM_WORD)
        return recurs ? e->recurring > 1 || 2 * e->labelled > e->lines : e->labelled >= e->lines;
    return e->starts_with_label || 2 * e->labelled > e->lines || e->recurring > 1;
}

/* Cuts the line before the next label that follows a sentence, and returns that label. */
static struct label cut_at_label(char *text, const struct evidence *e, struct arena *arena)
{
    for (char *at = text; (at = strpbrk(at, ".?!")); at++) {
        SCOPED(arena_free) struct arena scratch = {0};
        struct label label = at[1] == ' ' ? label_at(at + 2, &scratch) : (struct label){0};
        if (label.form == FORM_CODE ||
            (is_believed(e, label) && (label.form == FORM_ROLE || uses_of(e, label.name) > 0))) {
            at[1] = '\0';
            label.name = arena_strdup(arena, label.name);
            return label;
        }
    }
    return (struct label){0};
}

void speaker_labels_take(passage_list *lines, struct transcript_file *file)
{
    struct evidence e = {0};
    SCOPED_FREE struct label *labels = mem_alloc(lines->count, sizeof *labels);
    for (size_t i = 0; i < lines->count; i++) {
        if (!lines->items[i].speaker)
            labels[i] = label_at(lines->items[i].text, file->arena);
        add_evidence(&e, labels[i]);
    }
    passage_list kept = {0};
    const char *speaker = "";
    for (size_t i = 0; i < lines->count; i++) {
        struct passage line = lines->items[i];
        struct label label = is_believed(&e, labels[i]) ? labels[i] : (struct label){0};
        if (i == 0 && labels->form == FORM_NAME && label.form == FORM_NONE)
            file->note =
                arena_printf(file->arena,
                             "%s: '%s' is read as words; if it is a speaker's label, write "
                             "it as [%s]:",
                             file->path, labels->name, labels->name);
        if (line.speaker || skip_turn_mark(line.text) > line.text + strspn(line.text, " \t"))
            speaker = line.speaker ? line.speaker : "";
        bool may_be_cut = !line.speaker;
        do {
            line.text = label.form != FORM_NONE ? label.rest : line.text;
            line.speaker = speaker = label.form != FORM_NONE ? label.name : speaker;
            if (may_be_cut && *speaker)
                label = cut_at_label(line.text, &e, file->arena);
            else
                label.form = FORM_NONE;
            if (line.text[strspn(line.text, " \t")])
                vector_push(&kept, line);
        } while (label.form != FORM_NONE);
    }
    free(lines->items);
    *lines = kept;
    symbols_free(&e.names);
    free(e.uses.items);
}
