#include "tests/support/kaldi_models.h"

#include "base/files/file.h"
#include "tests/support/testing.h"

#include <glob.h>
#include <zip.h>

const char *fixture_path(const char *name)
{
    const char *docs = getenv("DROVER_DOCS");
    return arena_printf(&test_arena, "%s/../tests/fixtures/%s", docs ? docs : "docs", name);
}

static const char *within(const char *folder, const char *name)
{
    return arena_printf(&test_arena, "%s/%s", folder, name);
}

const char *kaldi_model_copy(const char *name)
{
    static int copies;
    const char *folder = scratch("%s%d", name, copies++);
    SCOPED(globfree) glob_t found = {0};
    require(glob(within(within(fixture_path("kaldi"), name), "*"), 0, NULL, &found) == 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        SCOPED(buffer_free) struct buffer bytes = {0};
        assert_ok(file_read(found.gl_pathv[i], 1 << 20, &bytes, &test_error));
        write_bytes(within(folder, path_name(found.gl_pathv[i])), bytes.data, bytes.size);
    }
    return folder;
}

const char *kaldi_model_as_mfa(const char *meta_name, const char *meta)
{
    const char *folder = kaldi_model_copy("sat");
    require(rename(within(folder, "final.mat"), within(folder, "lda.mat")) == 0);
    require(remove(within(folder, "mfcc.conf")) == 0 && remove(within(folder, "splice_opts")) == 0);
    write_text(within(folder, meta_name), meta);
    return folder;
}

const char *zip_folder(const char *folder, const char *prefix)
{
    const char *path = arena_printf(&test_arena, "%s.zip", folder);
    zip_t *zip = zip_open(path, ZIP_CREATE | ZIP_TRUNCATE, NULL);
    SCOPED(globfree) glob_t found = {0};
    require(zip && glob(within(folder, "*"), 0, NULL, &found) == 0);
    for (size_t i = 0; i < found.gl_pathc; i++)
        require(zip_file_add(
                    zip, arena_printf(&test_arena, "%s%s", prefix, path_name(found.gl_pathv[i])),
                    zip_source_file(zip, found.gl_pathv[i], 0, 0), 0) >= 0);
    require(zip_close(zip) == 0);
    return path;
}
