/* SubRip and WebVTT, which differ too little for files to keep them apart. A cue is a line of times
 * and the lines after it, up to the next cue's number or name. */
#include "base/text.h"
#include "corpus/transcripts/caption_repeats.h"
#include "corpus/transcripts/markup.h"
#include "corpus/transcripts/time_stamp.h"

#include <string.h>

#define BLANKS " \t"
#define DIGITS "0123456789"
#define SIGNATURE "WEBVTT"
/* Times are not trusted to order cues, unless one goes back by more than this. */
#define STEP_BACK_SECONDS_MAX 5.0

struct cue_reader {
    struct transcript_file *file;
    bool is_webvtt;
    passage_list cues;  /* the last has no text until the next starts */
    struct buffer text; /* of the last */
    long number;        /* of the last, or 0 */
    bool is_shuffled;
    bool in_block; /* the header, or a note, style or region */
};

static bool starts_with_word(const char *line, const char *word)
{
    return strncmp(line, word, strlen(word)) == 0 && strchr(BLANKS "\n", line[strlen(word)]);
}

static bool is_blank(const char *line)
{
    return strchr("\n", line[strspn(line, BLANKS)]) != NULL;
}

static bool is_number(const char *line)
{
    line += strspn(line, BLANKS);
    return strspn(line, DIGITS) > 0 && is_blank(line + strspn(line, DIGITS));
}

/* Whether a line is meant to hold a cue's times, even if they are malformed. */
static bool has_arrow(const char *line)
{
    const char *arrow = line + strspn(line, BLANKS DIGITS ":.,-");
    return *arrow == '>' && arrow > line + 1 && arrow[-1] == '-' &&
           strchr(DIGITS, line[strspn(line, BLANKS "-")]);
}

bool subtitles_are_in(const char *text)
{
    text += strspn(text, BLANKS "\n");
    return starts_with_word(text, SIGNATURE) ||
           (is_number(text) && strchr(text, '\n') && has_arrow(strchr(text, '\n') + 1));
}

static void end_cue(struct cue_reader *r)
{
    if (r->cues.count > 0)
        r->cues.items[r->cues.count - 1].text = arena_strdup(r->file->arena, buffer_text(&r->text));
    buffer_clear(&r->text);
}

/* What follows the times are the cue's settings. */
static int start_cue(struct cue_reader *r, const char *line, int line_number, long number,
                     struct error *err)
{
    struct passage cue = {0};
    const char *times = line + strspn(line, BLANKS "-");
    if (!time_range_parse(times, &cue.start, &cue.end))
        return fail(err, FAULT_UTTERANCE,
                    "%s:%d: the cue's times are malformed; write them as 00:01:02.500 --> "
                    "00:01:04.000",
                    r->file->path, line_number);
    double before = r->cues.count > 0 ? r->cues.items[r->cues.count - 1].start : 0;
    cue.start = times > line && times[-1] == '-' ? 0 : cue.start;
    r->is_shuffled |= cue.start < before - (number < r->number ? 0 : STEP_BACK_SECONDS_MAX);
    r->number = number;
    r->in_block = false;
    end_cue(r);
    return passages_add(&r->cues, cue, r->file->path, err);
}

static int read_cues(struct cue_reader *r, struct error *err)
{
    char *rest = arena_strdup(r->file->arena, r->file->text);
    bool follows_blank = true;
    long number = 0;
    int line_number = 1;
    for (char *line = NULL; (line = text_next_line(&rest)); line_number++) {
        const char *next = rest ? rest : "";
        /* Video sites start a cue's text with a line of one space. */
        bool starts_block = follows_blank;
        follows_blank = r->text.size > 0 || r->in_block ? is_blank(line) : !*line;
        if (has_arrow(line)) {
            if (start_cue(r, line, line_number, number, err))
                return -1;
        } else if (has_arrow(next) && (is_number(line) || (r->is_webvtt && starts_block))) {
            number = strtol(line, NULL, 10);
        } else if (starts_block && r->is_webvtt &&
                   (starts_with_word(line, "NOTE") || starts_with_word(line, "STYLE") ||
                    starts_with_word(line, "REGION") || starts_with_word(line, SIGNATURE))) {
            r->in_block = true;
        } else if (!r->in_block && r->cues.count > 0 && !is_blank(line)) {
            buffer_printf(&r->text, "%s\n", line);
        } else if (!r->in_block && !is_blank(line)) {
            return fail(err, FAULT_UTTERANCE,
                        "%s:%d: expected a cue's times, as in 00:01:02.500 --> 00:01:04.000; save "
                        "it as SubRip or WebVTT, or name it .txt if it is plain text",
                        r->file->path, line_number);
        }
    }
    end_cue(r);
    return 0;
}

static int compare_cues(const void *left, const void *right)
{
    const struct passage *a = left;
    const struct passage *b = right;
    int order = compare_doubles(&a->start, &b->start);
    return order != 0 ? order : compare_doubles(&a->end, &b->end);
}

int subtitles_read_turns(struct transcript_file *file, struct error *err)
{
    struct cue_reader r = {file, .is_webvtt = starts_with_word(
                                     file->text + strspn(file->text, BLANKS "\n"), SIGNATURE)};
    int status = read_cues(&r, err);
    if (status == 0) {
        if (r.is_shuffled)
            vector_sort(&r.cues, compare_cues);
        captions_drop_highlighted(&r.cues, file->arena);
        for (size_t i = 0; i < r.cues.count; i++)
            r.cues.items[i].text = markup_strip(r.cues.items[i].text, MARKUP_CAPTIONS, file->arena);
        captions_drop_rolled(&r.cues);
        status = passages_make_turns(&r.cues, file, err);
    }
    free(r.cues.items);
    buffer_free(&r.text);
    return status;
}
