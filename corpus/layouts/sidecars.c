/* Which files are transcripts of the recording beside them, where their names alone do not say. */
#include "base/files/file.h"
#include "corpus/layouts/found_files.h"
#include "corpus/transcripts/transcript_format.h"

#include <fnmatch.h>
#include <string.h>
#include <strings.h>

/* A name with a language comes after every name without, and later still if it is not the
 * corpus's. */
enum { RANKS_A_STEP = 1000, SUFFIXES_MAX = 2 };

static const struct transcript_format *format_of(const struct found_file *file)
{
    return file->line || file->rank == RANK_OTHER ? NULL : transcript_format_of(file->path);
}

/* As in talk.en.srt, talk.pt-BR.vtt and talk.eng.sdh.srt. Of plain text, "bak" and "old" are more
 * likely than a code of three letters. */
static bool is_language(const char *suffix, const struct transcript_format *format)
{
    const char *pattern = format->may_be_alone
                              ? ".@([a-z][a-z]?([a-z])?([-_]+([a-z0-9_-]))|forced|default)"
                              : ".[a-z][a-z]?([-_]+([a-z0-9_-]))";
    return fnmatch(pattern, suffix, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

static void drop_language(struct found_files *found, struct found_file *file, const char *language)
{
    const struct transcript_format *format = format_of(file);
    struct found_file renamed = *file;
    size_t length = strcspn(language, "-_");
    bool is_wanted = false;
    for (int i = 0; i < SUFFIXES_MAX && symbols_find(&found->recorded, renamed.key) < 0; i++) {
        const char *suffix = path_extension(renamed.id);
        if (!is_language(suffix, format))
            return;
        is_wanted |= length > 0 && strcspn(suffix + 1, "-_") == length &&
                     strncasecmp(suffix + 1, language, length) == 0;
        found_file_name(found, path_printf("%.*s", (int)(suffix - renamed.id), renamed.id).text,
                        &renamed);
        renamed.rank = file->rank + (is_wanted ? 1 : 2) * RANKS_A_STEP;
    }
    if (symbols_find(&found->recorded, renamed.key) >= 0)
        *file = renamed;
}

void sidecars_settle(struct found_files *found, const char *language)
{
    struct found_file *files = found->files.items;
    SCOPED(symbols_free) struct symbols transcribed = {0};
    SCOPED(symbols_free) struct symbols unknown = {0}; /* these may be recordings */
    for (struct found_file *file = files; file < files + found->files.count; file++) {
        if (format_of(file))
            drop_language(found, file, language);
        if (file->line || (format_of(file) && !format_of(file)->is_generic))
            symbols_add(&transcribed, file->key);
        else if (file->rank == RANK_OTHER)
            symbols_add(&unknown, file->key);
    }
    for (struct found_file *file = files; file < files + found->files.count; file++) {
        const struct transcript_format *format = format_of(file);
        if (!format || !format->may_be_alone)
            continue;
        bool is_alone = found_file_is_lone(found, file, "") &&
                        (format->is_generic || symbols_find(&unknown, file->key) < 0);
        /* A file is opened only if it would be used. */
        if (is_alone || (format->is_generic &&
                         (symbols_find(&transcribed, file->key) >= 0 ||
                          (!*file->problem && transcript_is_foreign(file->path, found->encoding)))))
            file->rank = RANK_OTHER;
    }
}
