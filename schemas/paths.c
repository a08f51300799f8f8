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

bool path_holds_textgrids_of(const char *path, const char *out)
{
    SCOPED_FREE char *textgrids = mem_printf("%s/textgrids", out);
    return strcmp(path, out) == 0 || path_is_within(path, textgrids);
}

const struct output_name OUTPUT_NAMES[] = {{"textgrids/*.TextGrid", GROUP_ALIGNMENT},
                                           {"words.ctm", GROUP_ALIGNMENT},
                                           {"phones.ctm", GROUP_ALIGNMENT},
                                           {"words.[1-9]*.ctm", GROUP_ALIGNMENT},
                                           {"phones.[1-9]*.ctm", GROUP_ALIGNMENT},
                                           {"words.tsv", GROUP_ALIGNMENT},
                                           {"phones.tsv", GROUP_ALIGNMENT},
                                           {"words.[1-9]*.tsv", GROUP_ALIGNMENT},
                                           {"phones.[1-9]*.tsv", GROUP_ALIGNMENT},
                                           {"exports/*", GROUP_ALIGNMENT},
                                           {"utterances.tsv", GROUP_ALIGNMENT},
                                           {"flags.tsv", GROUP_ALIGNMENT},
                                           {"utterances.[1-9]*.tsv", GROUP_ALIGNMENT},
                                           {"flags.[1-9]*.tsv", GROUP_ALIGNMENT},
                                           {".[1-9]*" OUTPUT_SOURCES, GROUP_ALIGNMENT},
                                           {"unknown_words.tsv", GROUP_ALIGNMENT},
                                           {"guessed_words.txt", GROUP_ALIGNMENT},
                                           {OUTPUT_MODEL, GROUP_ALIGNMENT},
                                           {OUTPUT_SOURCES, GROUP_ALIGNMENT},
                                           {"estimated/lexiconp.txt", GROUP_ALIGNMENT},
                                           {"estimated/lexiconp_silprob.txt", GROUP_ALIGNMENT},
                                           {"estimated/silprob.txt", GROUP_ALIGNMENT},
                                           {"kaldi/*.ark", GROUP_ALIGNMENT},
                                           {"kaldi/feats.scp", GROUP_ALIGNMENT},
                                           {"kaldi/fbank.scp", GROUP_ALIGNMENT},
                                           {"kaldi/pdfs.scp", GROUP_ALIGNMENT},
                                           {"kaldi/phones.scp", GROUP_ALIGNMENT},
                                           {"kaldi/phones.txt", GROUP_ALIGNMENT},
                                           {"kaldi/text", GROUP_ALIGNMENT},
                                           {"kaldi/utt2spk", GROUP_ALIGNMENT},
                                           {"kaldi/spk2utt", GROUP_ALIGNMENT},
                                           {"kaldi/[1-9]*/*.scp", GROUP_ALIGNMENT},
                                           {"kaldi/[1-9]*/text", GROUP_ALIGNMENT},
                                           {"kaldi/[1-9]*/utt2spk", GROUP_ALIGNMENT},
                                           {"kaldi/[1-9]*/spk2utt", GROUP_ALIGNMENT},
                                           {"decode/hyp.txt", GROUP_DECODE},
                                           {"decode/ref.txt", GROUP_DECODE},
                                           {"decode/" OUTPUT_SOURCES, GROUP_DECODE},
                                           {"decode/hyp.[1-9]*.txt", GROUP_DECODE},
                                           {"decode/ref.[1-9]*.txt", GROUP_DECODE},
                                           {"decode/.[1-9]*" OUTPUT_SOURCES, GROUP_DECODE},
                                           {"decode/words.ctm", GROUP_DECODE},
                                           {"decode/words.tsv", GROUP_DECODE},
                                           {"decode/phones.tsv", GROUP_DECODE},
                                           {"decode/words.[1-9]*.ctm", GROUP_DECODE},
                                           {"decode/words.[1-9]*.tsv", GROUP_DECODE},
                                           {"decode/phones.[1-9]*.tsv", GROUP_DECODE},
                                           {"decode/exports/*", GROUP_DECODE},
                                           {"decode/wer.json", GROUP_DECODE},
                                           {"decode/speakers.tsv", GROUP_DECODE},
                                           {"decode/confusions.tsv", GROUP_DECODE},
                                           {"decode/nbest.txt", GROUP_DECODE},
                                           {"decode/nbest.[1-9]*.txt", GROUP_DECODE},
                                           {"decode/lattices/words.txt", GROUP_DECODE},
                                           {"decode/lattices/lat.[1-9]*.gz", GROUP_DECODE},
                                           {"decode/lattices/[1-9]*/lat.[1-9]*.gz", GROUP_DECODE},
                                           {"final.raw", GROUP_NETWORK},
                                           {"counts.vec", GROUP_NETWORK},
                                           {OUTPUT_WRITTEN_LIST, GROUP_ALIGNMENT},
                                           {OUTPUT_FINGERPRINT "[a-z]", GROUP_SINGLE},
                                           {OUTPUT_FINGERPRINT "d_*", GROUP_SINGLE},
                                           {OUTPUT_RESERVATION ".[0-9]*", GROUP_SINGLE},
                                           {NULL, 0}};

const char *output_groups_outdated_by(char group)
{
    /* What was decoded is a result of the model, which an alignment replaces. */
    return group == GROUP_ALIGNMENT ? "ad" : group == GROUP_DECODE ? "d" : "n";
}

char output_group(const char *name)
{
    /* The folder of a test set with a name holds what decode/ does. */
    SCOPED_FREE char *unnamed =
        fnmatch("decode_*/*", name, 0) == 0 ? mem_printf("decode%s", strchr(name, '/')) : NULL;
    name = unnamed ? unnamed : name;
    const struct output_name *known = OUTPUT_NAMES;
    /* No wildcard stands for a hidden or upward step. */
    int flags = strstr(name, "/.") ? FNM_PATHNAME | FNM_PERIOD : 0;
    while (known->pattern && fnmatch(known->pattern, name, flags) != 0)
        known++;
    return known->group;
}

const char *output_decode_folder(const char *test_set, struct arena *arena)
{
    return arena_printf(arena, "decode%s%s/", *test_set ? "_" : "", test_set);
}

const char *output_textgrid_name(const char *file, struct arena *arena)
{
    return arena_printf(arena, "textgrids/%s.TextGrid", file);
}

const char *output_export_name(const char *folder, const char *file, const char *format,
                               struct arena *arena)
{
    return arena_printf(arena, "%sexports/%s.%s", folder, file, format);
}

bool output_name_is_valid(const char *name)
{
    return output_group(name) != 0;
}
