/* LibriSpeech: SPEAKER/CHAPTER/SPEAKER-CHAPTER.trans.txt has a line "NAME WORD..." for each
 * recording in its folder. */
#include "base/files/file.h"
#include "base/files/text_file.h"
#include "base/files/walk.h"
#include "corpus/layouts/found_files.h"

enum { LIST_BYTES_MAX = 1 << 30 };

/* Adds a file for each line. False if the list itself is left to account for. */
static bool add_lines(struct found_files *found, size_t index)
{
    struct found_file list = found->files.items[index];
    SCOPED(buffer_free) struct buffer text = {0};
    struct error problem;
    size_t before = found->files.count;
    found_files_mark_chapter(found, list.id, '-');
    if (text_read_file(list.path, found->encoding, LIST_BYTES_MAX, &text, &problem)) {
        found->files.items[index].problem = arena_strdup(found->arena, problem.message);
        return false;
    }
    const char *name = walk_path_below(found->folder, list.path);
    buffer_add_text(&text, "");
    char *cursor = text.data;
    for (char *line = NULL; (line = text_next_line(&cursor));) {
        struct found_file file = {.path = list.path,
                                  .problem = "",
                                  .earlier = "",
                                  .rank = RANK_LINE,
                                  .line = ++list.line};
        if (!text_is_valid(line))
            file.problem = arena_printf(found->arena, "%s:%d: not UTF-8; " TEXT_ENCODING_REMEDY,
                                        file.path, file.line);
        const char *recording = text_next_field(&line);
        if (!recording)
            continue;
        found_file_name(found,
                        path_printf("%.*s%s", (int)(path_name(name) - name), name, recording).text,
                        &file);
        file.text = arena_strdup(found->arena, line);
        vector_push(&found->files, file);
    }
    found->files.items[index].rank = RANK_OTHER;
    return found->files.count > before;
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
