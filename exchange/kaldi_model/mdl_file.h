/* Kaldi's final.mdl: a transition model, and a diagonal GMM for each pdf. All numbers are Kaldi's.
 *
 * triple: a phone, one of its states, and a pdf that some context gives that state. It has a
 *         trained probability for each arc that leaves the state. */
#ifndef DROVER_EXCHANGE_KALDI_MODEL_MDL_FILE_H
#define DROVER_EXCHANGE_KALDI_MODEL_MDL_FILE_H

#include "exchange/kaldi_model/fields.h"
#include "exchange/kaldi_model/mixtures.h"
#include "exchange/kaldi_model/model_files.h"
#include "graph/topology.h"

struct triple {
    int32_t phone, state, pdf;
    int32_t first_arc, arc_count; /* in the phone's topology */
    int32_t first_id;             /* of those arcs, in `log_probabilities` */
};

/* Start from {0}. */
struct mdl_file {
    struct arena arena;
    VECTOR(struct topology) topologies;
    integers topology_of; /* by phone; -1 for a number that is no phone */
    VECTOR(struct triple) triples;
    floats log_probabilities; /* by transition id, from 1 */
    struct mixtures pdfs;     /* of at most MIXTURE_MAX Gaussians */
};

int mdl_file_read(struct mdl_file *mdl, const struct model_files *files, const char *name,
                  struct error *err);
void mdl_file_free(struct mdl_file *mdl);

/* NULL for a number that is no phone. */
const struct topology *mdl_file_topology(const struct mdl_file *mdl, int32_t phone);

#endif
