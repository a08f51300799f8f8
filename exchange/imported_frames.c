#include "exchange/imported_frames.h"

#include "nnet/nnet.h"

void outline_write(const struct outline *outline, struct buffer *out)
{
    put_i32(out, outline->inputs);
    put_i32(out, outline->classes);
    put_array(out, outline->transform, 2 * (size_t)outline->inputs, sizeof(float));
    put_array(out, outline->counts, (size_t)outline->classes, sizeof(double));
}

void outline_read(struct outline *outline, struct reader *in)
{
    outline->inputs = get_bounded(in, 1, NNET_DIM_MAX);
    outline->classes = get_bounded(in, 1, NNET_DIM_MAX);
    outline->transform = get_array(in, 2 * (size_t)outline->inputs, sizeof(float));
    outline->counts = get_array(in, (size_t)outline->classes, sizeof(double));
}

void sequence_write(const struct sequence *sequence, int32_t inputs, struct buffer *out)
{
    put_i32(out, sequence->frames);
    put_array(out, sequence->rows, (size_t)sequence->frames, (size_t)inputs * sizeof(float));
    put_array(out, sequence->labels, (size_t)sequence->frames, sizeof(int32_t));
}

bool sequence_read(struct reader *in, const struct outline *outline, struct sequence *sequence)
{
    if (in->failed || in->position == in->size)
        return false;
    sequence->frames = get_count(in);
    sequence->rows =
        get_array(in, (size_t)sequence->frames, (size_t)outline->inputs * sizeof(float));
    sequence->labels = get_array(in, (size_t)sequence->frames, sizeof(int32_t));
    for (int32_t t = 0; t < sequence->frames && !in->failed; t++)
        reader_require(in, sequence->labels[t] >= -1 && sequence->labels[t] < outline->classes);
    return !in->failed;
}

int32_t sequence_labelled_end(const struct sequence *sequence, int32_t *first)
{
    int32_t end = sequence->frames;
    while (end > 0 && sequence->labels[end - 1] < 0)
        end--;
    for (*first = 0; *first < end && sequence->labels[*first] < 0;)
        ++*first;
    return end;
}
