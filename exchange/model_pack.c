#include "exchange/model_pack.h"

#include <string.h>
#include <zlib.h>

/* The bits that are kept of a fraction's 23. A network has those of bfloat16, as in training. */
enum { NNET_BITS = 7, GMM_BITS = 9, FRACTION_BITS = 23 };
/* Deflate makes nothing more than so many times smaller. */
enum { PLANES = 4, RATIO_MAX = 1032 };

const struct artifact_format MODEL_PACK_FORMAT = {"model-pack", 1};

static void round_floats(float *values, size_t count, int kept_bits)
{
    uint32_t unit = 1U << (FRACTION_BITS - kept_bits);
    for (size_t i = 0; i < count; i++) {
        uint32_t bits;
        memcpy(&bits, &values[i], sizeof bits);
        bits = (bits + unit / 2) & ~(unit - 1);
        memcpy(&values[i], &bits, sizeof bits);
    }
}

static void round_gmm(struct gmm *gmm)
{
    if (gmm->pdf_count > 0)
        round_floats(gmm->parameters, (size_t)gmm_size(gmm) * gmm_width(gmm->dim), GMM_BITS);
}

struct buffer model_pack(struct model *model)
{
    if (model->nnet)
        round_floats(model->nnet->params, (size_t)model->nnet->param_count, NNET_BITS);
    round_gmm(&model->gmm);
    round_gmm(&model->unadapted_gmm);
    SCOPED(buffer_free)
    struct buffer plain = artifact_begin(&(struct artifact_format){"model", MODEL_VERSION});
    model_write(model, &plain);
    size_t words = (plain.size + PLANES - 1) / PLANES;
    SCOPED_FREE Bytef *planes = mem_alloc(words, PLANES);
    for (size_t i = 0; i < plain.size; i++)
        planes[i % PLANES * words + i / PLANES] = (Bytef)plain.data[i];

    uLongf size = compressBound(words * PLANES);
    SCOPED_FREE Bytef *packed = mem_alloc(size, 1);
    /* With room enough, it fails only for lack of memory. */
    if (compress(packed, &size, planes, words * PLANES) != Z_OK)
        exit(EXIT_OUT_OF_MEMORY);
    struct buffer pack = artifact_begin(&MODEL_PACK_FORMAT);
    put_i64(&pack, (int64_t)plain.size);
    buffer_add(&pack, packed, size);
    artifact_seal(&pack);
    return pack;
}

void model_unpack(struct reader *in, size_t bytes_max, struct buffer *artifact)
{
    size_t bytes = (size_t)get_i64(in);
    size_t packed_bytes = in->size - in->position;
    if (!reader_require(in, bytes <= bytes_max && bytes / RATIO_MAX <= packed_bytes))
        return;
    size_t words = (bytes + PLANES - 1) / PLANES;
    uLongf size = words * PLANES;
    SCOPED_FREE Bytef *planes = mem_alloc(words, PLANES);
    int status = uncompress(planes, &size, (const Bytef *)in->data + in->position, packed_bytes);
    if (!reader_require(in, status == Z_OK && size == words * PLANES))
        return;
    Bytef *restrict out = (Bytef *)buffer_extend(artifact, size);
    for (size_t word = 0; word < words; word++) {
        for (size_t plane = 0; plane < PLANES; plane++)
            out[word * PLANES + plane] = planes[plane * words + word];
    }
    artifact->size = bytes;
}
