/* CHAT, the format of CLAN and TalkBank. A line "*CODE:" is an utterance of that speaker, and a
 * line that starts with white space continues the one before. Headers (@) and dependent tiers (%)
 * are not said. A bullet gives an utterance's times in milliseconds. */
#include "base/symbols.h"
#include "base/text.h"
#include "corpus/transcripts/chat_marks.h"
#include "corpus/transcripts/passages.h"
#include "corpus/transcripts/textgrid_turns.h"

#include <math.h>
#include <string.h>

#define DIGITS "0123456789"
/* How CLAN shows a bullet, and so what a copy from its window holds. */
#define SHOWN_BULLET "\u2022"

/* The length of the speaker's code, if the line starts an utterance; otherwise 0. */
static size_t code_length(const char *line)
{
    size_t length = *line == '*' ? strcspn(line + 1, ":* \t\n") : 0;
    return length > 0 && line[length + 1] == ':' ? length : 0;
}

bool chat_is_in(const char *text)
{
    text += strspn(text, " \n");
    size_t code = code_length(text);
    return strncmp(text, "@UTF8\n", strlen("@UTF8\n")) == 0 ||
           strncmp(text, "@Begin\n", strlen("@Begin\n")) == 0 ||
           (code > 0 && text[code + 2] != '*');
}

/* A bullet ends in START_END. An utterance may have several, and then spans them all. */
static void take_bullets(char *text, struct passage *utterance)
{
    for (char *at = strstr(text, SHOWN_BULLET); at; at = strstr(at, SHOWN_BULLET)) {
        memset(at, ' ', strlen(SHOWN_BULLET));
        at[at > text && strchr(DIGITS, at[-1]) ? 0 : strlen(SHOWN_BULLET) - 1] = CHAT_BULLET;
    }
    for (char *at = strchr(text, CHAT_BULLET), *close = NULL;
         at && (close = strchr(at + 1, CHAT_BULLET)); at = strchr(close + 1, CHAT_BULLET)) {
        char *join = memrchr(at, '_', (size_t)(close - at));
        char *start = join;
        while (start && strchr(DIGITS, start[-1]))
            start--;
        if (start == join)
            continue;
        utterance->start = fmin(utterance->start, (double)strtol(start, NULL, 10) / 1000);
        utterance->end = fmax(utterance->end, (double)strtol(join + 1, NULL, 10) / 1000);
    }
}

static int read_utterances(struct transcript_file *file, passage_list *utterances,
                           struct error *err)
{
    char *rest = arena_strdup(file->arena, file->text);
    for (int number = 1, lines = 1; *rest; number += lines) {
        char *line = rest;
        for (lines = 1; *(rest = strchrnul(rest, '\n')) && rest[1] && strchr(" \t", rest[1]);
             lines++)
            *rest = ' ';
        if (*rest)
            *rest++ = '\0';
        size_t code = code_length(line);
        if (code == 0 && strchr("@%", line[strspn(line, " \t")]))
            continue;
        if (code == 0)
            return fail(err, FAULT_UTTERANCE,
                        "%s:%d: a line of CHAT starts with *SPEAKER:, %%, @ or a tab; correct it",
                        file->path, number);
        struct passage utterance = {NULL, arena_strndup(file->arena, line + 1, code), NAN, NAN};
        take_bullets(line + code + 2, &utterance);
        utterance.text =
            chat_strip_marks(arena_printf(file->arena, " %s", line + code + 2), file->arena);
        if (turns_has_speech(utterance.text) &&
            turns_is_listed(file->tiers, utterance.speaker, true) &&
            passages_add(utterances, utterance, file->path, err))
            return -1;
    }
    return 0;
}

/* Each speaker's utterances become a tier. */
static int add_tiers(const passage_list *utterances, struct transcript_file *file,
                     struct error *err)
{
    SCOPED(symbols_free) struct symbols codes = {0};
    SCOPED_FREE VECTOR(struct tier) tiers = {0};
    vector_reserve(&tiers, 1);
    for (size_t i = 0; i < utterances->count; i++) {
        const char *code = utterances->items[i].speaker;
        size_t index = (size_t)symbols_add(&codes, code);
        if (index == tiers.count)
            vector_push(&tiers, (struct tier){.name = code});
        tiers.items[index].count++;
    }
    for (struct tier *tier = tiers.items; tier < tiers.items + tiers.count; tier++)
        *tier = (struct tier){tier->name, arena_new(file->arena, struct interval, tier->count), 0,
                              false};
    for (const struct passage *u = utterances->items; u < utterances->items + utterances->count;
         u++) {
        struct tier *tier = &tiers.items[symbols_find(&codes, u->speaker)];
        tier->intervals[tier->count++] =
            (struct interval){u->start, u->end, u->text + strspn(u->text, " \t"), 0};
    }
    return turns_of_tiers(&(struct textgrid){tiers.items, (int32_t)tiers.count, 0, 0}, NULL, file,
                          err);
}

int chat_read_turns(struct transcript_file *file, struct error *err)
{
    SCOPED_FREE passage_list utterances = {0};
    if (read_utterances(file, &utterances, err))
        return -1;
    /* Where some have no times, the others' need not bound their own words alone. */
    bool is_timed = utterances.count > 0;
    for (size_t i = 0; i < utterances.count; i++)
        is_timed &= utterances.items[i].end > utterances.items[i].start;
    return is_timed ? add_tiers(&utterances, file, err)
                    : passages_make_turns(&utterances, file, err);
}
