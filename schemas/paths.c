#include "schemas/paths.h"

#include "base/memory.h"

#include <fnmatch.h>
#include <string.h>

static bool path_is_within(const char *path, const char *root)
{
    size_t length = strlen(root);
    if (length == 0 || strncmp(path, root, length) != 0)
        return false;
    const char *below = path + length - (root[length - 1] == '/');
    return !*below || (*below == '/' && !strstr(below, "/."));
}

bool path_is_within_any(const char *path, const json_t *roots)
{
    bool within = false;
    for (size_t i = 0; i < json_array_size(roots); i++)
        within |= path_is_within(path, json_string_value(json_array_get(roots, i)));
    return within;
}

bool output_name_is_valid(const char *name)
{
    static const char *const patterns[] = {
        "words.ctm",         "phones.ctm",        "utterances.tsv",
        "flags.tsv",         "unknown_words.tsv", "model.drover",
        OUTPUT_WRITTEN_LIST, OUTPUT_SOURCES,      "textgrids/*.TextGrid",
        "estimated/*.txt",   "decode/*.txt",      "decode/words.ctm",
        "decode/wer.json",   "kaldi/*",           "final.raw",
        "counts.vec"};
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        if (fnmatch(patterns[i], name, 0) == 0)
            return !strstr(name, "/.");
    }
    return false;
}
