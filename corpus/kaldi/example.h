/* Kaldi's nnet3 examples for cross-entropy, as nnet3-get-egs writes them: named parts, each with
 * the times of its rows and a matrix, which for labels is sparse. */
#ifndef DROVER_CORPUS_KALDI_EXAMPLE_H
#define DROVER_CORPUS_KALDI_EXAMPLE_H

#include "corpus/kaldi/matrix.h"

/* Start from {0}, and use again for the next. */
struct example {
    struct matrix input; /* with any i-vector at the end of each row */
    integers labels;     /* for each of those rows, the likeliest; -1 where there is none */
    int32_t classes;
    struct matrix part, ivector;
    integers times;
};

/* Follows ark_begin_object(). */
void example_read(struct ark *ark, struct example *example);
void example_free(struct example *example);

#endif
