/* Frames with their pdfs, as they came from Kaldi. What is read points into the reader's bytes. */
#ifndef DROVER_EXCHANGE_IMPORTED_FRAMES_H
#define DROVER_EXCHANGE_IMPORTED_FRAMES_H

#include "base/buffer.h"

/* What holds for all the sequences. */
struct outline {
    int32_t inputs, classes;
    const float *transform; /* normalises a row; see corpus/features/cmvn.h */
    const double *counts;   /* [classes]; frames */
};

struct sequence {
    int32_t frames;
    const float *rows;     /* [frames][inputs] */
    const int32_t *labels; /* [frames]; -1 is none */
};

void outline_write(const struct outline *outline, struct buffer *out);
void outline_read(struct outline *outline, struct reader *in);
void sequence_write(const struct sequence *sequence, int32_t inputs, struct buffer *out);
/* False at the end, or if the reader fails. */
bool sequence_read(struct reader *in, const struct outline *outline, struct sequence *sequence);

/* The frame after the last with a label; and in `first`, the first with one. */
int32_t sequence_labelled_end(const struct sequence *sequence, int32_t *first);

#endif
