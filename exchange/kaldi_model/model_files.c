#include "exchange/kaldi_model/model_files.h"

#include "base/files/inputs.h"
#include "base/text.h"

#include <string.h>
#include <zip.h>

/* The largest published models take 60 MB, or twice that as text. */
enum { OBJECT_BYTES_MAX = 256 << 20, TEXT_BYTES_MAX = 4 << 20 };

/* The least deep final.mdl decides. */
static void find_prefix(struct model_files *files)
{
    for (zip_int64_t i = 0; i < zip_get_num_entries(files->zip, 0); i++) {
        const char *member = zip_get_name(files->zip, (zip_uint64_t)i, 0);
        if (!member || strcmp(path_name(member), "final.mdl") != 0)
            continue;
        size_t length = (size_t)(path_name(member) - member);
        if (!files->prefix || length < strlen(files->prefix)) {
            free(files->prefix);
            files->prefix = mem_printf("%.*s", (int)length, member);
        }
    }
}

static int open_zip(struct model_files *files, struct error *err)
{
    const char *local = input_local(files->path);
    if (!local)
        return fail_errno(err, FAULT_INPUT, "cannot open %s", files->path);
    files->zip = zip_open(local, ZIP_RDONLY, NULL);
    if (!files->zip)
        return fail(err, FAULT_INPUT, "%s is damaged or cut short; copy it again", files->path);
    find_prefix(files);
    return 0;
}

int model_files_open(struct model_files *files, const char *path, bool is_folder, struct error *err)
{
    files->path = path;
    if (!is_folder && open_zip(files, err))
        return -1;
    if (!files->prefix)
        files->prefix = mem_strdup("");
    if (model_files_have(files, "final.mdl"))
        return 0;
    return fail(err, FAULT_INPUT,
                "%s holds no final.mdl; name an MFA acoustic model (not a G2P model, a language "
                "model or an i-vector extractor), a Kaldi GMM folder, or the model.drover of a run",
                path);
}

void model_files_close(struct model_files *files)
{
    if (files->zip)
        zip_discard(files->zip);
    free(files->prefix);
    *files = (struct model_files){0};
}

struct file_path model_files_name(const struct model_files *files, const char *name)
{
    size_t length = strlen(files->path);
    bool has_slash = length > 0 && files->path[length - 1] == '/';
    return path_printf(files->zip ? "%s, %s" : has_slash ? "%s%s" : "%s/%s", files->path, name);
}

/* -1 if there is none. */
static zip_int64_t find_member(const struct model_files *files, const char *name)
{
    SCOPED_FREE char *member = mem_printf("%s%s", files->prefix, name);
    return zip_name_locate(files->zip, member, 0);
}

bool model_files_have(const struct model_files *files, const char *name)
{
    struct input_info info;
    return files->zip ? find_member(files, name) >= 0
                      : input_inspect(model_files_name(files, name).text, &info) == 0;
}

/* No more is inflated than the size that the archive declares, and one byte to show its end. */
static int read_member(const struct model_files *files, const char *name, size_t bytes_max,
                       struct buffer *bytes, struct error *err)
{
    zip_uint64_t index = (zip_uint64_t)find_member(files, name);
    zip_stat_t info = {0};
    zip_stat_index(files->zip, index, 0, &info);
    if (info.size > bytes_max)
        return fail(err, FAULT_INPUT,
                    "%s: larger than the limit of %zu MiB; check that it is the right file",
                    model_files_name(files, name).text, bytes_max >> 20);
    zip_file_t *member = zip_fopen_index(files->zip, index, 0);
    if (!member)
        return fail(err, FAULT_INPUT, "cannot read %s (%s); copy it again, or unzip it",
                    model_files_name(files, name).text, zip_strerror(files->zip));
    bool is_whole =
        zip_fread(member, buffer_extend(bytes, info.size), info.size) == (zip_int64_t)info.size &&
        zip_fread(member, &(char){0}, 1) == 0;
    if (zip_fclose(member) == 0 && is_whole)
        return 0;
    return fail(err, FAULT_INPUT, "%s is damaged; copy the archive again",
                model_files_name(files, name).text);
}

static int read_file(const struct model_files *files, const char *name, size_t bytes_max,
                     struct buffer *bytes, struct error *err)
{
    if (!model_files_have(files, name))
        return fail(err, FAULT_INPUT,
                    "%s lacks the file %s; copy in the one that it was trained with", files->path,
                    name);
    return files->zip ? read_member(files, name, bytes_max, bytes, err)
                      : input_read(model_files_name(files, name).text, bytes_max, bytes, err);
}

int model_files_read_text(const struct model_files *files, const char *name, struct buffer *text,
                          struct error *err)
{
    buffer_clear(text);
    if (read_file(files, name, TEXT_BYTES_MAX, text, err))
        return -1;
    if (text_valid_length(buffer_text(text)) == text->size)
        return 0;
    return fail(err, FAULT_INPUT, "%s is not UTF-8 text; convert it, or copy it again",
                model_files_name(files, name).text);
}

int model_files_parse(const struct model_files *files, const char *name, kaldi_parser *parse,
                      void *result, struct error *err)
{
    SCOPED(buffer_free) struct buffer bytes = {0};
    SCOPED(ark_close) struct ark ark = {0};
    if (read_file(files, name, OBJECT_BYTES_MAX, &bytes, err))
        return -1;
    ark_open_bytes(&ark, model_files_name(files, name).text, &bytes);
    buffer_free(&bytes);
    if (!ark.file)
        return ark_check(&ark, err);
    ark_begin_object(&ark);
    const char *unsupported = parse(&ark, result);
    if (ark.failed)
        return fail(err, FAULT_INPUT,
                    "%s is damaged, cut short or not Kaldi's, at byte %lld; copy it again",
                    ark.path, (long long)gztell(ark.file));
    return unsupported ? model_files_refuse(files, name, unsupported, err) : 0;
}

int model_files_refuse(const struct model_files *files, const char *name, const char *what,
                       struct error *err)
{
    return fail(err, FAULT_INPUT,
                "%s has %s, which drover does not support; use another model, or train one",
                model_files_name(files, name).text, what);
}

int model_files_mismatch(const struct model_files *files, const char *name, struct error *err)
{
    return fail(err, FAULT_INPUT,
                "%s does not belong with final.mdl; copy all the files from one model",
                model_files_name(files, name).text);
}
