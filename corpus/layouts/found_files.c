#include "corpus/layouts/found_files.h"

#include <fnmatch.h>
#include <string.h>
#include <strings.h>

#include "base/files/file.h"
#include "base/files/walk.h"
#include "base/text.h"
#include "corpus/transcripts/transcript_format.h"

/* Where one name has several files, the earlier extension is used, so video comes last. */
static const char *const AUDIO_EXTENSIONS[] = {
    "wav",  "wave", "flac", "aiff", "aif",  "aifc", "sph", "nist", "au",  "snd",  "caf",  "w64",
    "rf64", "ogg",  "oga",  "opus", "mp3",  "m4a",  "aac", "wma",  "amr", "webm", "mp4",  "wv1",
    "m4b",  "mp2",  "mpga", "mka",  "weba", "3ga",  "ac3", "eac3", "awb", "spx",  "ape",  "wv",
    "tta",  "dss",  "mov",  "mkv",  "m4v",  "avi",  "wmv", "asf",  "flv", "3gp",  "3gpp", "3g2",
    "mpg",  "mpeg", "ogv",  "mts",  "m2ts", "ts",   "vob", "mxf"};

bool rank_is_audio(int rank)
{
    return rank < (int)COUNT_OF(AUDIO_EXTENSIONS);
}

int rank_of(const char *path)
{
    const char *dot = path_extension(path);
    for (size_t i = 0; *dot && i < COUNT_OF(AUDIO_EXTENSIONS); i++) {
        if (strcasecmp(dot + 1, AUDIO_EXTENSIONS[i]) == 0)
            return (int)i;
    }
    const struct transcript_format *format = transcript_format_of(path);
    return format ? (int)COUNT_OF(AUDIO_EXTENSIONS) + (int)(format - TRANSCRIPT_FORMATS)
                  : RANK_OTHER;
}

bool has_audio_extension(const char *path)
{
    return rank_is_audio(rank_of(path));
}

void found_file_name(struct found_files *found, const char *stem, struct found_file *file)
{
    struct buffer id = {0};
    struct buffer key = {0};
    text_add_repaired(&id, stem);
    text_key(buffer_text(&id), id.size, KEEP_CASE, &key);
    /* Some tools write the transcript of a.wav to a.wav.txt, and its conversion to a.wav.flac. */
    const char *whole = buffer_text(&key);
    file->key = arena_strndup(found->arena, whole,
                              has_audio_extension(whole) ? (size_t)(path_extension(whole) - whole)
                                                         : key.size);
    file->id = strcmp(file->key, buffer_text(&id)) == 0
                   ? file->key
                   : arena_strdup(found->arena, buffer_text(&id));
    buffer_free(&id);
    buffer_free(&key);
}

void found_files_index(struct found_files *found)
{
    for (size_t i = 0; i < found->files.count; i++) {
        if (rank_is_audio(found->files.items[i].rank))
            symbols_add(&found->recorded, found->files.items[i].key);
    }
}

bool found_file_is_lone(const struct found_files *found, const struct found_file *file,
                        const char *ending)
{
    size_t length = strlen(file->path);
    return !file->line && !*file->problem && length >= strlen(ending) &&
           strcasecmp(file->path + length - strlen(ending), ending) == 0 &&
           symbols_find(&found->recorded, file->key) < 0;
}

void found_files_pass_over(struct found_files *found, const char *pattern)
{
    for (size_t i = 0; i < found->files.count; i++) {
        struct found_file *file = &found->files.items[i];
        if (found_file_is_lone(found, file, "") &&
            fnmatch(pattern, path_name(file->path), FNM_EXTMATCH) == 0)
            file->rank = RANK_OTHER;
    }
}

void found_files_mark_chapter(struct found_files *found, const char *id, char joint)
{
    const char *name = path_name(id);
    struct file_path folder = path_parent(id);
    const char *after = strstr(name, path_printf("%c%s", joint, path_name(folder.text)).text);
    if (name == id || !after || after == name)
        return;
    after += 1 + strlen(path_name(folder.text));
    if (*after == joint || *after == '.')
        symbols_add(&found->chapters, folder.text);
}

void found_files_keep_range(struct found_files *found)
{
    size_t kept = 0;
    for (size_t i = 0; i < found->files.count; i++) {
        const struct found_file *file = &found->files.items[i];
        if (file->line || walk_range_holds(found->names, path_name(file->path)))
            found->files.items[kept++] = *file;
    }
    found->files.count = kept;
}

void found_files_free(struct found_files *found)
{
    free(found->files.items);
    symbols_free(&found->recorded);
    symbols_free(&found->chapters);
}
