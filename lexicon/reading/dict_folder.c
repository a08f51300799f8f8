#include "lexicon/reading/dict_folder.h"

#include "base/files/inputs.h"
#include "base/files/text_file.h"

static const struct {
    const char *name;
    int32_t numbers;
} LEXICONS[] = {{"lexicon.txt", NUMBERS_AUTO},
                {"lexiconp.txt", 1},
                {"lexiconp_silprob.txt", NUMBERS_WITH_PAUSES}};

/* A file that is absent reads as empty. Counts the lines that are not blank. `fields` may be NULL.
 */
static int read_part(const struct lexicon_source *folder, const char *name, size_t bytes_max,
                     struct symbols *fields, size_t *lines, struct error *err)
{
    SCOPED_FREE char *path = mem_printf("%s/%s", folder->path, name);
    struct input_info info;
    SCOPED(buffer_free) struct buffer text = {0};
    buffer_add_text(&text, "");
    int status = input_inspect(path, &info)
                     ? 0
                     : text_read_file(path, folder->encoding, bytes_max, &text, err);
    char *cursor = text.data;
    *lines = 0;
    for (char *line = NULL; status == 0 && (line = text_next_line(&cursor));) {
        char *field = text_next_field(&line);
        *lines += field != NULL;
        for (; fields && field; field = text_next_field(&line))
            symbols_add(fields, field);
    }
    return status;
}

int dict_folder_open(struct dict_folder *folder, struct lexicon_source *source, size_t bytes_max,
                     struct error *err)
{
    size_t lines = 0;
    if (read_part(source, "optional_silence.txt", bytes_max, &folder->optional, &lines, err) ||
        read_part(source, "silence_phones.txt", bytes_max, &folder->silences, &lines, err))
        return -1;
    size_t chosen = 0;
    size_t entries = 0;
    for (size_t i = 0; i < COUNT_OF(LEXICONS); i++) {
        if (read_part(source, LEXICONS[i].name, bytes_max, NULL, &lines, err))
            return -1;
        if (lines > 0 && (entries == 0 || lines == entries)) {
            chosen = i;
            entries = lines;
        }
    }
    if (entries == 0)
        return fail(
            err, FAULT_INPUT,
            "%s is a folder with no lexicon.txt or lexiconp.txt; name the dictionary's file",
            source->path);
    buffer_printf(&folder->lexicon, "%s/%s", source->path, LEXICONS[chosen].name);
    source->path = folder->lexicon.data;
    if (source->numbers == NUMBERS_AUTO)
        source->numbers = LEXICONS[chosen].numbers;
    return 0;
}

void dict_folder_free(struct dict_folder *folder)
{
    buffer_free(&folder->lexicon);
    symbols_free(&folder->optional);
    symbols_free(&folder->silences);
}
