#include "nnet/inference.h"

#include <string.h>

#include "base/memory.h"
#include "base/progress.h"
#include "nnet/pass.h"

enum { BLOCK_FRAMES = 1024 };

struct inference {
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

struct inference *inference_new(struct backend *backend, const struct nnet *net, struct error *err)
{
    struct pass *pass = pass_new(backend, net, 1, BLOCK_FRAMES * net->subsampling, PASS_SCORE, err);
    if (!pass)
        return NULL;
    struct inference *inference = mem_alloc(1, sizeof *inference);
    *inference = (struct inference){.pass = pass, .block_index = -1};
    inference->computed = backend->ops->alloc(backend, block_bytes(net));
    inference->block = mem_alloc(block_bytes(net), 1);
    return inference;
}

void inference_free(struct inference *inference)
{
    if (!inference)
        return;
    inference->pass->backend->ops->release(inference->pass->backend, inference->computed);
    pass_free(inference->pass);
    free(inference->stream.items);
    free(inference->block);
    free(inference);
}

int64_t inference_add(struct inference *inference, const float *features, int32_t frames)
{
    const struct nnet *net = inference->pass->net;
    int32_t width = net->layers[0].in_dim;
    int32_t step = net->subsampling;
    int32_t padded = (net->left + frames + net->right + step - 1) / step * step;
    size_t start = inference->stream.count;
    inference->stream.count += (size_t)padded * (size_t)width;
    vector_reserve(&inference->stream, inference->stream.count);
    int16_t *rows = mem_alloc((size_t)frames * (size_t)width, sizeof *rows);
    nnet_quantise(features, frames, net->inputs, rows);
    nnet_copy_frames(rows, frames, width, -net->left, padded, inference->stream.items + start);
    free(rows);
    return (int64_t)(start / (size_t)width) / step;
}

static int compute_block(struct inference *inference, int64_t index, struct error *err)
{
    struct pass *pass = inference->pass;
    struct backend *b = pass->backend;
    size_t width = (size_t)pass->net->layers[0].in_dim;
    size_t values = (size_t)((int64_t)pass->net->left + pass->frames + pass->net->right) * width;
    size_t first = (size_t)index * (size_t)pass->frames * width;
    size_t available = MIN(values, inference->stream.count - first);
    int16_t *input = b->ops->stage(b, values * sizeof *input);
    if (input) {
        memcpy(input, inference->stream.items + first, available * sizeof *input);
        memset(input + available, 0, (values - available) * sizeof *input);
        pass_forward(pass, b->ops->submit(b), MOMENTS_STORED);
        pass_log_posteriors(pass, inference->computed);
        b->ops->download(b, inference->block, inference->computed, block_bytes(pass->net));
    }
    inference->block_index = index;
    progress_tick();
    return b->ops->finish(b, err);
}

const float *inference_frame(struct inference *inference, int64_t position, struct error *err)
{
    int64_t index = position / BLOCK_FRAMES;
    if (index != inference->block_index && compute_block(inference, index, err))
        return NULL;
    return inference->block + position % BLOCK_FRAMES * inference->pass->net->classes;
}
