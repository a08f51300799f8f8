/* From recordings to the features and loudness of their utterances. Recordings wait until they fill
 * a batch, and their utterances are then handed over in the order in which they were added. */
#ifndef DROVER_ACOUSTIC_EXTRACTION_H
#define DROVER_ACOUSTIC_EXTRACTION_H

#include "acoustic/speaker_cmvn.h"
#include "corpus/audio/audio.h"
#include "corpus/kaldi/table.h"

struct extraction;

/* The utterance's arrays last only for the call. */
struct utterance_sink {
    void (*take)(void *context, const struct utterance *u);
    void *context;
};

/* Sets the frame length and the sizes in `shard`, and in `sums`, to which the frames of all but
 * examples are added. */
struct extraction *extraction_new(const struct feature_options *options, bool for_recognition,
                                  struct shard *shard, struct speaker_sums *sums,
                                  struct utterance_sink sink, struct backend *backend,
                                  struct error *err);
void extraction_free(struct extraction *x);

/* `u` gives the speaker, the role and any problem. `audio` is NULL if there is none. Its samples
 * are spent when this returns. */
int extraction_add_audio(struct extraction *x, struct utterance u, struct audio *audio,
                         struct error *err);
/* Hands over the first frames of a recording that is still being read, as an utterance of their
 * own, and removes their samples. The utterances that wait must have been flushed. */
int extraction_add_part(struct extraction *x, struct utterance u, struct audio *audio,
                        struct error *err);
/* The same as extraction_add_audio() for options whose source is not audio. The utterance is handed
 * over at once. */
void extraction_add_matrix(struct extraction *x, struct utterance u, const struct matrix *matrix);
/* Hands over the utterances that still wait. */
int extraction_flush(struct extraction *x, struct error *err);

#endif
