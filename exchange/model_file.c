#include "exchange/model_file.h"

#include "base/files/inputs.h"
#include "exchange/model_pack.h"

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

int model_read_file(const char *path, struct model *model, struct error *err)
{
    SCOPED(buffer_free) struct buffer bytes = {0};
    struct digest digest;
    if (input_read(path, MODEL_BYTES_MAX, &bytes, err))
        return -1;
    if (!artifact_has_magic(&bytes))
        return fail(err, FAULT_INPUT, "%s is not a drover model; name the model.drover of a run",
                    path);
    if (!artifact_is_intact(&bytes, &digest))
        return fail(err, FAULT_INPUT, "%s is damaged or cut short; copy it again", path);
    struct artifact_format any_pack = MODEL_PACK_FORMAT;
    any_pack.version = artifact_version(bytes.data);
    bool is_pack = artifact_open(&bytes, &any_pack, path, &(struct reader){0}, err) == 0;
    return is_pack ? decode_pack(&bytes, path, model, err) : decode_model(&bytes, path, model, err);
}
