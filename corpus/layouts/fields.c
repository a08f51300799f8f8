#include "corpus/layouts/fields.h"

#include "base/text.h"

#include <ctype.h>
#include <fnmatch.h>
#include <math.h>
#include <string.h>

#define AUDIO "audio|wav|wave|sound|recording|clip|media|mp3|flac"
#define TEXT "text|transcript|transcription|sentence"
#define NORMALISED "normali[sz]ed|norm"
#define TIME "?(time)?(s|sec|secs|seconds|ms|msec|milliseconds)"

static const struct {
    const char *pattern;
    enum field_role role;
    bool is_vague;
} NAMES[] = {
    {"@(" AUDIO ")?(file)path", FIELD_FILE, false},
    {"?(file|full|relative|rel)path", FIELD_FILE, false},
    {"@(" AUDIO ")@(file|filename|name)", FIELD_FILE, false},
    {"@(file|files|filename|fname|" AUDIO ")", FIELD_FILE, false},
    {"@(?(utt|utterance|file|" AUDIO ")id|utt|name|key|item|stimulus)", FIELD_FILE, true},
    {"@(@(" NORMALISED ")@(" TEXT ")|@(" TEXT ")@(" NORMALISED "))", FIELD_TEXT, false},
    {"@(transcript|transcription)?(s|text)", FIELD_TEXT, false},
    {"text", FIELD_TEXT, false},
    {"@(?(raw|original|orthographic|spoken|reference|sentence|utterance)@(" TEXT
     ")|orthography|wrd|txt)",
     FIELD_TEXT, false},
    {"@(utterance|prompt|phrase|script|content|word)", FIELD_TEXT, true},
    {"@(speaker|spk|spkr|talker)?(id|name|code)", FIELD_SPEAKER, false},
    {"@(client|participant|subject|reader)?(id)", FIELD_SPEAKER, false},
    {"@(?(time|segment)@(start|begin|onset)|tmin|xmin)" TIME, FIELD_START, false},
    /* An offset is a start in manifests, and an end beside an onset. */
    {"offset" TIME, FIELD_START, true},
    {"@(?(time|segment)@(end|stop)|tmax|xmax)" TIME, FIELD_END, false},
    {"@(duration|dur)" TIME, FIELD_DURATION, false},
    {"@(note?(s)|comment?(s)|remark?(s)|description|gender|sex|age|accent|dialect|language|"
     "emotion|condition|date|location|category|class|title|translation)",
     FIELD_OTHER, false}};

struct field_name field_name_of(const char *name)
{
    char plain[32];
    size_t length = 0;
    for (const char *at = name; *at && !strchr("([", *at) && length < sizeof plain - 1; at++) {
        if (isalnum((unsigned char)*at) || (unsigned char)*at >= 0x80)
            plain[length++] = (char)tolower((unsigned char)*at);
    }
    plain[length] = '\0';
    /* Most cells that are tried are data, and patterns are slow. */
    bool may_be_known =
        length > 0 && length < sizeof plain - 1 &&
        (strspn(plain, "abcdefghijklmnopqrstuvwxyz") == length || strncmp(plain, "mp3", 3) == 0);
    for (size_t i = 0; may_be_known && i < COUNT_OF(NAMES); i++) {
        if (fnmatch(NAMES[i].pattern, plain, FNM_EXTMATCH) == 0)
            return (struct field_name){NAMES[i].role, (int)i, NAMES[i].is_vague,
                                       strcasestr(name, "ms") || strcasestr(name, "millis")};
    }
    return (struct field_name){.role = FIELD_UNKNOWN};
}

/* A number with a decimal point or comma, or [H:]M:S. NAN for anything else. */
static double parse_time(const char *text, bool in_milliseconds)
{
    char copy[64];
    if (strlen(text) >= sizeof copy || text[strspn(text, "0123456789:.,eE+- ")])
        return NAN;
    for (size_t i = 0; i <= strlen(text); i++)
        copy[i] = (char)(text[i] == ',' ? '.' : text[i]);
    double total = 0;
    char *end = copy;
    for (int part = 0; part < 3; part++, end++) {
        const char *from = end;
        double value = strtod(from, &end);
        total = total * 60 + value;
        if (end == from || value < 0 || !isfinite(total))
            return NAN;
        if (*end != ':')
            return !line_is_blank(end) ? NAN : in_milliseconds && part == 0 ? total / 1000 : total;
    }
    return NAN;
}

static const char *given(const char *value)
{
    return value && !line_is_blank(value) ? value : NULL;
}

void field_values_apply(const struct field_values *values, struct table *table,
                        struct table_row *row)
{
    double seconds[FIELD_OTHER] = {0};
    bool has_end = given(values->of[FIELD_END]);
    bool has_duration =
        !has_end && given(values->of[FIELD_START]) && given(values->of[FIELD_DURATION]);
    row->file = given(values->of[FIELD_FILE]);
    row->text = given(values->of[FIELD_TEXT]);
    row->speaker = given(values->of[FIELD_SPEAKER]);
    for (enum field_role role = FIELD_START; role <= FIELD_DURATION && !row->problem; role++) {
        const char *value = given(values->of[role]);
        if (!value || (role == FIELD_DURATION && !has_duration))
            continue;
        seconds[role] = parse_time(value, values->in_milliseconds[role]);
        if (isnan(seconds[role]))
            row->problem = arena_printf(&table->row_arena,
                                        "'%.*s' is not a time; write seconds, or H:MM:SS.mmm",
                                        text_fit(value, 60), value);
    }
    if (row->problem)
        return;
    row->start = seconds[FIELD_START];
    row->end = has_duration ? row->start + seconds[FIELD_DURATION] : seconds[FIELD_END];
    if (has_end && values->of[FIELD_START] && !given(values->of[FIELD_START]))
        row->problem = "it has an end and no start; write both, or neither";
    else if ((has_end || has_duration) && row->end <= row->start)
        row->problem = "it does not end after it starts; correct its times";
}
