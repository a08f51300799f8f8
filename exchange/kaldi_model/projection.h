/* The front end of a Kaldi or MFA model: deltas, or splicing and final.mat (MFA's lda.mat).
 *
 * It always gets a projection, which takes up another lifter and uneven splicing, and brings each
 * feature's variance within a pdf near 1, as adaptation and networks expect. The GMMs are moved to
 * match, so that they rank pdfs exactly as before. */
#ifndef DROVER_EXCHANGE_KALDI_MODEL_PROJECTION_H
#define DROVER_EXCHANGE_KALDI_MODEL_PROJECTION_H

#include "exchange/kaldi_model/mixtures.h"
#include "exchange/kaldi_model/options.h"

/* `unadapted` may be empty. */
int projection_import(struct frontend *frontend, struct mixtures *pdfs, struct mixtures *unadapted,
                      const struct kaldi_options *options, const struct model_files *files,
                      struct error *err);

#endif
