/* LibriTTS: SPEAKER/CHAPTER/NAME.wav has NAME.normalized.txt, in which numbers are spelt out, and
 * NAME.original.txt. The second is used only where the first is absent. */
#include "base/files/file.h"
#include "corpus/layouts/found_files.h"

#include <string.h>

/* Makes the files with this ending transcripts, unless their recording is among `paired`. */
static void pair_ending(struct found_files *found, const char *ending, struct symbols *paired)
{
    for (size_t i = 0; i < found->files.count; i++) {
        struct found_file *file = &found->files.items[i];
        if (!found_file_is_lone(found, file, ending))
            continue;
        int length = (int)(path_extension(file->id) - file->id);
        found_file_name(found, path_printf("%.*s", length, file->id).text, file);
        found_files_mark_chapter(found, file->id, '_');
        if (symbols_find(paired, file->key) >= 0)
            file->rank = RANK_OTHER;
        symbols_add(paired, file->key);
    }
}

bool libritts_pair(struct found_files *found)
{
    SCOPED(symbols_free) struct symbols paired = {0};
    found_files_pass_over(found, "@(@(BOOKS|CHAPTERS|SPEAKERS|NOTE).txt|*.@(trans|book).tsv)");
    pair_ending(found, ".normalized.txt", &paired);
    pair_ending(found, ".original.txt", &paired);
    return paired.count > 0;
}
