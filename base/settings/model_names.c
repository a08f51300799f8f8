#include "base/settings/model_names.h"

#include "base/files/file.h"
#include "base/system/process.h"

#include <glob.h>
#include <string.h>
#include <unistd.h>

static const char *const ENDINGS[] = {".drover", ".zip", "/model.drover", "/"};

static char *folders_of_models(struct arena *arena)
{
    const char *chosen = getenv("DROVER_MODELS");
    return arena_printf(arena, "%s:%s", chosen ? chosen : "",
                        arena_adopt(arena, process_companion("models", "share/drover")));
}

static bool is_path(const char *folder, const char *text)
{
    struct file_path path = path_absolute(folder, text);
    return !*text || *text == '.' || strchr(text, '/') || path_exists(path.text, "final.mdl") ||
           (path_exists(path_parent(path.text).text, text) && !path_exists(path.text, "."));
}

static const char *find_among_models(const char *name, struct arena *arena)
{
    char *folders = folders_of_models(arena);
    for (const char *folder; (folder = strsep(&folders, ":"));) {
        for (size_t i = 0; *folder && i < COUNT_OF(ENDINGS); i++) {
            const char *path = arena_printf(arena, "%s/%s%s", folder, name, ENDINGS[i]);
            if (access(path, F_OK) == 0)
                return path;
        }
    }
    return NULL;
}

const char *model_find_by_name(const char *folder, const char *text, struct arena *arena)
{
    return is_path(folder, text) ? NULL : find_among_models(text, arena);
}

void model_names_list(struct buffer *out)
{
    SCOPED(arena_free) struct arena arena = {0};
    char *folders = folders_of_models(&arena);
    const char *mark = "";
    for (const char *folder; (folder = strsep(&folders, ":"));) {
        for (size_t i = 0; *folder && i < 2; i++) {
            SCOPED(globfree) glob_t found = {0};
            glob(arena_printf(&arena, "%s/*%s", folder, ENDINGS[i]), 0, NULL, &found);
            for (size_t at = 0; at < found.gl_pathc; at++, mark = ", ") {
                const char *file = strrchr(found.gl_pathv[at], '/') + 1;
                buffer_printf(out, "%s%.*s", mark, (int)(strlen(file) - strlen(ENDINGS[i])), file);
            }
        }
    }
}
