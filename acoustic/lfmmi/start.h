/* What LF-MMI training starts from: a model's tree and front end, and the denominator graph. Both
 * are made from sums over the alignments of another model. */
#ifndef DROVER_ACOUSTIC_LFMMI_START_H
#define DROVER_ACOUSTIC_LFMMI_START_H

#include "acoustic/lfmmi/supervision.h"
#include "acoustic/model.h"
#include "acoustic/shard.h"
#include "gmm/tying.h"

struct lfmmi_sums {
    const struct model *aligning; /* borrowed */
    struct hmm monophones;        /* its phones, with LF-MMI's topology */
    struct tree_stats contexts;   /* of its features, by left biphone */
    /* As in corpus/features/cmvn.h: those of the filterbank, and then of it after online CMVN. */
    double *fbank;
    struct phone_strings strings;
};

struct lfmmi_sums lfmmi_sums_start(const struct model *aligning);
void lfmmi_sums_free(struct lfmmi_sums *sums);
void lfmmi_sums_accumulate(struct lfmmi_sums *sums, const struct shard *shard);
void lfmmi_sums_write(const struct lfmmi_sums *sums, struct buffer *out);
void lfmmi_sums_add_stored(struct lfmmi_sums *sums, struct reader *in);

/* Fills an empty model with all but its network. It takes the monophones out of the sums. */
void lfmmi_start_model(struct model *model, struct lfmmi_sums *sums, struct tying tying);

/* Brings `count` hidden layers to the model's frame rate, from the first layer whose offsets and
 * all above allow it, and appends the two outputs with their layers. Returns the new count. */
enum { LFMMI_HEAD_LAYERS = 7 };
int32_t lfmmi_complete_layers(struct layer_spec *layers, int32_t count, int32_t classes);

#endif
