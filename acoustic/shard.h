/* The utterances that are processed together, with all that is known of each so far. A shard owns
 * nothing: it points into arenas and stored bytes. */
#ifndef DROVER_ACOUSTIC_SHARD_H
#define DROVER_ACOUSTIC_SHARD_H

#include "corpus/features/speaker_turns.h"
#include "corpus/features/squeeze.h"
#include "graph/alignment.h"
#include "graph/cuts.h"
#include "graph/fixed_spans.h"

enum role {
    ROLE_ORDINARY,
    ROLE_LONG,       /* has no pieces until a model has cut it */
    ROLE_EXAMPLE,    /* a clip of an optional symbol: trained on, and not part of the corpus */
    ROLE_UNLABELLED, /* of a test set, with no transcript */
    ROLE_COUNT
};

/* A stretch of an utterance that is searched by itself. An ordinary utterance is one piece. */
struct piece {
    enum piece_kind kind;
    int32_t first_frame, frames;
    /* With PIECE_WORDS. The plain graph allows silence, and no other optional symbol, skip or
     * filler. Only a run that trains has one. */
    struct phone_graph graph, plain_graph;
};

enum { ALL_FRAMES = -1 };

/* The frames of an utterance, up to `end_frame`, that share one of the shard's fMLLR transforms. */
struct fmllr_span {
    int32_t end_frame, transform;
};

struct utterance {
    const char *id, *speaker;
    const char *problem; /* why it is left out; "" if it is not */
    enum role role;
    bool is_suspect;              /* its transcript is not trained on */
    bool fits_badly;              /* by its alignment, too badly to be trained on */
    bool is_doubtful;             /* its alignment is kept, though the transcript fits poorly */
    struct transcript transcript; /* or the hypothesis, after decoding */
    struct transcript reference;  /* only then: the transcript itself */
    double seconds;
    double speed;              /* of a perturbed copy (acoustic/augment/augmenter.h); otherwise 0 */
    int32_t frames;            /* those that the squeeze has kept */
    const float *mfcc, *fbank; /* not normalised */
    const uint8_t *loudness;   /* [frames]; see detect_speech() */
    struct squeeze squeeze;
    const float *merged_mfcc, *merged_fbank; /* the frames that it has merged */
    const float *mfcc_cmvn, *fbank_cmvn;     /* the speaker's; see corpus/features/cmvn.h */
    struct speaker_turns turns; /* of a test set's long recording; their CMVN replaces that */
    int32_t piece_count, span_count;
    struct piece *pieces;
    const struct fmllr_span *spans;
    struct fixed_spans fixed; /* by a correction; searches are held to them */
    struct alignment alignment;
};

struct shard {
    int32_t count;
    struct utterance *utterances;
    double frame_seconds;
    int32_t cepstra, fbank_bins;
    bool has_hypotheses; /* in place of transcripts, so that each graph is one path */
    /* How little speech a trained model has to normalise by: 1 for none, and 0 from a few seconds
     * on (acoustic/speaker_cmvn.h). */
    float scarcity;
    int32_t fmllr_count;
    size_t fmllr_size;
    const float *fmllr_transforms; /* [fmllr_count][fmllr_size] */
    /* The file's mapping in which large features lie, if any. Its pages are let go once scored. */
    const void *mapping;
    size_t mapping_bytes;
};

/* Gives each piece its first frame, and one of ALL_FRAMES its length, once the frames are known. */
void utterance_place_pieces(struct utterance *u);

#define NO_SPEECH_PROBLEM                                                                          \
    "no speech: the recording holds silence or noise alone; check that it is the right one"

/* The problem of an utterance whose search failed, and whose graph needs `frames_min`. */
const char *shard_no_path(const struct shard *shard, const struct utterance *u, int32_t frames_min,
                          struct arena *arena);
/* Gives NO_SPEECH_PROBLEM to each utterance that has words to say and no audible frame. */
void shard_reject_silent(struct shard *shard);

/* An LF-MMI model scores one frame in three. A search with it sees the shard at that lower rate, in
 * which frame t stands for the features' frames from 3t up to 3t + 3, and the last takes any that
 * are left over. All that is stored counts the features' frames, whatever the model. */
struct subsampled {
    struct shard *shard;
    struct arena *arena;
    int32_t factor;
    double frame_seconds;
    int32_t *frames; /* [shard->count] */
};

/* Brings frame_seconds, and each utterance's frames and pieces, to the lower rate. The features
 * stay as they are, for the scorer. A factor of 1 changes nothing. */
struct subsampled shard_subsample(struct shard *shard, int32_t factor, struct arena *arena);
/* Undoes that, also for the pieces and the alignments that were made meanwhile. For SCOPED(). */
void shard_restore_rate(struct subsampled *subsampled);

#endif
