#include "exchange/model_file.h"

#include "base/files/inputs.h"
#include "exchange/kaldi_model/kaldi_model.h"
#include "exchange/model_pack.h"

#include <stdio.h>
#include <string.h>

#define MODEL_BYTES_MAX ((size_t)8 << 30)

static int refuse_malformed(const char *path, const struct reader *in, struct error *err)
{
    return fail(err, FAULT_INPUT, "%s is malformed at byte %zu; train it again", path,
                in->position);
}

static int decode_model(const struct buffer *bytes, const char *path, struct model *model,
                        struct error *err)
{
    struct reader in;
    struct artifact_format format = {"model",
                                     CLAMP(artifact_version(bytes->data), 1, MODEL_VERSION)};
    if (artifact_open(bytes, &format, path, &in, err))
        return -1;
    model_read(model, &in);
    return in.failed ? refuse_malformed(path, &in, err) : 0;
}

static int decode_pack(const struct buffer *bytes, const char *path, struct model *model,
                       struct error *err)
{
    struct reader in;
    SCOPED(buffer_free) struct buffer plain = {0};
    if (artifact_open(bytes, &MODEL_PACK_FORMAT, path, &in, err))
        return -1;
    model_unpack(&in, MODEL_BYTES_MAX, &plain);
    return reader_require(&in, artifact_has_magic(&plain)) ? decode_model(&plain, path, model, err)
                                                           : refuse_malformed(path, &in, err);
}

static int read_own(const char *path, struct model *model, struct error *err)
{
    SCOPED(buffer_free) struct buffer bytes = {0};
    struct digest digest;
    if (input_read(path, MODEL_BYTES_MAX, &bytes, err))
        return -1;
    if (!artifact_is_intact(&bytes, &digest))
        return fail(err, FAULT_INPUT, "%s is damaged or cut short; copy it again", path);
    struct artifact_format any_pack = MODEL_PACK_FORMAT;
    any_pack.version = artifact_version(bytes.data);
    bool is_pack = artifact_open(&bytes, &any_pack, path, &(struct reader){0}, err) == 0;
    return is_pack ? decode_pack(&bytes, path, model, err) : decode_model(&bytes, path, model, err);
}

/* The file's first bytes tell its kind, so a large file of none is refused unread. */
static int read_head(const char *path, struct buffer *head)
{
    enum { HEAD_BYTES = 256 };
    char *bytes = buffer_extend(head, HEAD_BYTES);
    if (input_is_remote(path)) {
        head->size = input_read_part(path, 0, bytes, HEAD_BYTES);
        return 0;
    }
    FILE *file = fopen(path, "rbe");
    if (!file)
        return -1;
    head->size = fread(bytes, 1, HEAD_BYTES, file);
    return fclose(file);
}

int model_read_file(const char *path, struct model *model, struct error *err)
{
    struct input_info info;
    if (input_inspect(path, &info))
        return fail_errno(err, FAULT_INPUT, "cannot open %s", path);
    if (info.is_folder)
        return kaldi_model_read(path, true, model, err);
    SCOPED(buffer_free) struct buffer head = {0};
    if (read_head(path, &head))
        return fail_errno(err, FAULT_INPUT, "cannot read %s", path);
    if (artifact_has_magic(&head))
        return read_own(path, model, err);
    if (head.size >= 2 && memcmp(head.data, "PK", 2) == 0)
        return kaldi_model_read(path, false, model, err);
    return fail(err, FAULT_INPUT,
                "%s is not a drover model; name the model.drover of a run, an MFA model's zip or "
                "folder, or the folder that holds Kaldi's final.mdl",
                path);
}
