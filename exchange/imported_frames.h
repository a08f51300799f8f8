/* Frames with their pdfs, as they came from Kaldi.
 *
 * FORMAT_LABELLED  sequences to the end, each with its frames, its rows of floats and its labels;
 * -1 is none FORMAT_OUTLINE   inputs, classes, the transform that normalises a row
 * (corpus/features/cmvn.h), and the frames of each class */
#ifndef DROVER_EXCHANGE_IMPORTED_FRAMES_H
#define DROVER_EXCHANGE_IMPORTED_FRAMES_H

#include "corpus/kaldi/matrix.h"
#include "worker/job.h"

struct outline {
    int32_t inputs, classes;
    const float *transform;
    const double *counts;
};

struct sequence {
    int32_t frames;
    const float *rows;
    const int32_t *labels;
};

/* It points into the job's input. */
int outline_load(struct job *job, struct outline *outline);
/* False at the end, or if the reader fails. */
bool sequence_read(struct reader *in, const struct outline *outline, struct sequence *sequence);

/* The frame after the last with a label; and in `first`, the first with one. */
int32_t sequence_labelled_end(const struct sequence *sequence, int32_t *first);

/* Stores sequences in artifacts of a bounded size. Start from {job}. */
struct importer {
    struct job *job;
    int32_t inputs, classes;
    struct buffer block;
    int64_t block_frames, labelled;
    double *sums, *counts;
};

/* All rows have one width, and the labels are from -1 to below NNET_DIM_MAX. */
int importer_add(struct importer *importer, const struct matrix *rows, const int32_t *labels);
/* Stores the rest and the outline, and states the facts. */
int importer_finish(struct importer *importer);
void importer_free(struct importer *importer);

#endif
