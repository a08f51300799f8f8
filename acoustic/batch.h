/* Pieces of a shard that a GPU scores and searches together. The caller asks for its pieces in the
 * shard's order, and a batch is the one that it asks for and as many of those after it as there is
 * room for. */
#ifndef DROVER_ACOUSTIC_BATCH_H
#define DROVER_ACOUSTIC_BATCH_H

#include "acoustic/model.h"
#include "acoustic/shard.h"
#include "compute/speech.h"
#include "compute/workspace.h"
#include "graph/search.h"

struct batch_member {
    const struct utterance *u;
    const struct piece *piece;
    const struct phone_graph *graph;
    struct trellis trellis;
    int32_t first_frame; /* in the batch */
    int64_t scores_at;
    int32_t place, first_cell; /* in the last search; the former is -1 if it was left out */
    float *features; /* for the GMM, if the CPU made them; the caller may take them over */
    struct posteriors posteriors;
    struct alignment alignment;
    bool is_done; /* or else the CPU must do it */
};

/* Set the first group, and zero the rest. */
struct batch {
    struct backend *backend;
    struct error *err;
    const struct shard *shard;
    const struct model *model;
    const struct gmm *gmm;  /* scores the frames */
    const struct nnet *net; /* NULL if no network will */
    bool takes_plain_graphs;
    bool scores_all_pdfs;                         /* and not only those of each graph */
    size_t frame_bytes, piece_bytes, extra_bytes; /* what the caller itself takes of the space */

    struct workspace space;
    size_t lasting_bytes;
    struct frontend_op frontend;
    struct mixtures_op mixtures;
    struct arena arena; /* of the present batch */
    VECTOR(struct batch_member) members;
    size_t next;
    int32_t frames;
    size_t cell_count; /* of the last search */
    float *scores;     /* in the space */
};

/* Leaves `space.block` NULL if the back end cannot do it. */
int batch_open(struct batch *batch);
void batch_close(struct batch *batch);

/* The piece's member in the present batch, or NULL. */
struct batch_member *batch_find(struct batch *batch, const struct piece *piece);
/* Starts a new one. It is empty if even that piece is too large. */
void batch_gather(struct batch *batch, const struct utterance *u, const struct piece *piece);

/* Room in the space for the GMM's features. */
float *batch_take_features(struct batch *batch);
/* Reserves `scores`, and sends which frames are held. Given features, fills the scores. */
void batch_score(struct batch *batch, const float *features, float held_penalty);
/* Sends the members' trellises. It takes room that the caller may take back. */
struct search_op batch_prepare_search(struct batch *batch, float scale);
/* Forward-backward, which sets the members' `posteriors` and `is_done`. */
int batch_find_posteriors(struct batch *batch, float scale);

#endif
