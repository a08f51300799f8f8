/* LibriSpeech: SPEAKER/CHAPTER/SPEAKER-CHAPTER.trans.txt has a line "NAME WORD..." for each
 * recording in its folder. */
#include "base/files/file.h"
#include "base/files/text_file.h"
#include "base/files/walk.h"
#include "corpus/layouts/found_files.h"

struct transcript_list {
    struct found_files *found;
    const char *path;
    int32_t line;
    bool has_lines;
};

static int add_line(void *context, char *line, struct error *err)
{
    (void)err;
    struct transcript_list *list = context;
    struct found_files *found = list->found;
    struct found_file file = {
        .path = list->path, .problem = "", .earlier = "", .rank = RANK_LINE, .line = ++list->line};
    bool is_valid = text_is_valid(line);
    const char *recording = text_next_field(&line);
    list->has_lines |= recording != NULL;
    if (!recording || !walk_range_holds(found->names, path_printf("%s.txt", recording).text))
        return 0;
    if (!is_valid)
        file.problem = arena_printf(found->arena, "%s:%d: not %s; " TEXT_ENCODING_REMEDY, file.path,
                                    file.line, text_encoding_name(found->encoding));
    const char *name = walk_path_below(found->folder, list->path);
    found_file_name(
        found, path_printf("%.*s%s", (int)(path_name(name) - name), name, recording).text, &file);
    file.text = arena_strdup(found->arena, line);
    vector_push(&found->files, file);
    return 0;
}

/* Adds a file for each line. False if the list itself is left to account for. */
static bool add_lines(struct found_files *found, size_t index)
{
    struct transcript_list list = {found, .path = found->files.items[index].path};
    struct error problem;
    size_t before = found->files.count;
    found_files_mark_chapter(found, found->files.items[index].id, '-');
    if (text_read_input_lines(list.path, found->encoding, add_line, &list, &problem)) {
        found->files.count = before;
        found->files.items[index].problem = arena_strdup(found->arena, problem.message);
        return false;
    }
    found->files.items[index].rank = RANK_OTHER;
    return list.has_lines;
}

/* Beside a.trans.wav, a.trans.txt is a plain transcript. */
bool librispeech_pair(struct found_files *found)
{
    size_t kept = 0;
    found_files_pass_over(found, "@(BOOKS|CHAPTERS|SPEAKERS).TXT");
    for (size_t i = 0; i < found->files.count; i++) {
        if (!found_file_is_lone(found, &found->files.items[i], ".trans.txt") ||
            !add_lines(found, i))
            found->files.items[kept++] = found->files.items[i];
    }
    bool has_lists = kept < found->files.count;
    found->files.count = kept;
    return has_lists;
}
