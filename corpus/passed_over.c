#include "corpus/passed_over.h"

#include "base/files/file.h"
#include "base/files/walk.h"

#include <string.h>

static const char *const OUTPUT_FOLDERS[] = {"textgrids", "exports", "estimated",
                                             "decode",    "kaldi",   "artifacts"};

bool is_sign_of_outputs(const char *name)
{
    return strcmp(name, "jobs.db") == 0 || strcmp(name, "utterances.tsv") == 0;
}

void passed_over_mark(struct passed_over *p, const char *path, bool has_outputs, bool has_audio)
{
    SCOPED_FREE char *folder = mem_printf("%.*s", (int)(path_name(path) - path), path);
    if (has_outputs) {
        symbols_add(&p->outputs, folder);
        for (size_t i = 0; i < COUNT_OF(OUTPUT_FOLDERS); i++)
            symbols_add(&p->outputs, path_printf("%s%s/", folder, OUTPUT_FOLDERS[i]).text);
    }
    for (size_t end = has_audio ? strlen(folder) : 0; end > 0; end--) {
        folder[end] = '\0';
        if (folder[end - 1] == '/' && symbols_find(&p->with_audio, folder) >= 0)
            break;
        if (folder[end - 1] == '/')
            symbols_add(&p->with_audio, folder);
    }
}

bool passed_over_includes(struct passed_over *p, const char *path, struct remarks *remarks,
                          struct arena *arena)
{
    bool found = false;
    for (const char *slash = strchr(walk_path_below(p->corpus, path), '/'); slash && !found;
         slash = strchr(slash + 1, '/')) {
        SCOPED_FREE char *folder = mem_printf("%.*s", (int)(slash + 1 - path), path);
        bool is_output = symbols_find(&p->outputs, folder) >= 0;
        bool is_lexicon = strlen(p->lexicon) == (size_t)(slash - path) &&
                          strncmp(path, p->lexicon, strlen(p->lexicon)) == 0;
        found = (is_output || is_lexicon) && symbols_find(&p->with_audio, folder) < 0;
        if (found && is_output && symbols_find(&p->passed, folder) < 0) {
            symbols_add(&p->passed, folder);
            remarks_add(remarks, REMARK_OUTPUTS, walk_path_below(p->corpus, folder), arena);
        }
    }
    return found;
}

void passed_over_free(struct passed_over *p)
{
    symbols_free(&p->with_audio);
    symbols_free(&p->outputs);
    symbols_free(&p->passed);
}
