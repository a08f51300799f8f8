/* A shard of the corpus, joined from the artifacts that each hold one aspect of its utterances.
 * Every such artifact lists all the shard's utterances, in one order, failed ones included. */
#ifndef DROVER_WORKER_IO_SHARD_H
#define DROVER_WORKER_IO_SHARD_H

#include "corpus/features/squeeze.h"
#include "graph/alignment.h"
#include "graph/cuts.h"
#include "worker/job.h"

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

/* The frames of an utterance, up to `end_frame`, that share one of the shard's fMLLR maps. */
struct adapted_span {
    int32_t end_frame, map;
};

struct utterance {
    const char *id, *speaker;
    const char *problem; /* why it is left out; "" if it is not */
    enum role role;
    bool
        is_suspect; /* its transcript is not trained on, so a job that is told has no words of it */
    bool is_doubtful;             /* its alignment is kept, though the transcript fits poorly */
    struct transcript transcript; /* the hypothesis, if the job has those */
    struct transcript reference;  /* only then: the transcript itself */
    double seconds;
    int32_t frames;            /* those that the squeeze has kept */
    const float *mfcc, *fbank; /* not normalised */
    const uint8_t *loudness;   /* [frames]; see detect_speech() */
    struct squeeze squeeze;
    const float *merged_mfcc, *merged_fbank; /* the frames that it has merged */
    const float *mfcc_transform, *fbank_transform;
    int32_t piece_count, span_count;
    struct piece *pieces;
    const struct adapted_span *spans;
    struct alignment alignment;
};

struct shard {
    int32_t count;
    struct utterance *utterances;
    double frame_seconds;
    int32_t cepstra, fbank_bins;
    int32_t map_count;
    size_t map_size;
    const float *maps;
};

/* Loads the index-th transcripts and whichever other aspects the job has. `hmm` may be NULL if
 * those are no more than the features. The shard points into the job's inputs. */
int shard_load(struct job *job, size_t index, const struct hmm *hmm, struct shard *shard);
/* Stores the transcripts, hypotheses, graphs, adaptation or suspects. */
int shard_put(struct job *job, enum format format, const struct shard *shard);

#define NO_SPEECH_PROBLEM                                                                          \
    "no speech: the recording holds silence or noise alone; check that it is the right one"
/* The problem of an utterance whose search failed, and whose graph needs `frames_min`. */
const char *shard_no_path(struct job *job, const struct shard *shard, const struct utterance *u,
                          int32_t frames_min);

/* Each artifact is its header, then one record for each utterance. */
void shard_write_header(const struct shard *shard, struct buffer *out);
void shard_write_features(const struct shard *shard, const struct utterance *utterance,
                          struct buffer *out);
void shard_write_alignment(const struct utterance *utterance, struct buffer *out);

#endif
