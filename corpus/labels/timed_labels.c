#include "corpus/labels/timed_labels.h"

#include "base/files/file.h"
#include "base/files/inputs.h"
#include "base/files/text_file.h"
#include "corpus/labels/textgrid.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FILE_BYTES_MAX = INT32_MAX, CTM_FIELDS = 5 };

static const char *const TIER_NAMES[TIER_KINDS] = {"word", "phone"};

void timed_labels_free(struct timed_labels *labels)
{
    for (size_t i = 0; i < labels->utterances.count; i++)
        free(labels->utterances.items[i].intervals.items);
    free(labels->utterances.items);
    symbols_free(&labels->ids);
    arena_free(&labels->arena);
}

bool label_is_speech(const char *label, enum tier_kind kind)
{
    static const char *const PAUSES[] = {"sil", "spn", "nsn", "sp", "pau", "h#"};
    for (size_t i = 0; i < (kind == TIER_PHONES ? COUNT_OF(PAUSES) : 1); i++) {
        if (strcasecmp(label, PAUSES[i]) == 0)
            return false;
    }
    return label[strspn(label, " \t\n")] && !(*label == '<' && label[strlen(label) - 1] == '>');
}

static void add_interval(struct timed_labels *labels, const char *id, struct interval interval,
                         enum tier_kind kind)
{
    size_t index = (size_t)symbols_add(&labels->ids, id);
    if (index == labels->utterances.count)
        vector_push(&labels->utterances, (struct labelled_utterance){0});
    if (!label_is_speech(interval.label, kind))
        return;
    interval.label = arena_strdup(&labels->arena, interval.label);
    vector_push(&labels->utterances.items[index].intervals, interval);
}

static bool parse_seconds(const char *field, double *seconds)
{
    char *end = NULL;
    *seconds = strtod(field, &end);
    return !*end && isfinite(*seconds);
}

static int parse_ctm(char *text, const char *path, enum tier_kind kind, struct timed_labels *labels,
                     struct error *err)
{
    int number = 1;
    for (char *line = text_next_line(&text); line; line = text_next_line(&text), number++) {
        char *fields[CTM_FIELDS];
        for (size_t i = 0; i < CTM_FIELDS; i++)
            fields[i] = text_next_field(&line);
        if (!fields[0] || strncmp(fields[0], ";;", 2) == 0)
            continue;
        double start = 0;
        double length = 0;
        if (!fields[4] || !parse_seconds(fields[2], &start) || !parse_seconds(fields[3], &length))
            return fail(err, FAULT_INPUT,
                        "%s:%d: expected ID CHANNEL START DURATION LABEL; correct the line", path,
                        number);
        add_interval(labels, cell_unescape(fields[0]),
                     (struct interval){start, start + length, cell_unescape(fields[4]), 1}, kind);
    }
    return 0;
}

bool tier_holds(const struct tier *tier, enum tier_kind kind)
{
    return !tier->has_points &&
           (tier_is_called(tier->name, TIER_NAMES[kind]) ||
            tier_is_called(tier->name, kind == TIER_WORDS ? "words" : "phones"));
}

static bool is_textgrid(const char *path)
{
    return strcasecmp(path_extension(path), ".TextGrid") == 0;
}

/* `name` is the part of the path that makes the id. */
static int read_file(const char *path, const char *name, enum tier_kind kind,
                     struct timed_labels *labels, struct error *err)
{
    SCOPED(buffer_free) struct buffer text = {0};
    SCOPED(arena_free) struct arena scratch = {0};
    struct textgrid grid = {0};
    int status =
        (is_textgrid(path) ? textgrid_load : text_read_file)(path, "", FILE_BYTES_MAX, &text, err);
    if (status == 0)
        status = is_textgrid(path) ? textgrid_parse(text.data, path, &scratch, &grid, err)
                                   : parse_ctm(text.data, path, kind, labels, err);
    for (int32_t i = 0; i < grid.count && status == 0; i++) {
        const char *id = arena_strndup(&scratch, name, strlen(name) - strlen(".TextGrid"));
        for (int32_t at = 0; tier_holds(&grid.tiers[i], kind) && at < grid.tiers[i].count; at++)
            add_interval(labels, id, grid.tiers[i].intervals[at], kind);
    }
    return status;
}

static int read_folder(const char *folder, enum tier_kind kind, struct timed_labels *labels,
                       struct error *err)
{
    const char *ctm = arena_printf(&labels->arena, "%s/%ss.ctm", folder, TIER_NAMES[kind]);
    if (access(ctm, F_OK) == 0)
        return read_file(ctm, "", kind, labels, err);
    SCOPED(buffer_free) struct buffer paths = {0};
    int status = input_list(folder, "", &paths, err);
    for (size_t at = 0; at < paths.size && status == 0; at += strlen(paths.data + at) + 1) {
        const char *path = paths.data + at;
        const char *below = path + strlen(folder);
        if (is_textgrid(path))
            status = read_file(path, below + (*below == '/'), kind, labels, err);
        else if (access(path, F_OK) != 0)
            status = fail_errno(err, FAULT_INPUT, "mend or remove the link %s", path);
    }
    return status;
}

int timed_labels_read(const char *path, enum tier_kind kind, struct timed_labels *labels,
                      struct error *err)
{
    struct stat info;
    if (stat(path, &info) != 0)
        return fail_errno(err, FAULT_INPUT, "cannot open %s", path);
    const char *name = path_name(path);
    int status = 0;
    if (S_ISDIR(info.st_mode))
        status = read_folder(path, kind, labels, err);
    else if (is_textgrid(path) || (strcasestr(name, "phon") != NULL) == (kind == TIER_PHONES))
        status = read_file(path, name, kind, labels, err);
    for (size_t i = 0; i < labels->utterances.count; i++)
        vector_sort(&labels->utterances.items[i].intervals, interval_compare);
    return status;
}
