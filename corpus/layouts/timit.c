/* TIMIT, in upper or lower case: SPEAKER/SA1.WAV has SA1.TXT, whose one line is "FIRST LAST
 * WORD..." with the numbers of two samples, and the labels SA1.PHN and SA1.WRD. Some copies add
 * SA1.WAV.wav.
 */
#include "base/files/file.h"
#include "base/files/text_file.h"
#include "corpus/layouts/found_files.h"

#include <fnmatch.h>
#include <string.h>
#include <strings.h>

enum { TEXT_BYTES_MAX = 4096 };

static bool has_extension(const struct found_file *file, const char *extension)
{
    return strcasecmp(path_extension(file->path), extension) == 0;
}

static bool has_sentence_name(const struct found_file *file)
{
    return fnmatch("?(*[_-])s[aix]+([0-9])", path_name(file->key), FNM_EXTMATCH | FNM_CASEFOLD) ==
           0;
}

/* A file of any other form stays an ordinary transcript. */
static bool take_words(struct found_files *found, struct found_file *file)
{
    SCOPED(buffer_free) struct buffer text = {0};
    struct error ignored;
    if (text_read_valid_file(file->path, found->encoding, TEXT_BYTES_MAX, &text, &ignored))
        return false;
    char *words = text.data;
    for (int i = 0; i < 2; i++) {
        const char *sample = words ? text_next_field(&words) : NULL;
        if (!sample || sample[strspn(sample, "0123456789")])
            return false;
    }
    file->text = arena_strdup(found->arena, words);
    file->line = 1;
    return true;
}

bool timit_pair(struct found_files *found)
{
    SCOPED(symbols_free) struct symbols labelled = {0};
    SCOPED(symbols_free) struct symbols originals = {0};
    struct found_file *files = found->files.items;
    found_files_pass_over(found, "@(@(PROMPTS|SPKRINFO|SPKRSENT|TIMITDIC).TXT|"
                                 "@(prompts|spkrinfo|spkrsent|timitdic).txt)");
    for (size_t i = 0; i < found->files.count; i++) {
        if (has_extension(&files[i], ".phn") || has_extension(&files[i], ".wrd"))
            symbols_add(&labelled, files[i].key);
    }
    SCOPED(symbols_free) struct symbols sentences = {0};
    for (size_t i = 0; i < found->files.count; i++) {
        struct found_file *file = &files[i];
        if (has_extension(file, ".txt") && !file->line && !*file->problem &&
            (symbols_find(&labelled, file->key) >= 0 || has_sentence_name(file)) &&
            take_words(found, file))
            symbols_add(&sentences, file->key);
    }
    for (size_t i = 0; sentences.count > 0 && i < found->files.count; i++) {
        if (rank_is_audio(files[i].rank) && !has_audio_extension(files[i].id) &&
            symbols_find(&sentences, files[i].key) >= 0)
            symbols_add(&originals, files[i].key);
    }
    for (size_t i = 0; originals.count > 0 && i < found->files.count; i++) {
        if (rank_is_audio(files[i].rank) && has_audio_extension(files[i].id) &&
            symbols_find(&originals, files[i].key) >= 0)
            files[i].rank = RANK_OTHER;
    }
    return sentences.count > 0;
}
