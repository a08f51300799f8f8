#include "nnet/inference.h"

#include <string.h>

#include "base/memory.h"
#include "base/progress.h"
#include "nnet/pass.h"

enum { BLOCK_FRAMES = 1024 };

struct scorer {
    struct pass *pass;
    VECTOR(int16_t) stream;
    float *computed; /* in the back end's memory */
    float *block;    /* its copy on the host: [BLOCK_FRAMES][classes] */
    int64_t block_index;
};

static size_t block_bytes(const struct nnet *net)
{
    return (size_t)BLOCK_FRAMES * (size_t)net->classes * sizeof(float);
}

struct scorer *scorer_new(struct backend *backend, const struct nnet *net, struct error *err)
{
    struct pass *pass = pass_new(backend, net, 1, BLOCK_FRAMES, PASS_SCORE, err);
    if (!pass)
        return NULL;
    struct scorer *scorer = mem_alloc(1, sizeof *scorer);
    scorer->pass = pass;
    scorer->computed = backend->ops->alloc(backend, block_bytes(net));
    scorer->block = mem_alloc(block_bytes(net), 1);
    scorer->block_index = -1;
    return scorer;
}

void scorer_free(struct scorer *scorer)
{
    if (!scorer)
        return;
    scorer->pass->backend->ops->release(scorer->pass->backend, scorer->computed);
    pass_free(scorer->pass);
    free(scorer->stream.items);
    free(scorer->block);
    free(scorer);
}

int64_t scorer_add(struct scorer *scorer, const float *features, int32_t frames)
{
    const struct nnet *net = scorer->pass->net;
    int32_t width = net->layers[0].in_dim;
    int32_t padded = net->left + frames + net->right;
    size_t start = scorer->stream.count;
    scorer->stream.count += (size_t)padded * (size_t)width;
    vector_reserve(&scorer->stream, scorer->stream.count);
    int16_t *rows = mem_alloc((size_t)frames * (size_t)width, sizeof *rows);
    nnet_quantise(features, frames, net->inputs, rows);
    nnet_copy_frames(rows, frames, width, -net->left, padded, scorer->stream.items + start);
    free(rows);
    return (int64_t)(start / (size_t)width);
}

static int compute_block(struct scorer *scorer, int64_t index, struct error *err)
{
    struct pass *pass = scorer->pass;
    struct backend *b = pass->backend;
    size_t values = pass_chunk_values(pass);
    size_t first = (size_t)index * BLOCK_FRAMES * (size_t)pass->net->layers[0].in_dim;
    size_t available = MIN(values, scorer->stream.count - first);
    int16_t *input = b->ops->stage(b, values * sizeof *input);
    if (input) {
        memcpy(input, scorer->stream.items + first, available * sizeof *input);
        memset(input + available, 0, (values - available) * sizeof *input);
        pass_forward(pass, b->ops->submit(b), MOMENTS_STORED);
        pass_log_posteriors(pass, scorer->computed);
        b->ops->download(b, scorer->block, scorer->computed, block_bytes(pass->net));
    }
    scorer->block_index = index;
    progress_tick();
    return b->ops->finish(b, err);
}

const float *scorer_frame(struct scorer *scorer, int64_t position, struct error *err)
{
    int64_t index = position / BLOCK_FRAMES;
    if (index != scorer->block_index && compute_block(scorer, index, err))
        return NULL;
    return scorer->block + position % BLOCK_FRAMES * scorer->pass->net->classes;
}
