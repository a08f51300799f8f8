#include "nnet/checkpoint.h"

#include "base/memory.h"

void checkpoint_free(struct checkpoint *checkpoint)
{
    nnet_free(checkpoint->net);
    free(checkpoint->velocity);
    *checkpoint = (struct checkpoint){0};
}

void checkpoint_write(const struct checkpoint *checkpoint, struct buffer *out)
{
    nnet_write(checkpoint->net, out);
    put_i32(out, checkpoint->velocity != NULL);
    if (checkpoint->velocity)
        put_array(out, checkpoint->velocity, (size_t)checkpoint->net->param_count,
                  sizeof *checkpoint->velocity);
}

struct checkpoint checkpoint_read(struct reader *in)
{
    struct checkpoint checkpoint = {nnet_read(in), NULL};
    if (checkpoint.net && get_bounded(in, 0, 1)) {
        size_t count = (size_t)checkpoint.net->param_count;
        const uint16_t *velocity = get_array(in, count, sizeof *velocity);
        checkpoint.velocity = velocity ? mem_copy(velocity, count, sizeof *velocity) : NULL;
    }
    if (in->failed)
        checkpoint_free(&checkpoint);
    return checkpoint;
}
