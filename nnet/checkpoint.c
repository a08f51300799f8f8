#include "nnet/checkpoint.h"

#include <string.h>

#include "base/memory.h"
#include "compute/cpu/vector.h"

struct checkpoint *checkpoint_new(struct nnet *net, enum optimizer optimizer)
{
    struct checkpoint *checkpoint = mem_alloc(1, sizeof *checkpoint);
    checkpoint->net = net;
    checkpoint->optimizer = optimizer;
    checkpoint->state_count = net->param_count * (optimizer == OPTIMIZER_ADAM ? 2 : 1);
    checkpoint->state = mem_alloc((size_t)checkpoint->state_count, sizeof(float));
    return checkpoint;
}

void checkpoint_free(struct checkpoint *checkpoint)
{
    if (!checkpoint)
        return;
    nnet_free(checkpoint->net);
    free(checkpoint->state);
    free(checkpoint->velocity);
    free(checkpoint);
}

/* The optimizer's state is most of a checkpoint, and needs few digits. It is stored as bfloat16:
 * the upper half of each float, rounded. */
VECTORISED static void put_state(struct buffer *out, const float *values, size_t count)
{
    put_array(out, NULL, 0, 1);
    uint16_t *halves = (uint16_t *)buffer_extend(out, count * sizeof *halves);
    for (size_t i = 0; i < count; i++) {
        uint32_t bits = 0;
        memcpy(&bits, &values[i], sizeof bits);
        halves[i] = (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
    }
}

VECTORISED static void get_state(struct reader *in, float *values, size_t count)
{
    const uint16_t *halves = get_array(in, count, sizeof *halves);
    for (size_t i = 0; halves && i < count; i++)
        memcpy(&values[i], &(uint32_t){(uint32_t)halves[i] << 16}, sizeof *values);
}

void checkpoint_write(const struct checkpoint *checkpoint, struct buffer *out)
{
    nnet_write(checkpoint->net, out);
    put_i32(out, checkpoint->optimizer);
    put_i64(out, checkpoint->steps);
    put_state(out, checkpoint->state, (size_t)checkpoint->state_count);
    put_i32(out, checkpoint->velocity != NULL);
    if (checkpoint->velocity)
        put_state(out, checkpoint->velocity, (size_t)checkpoint->net->param_count);
}

struct checkpoint *checkpoint_read(struct reader *in)
{
    struct nnet *net = nnet_read(in);
    if (!net)
        return NULL;
    struct checkpoint *checkpoint =
        checkpoint_new(net, (enum optimizer)get_bounded(in, OPTIMIZER_SGD, OPTIMIZER_ADAM));
    checkpoint->steps = get_i64(in);
    get_state(in, checkpoint->state, (size_t)checkpoint->state_count);
    if (get_bounded(in, 0, 1))
        get_state(in, checkpoint->velocity = mem_alloc((size_t)net->param_count, sizeof(float)),
                  (size_t)net->param_count);
    if (!in->failed)
        return checkpoint;
    checkpoint_free(checkpoint);
    return NULL;
}
