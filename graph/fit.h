/* Whether a transcript fits its audio, judged from the posteriors of phones given no transcript.
 *
 * cost:     minus a log posterior, summed along the best timing of a string of phones.
 * free loop: the cheapest of all strings of phones.
 * decoy:    the transcript's own phones in another order, which is surely not what was said.
 * mismatch: (transcript - free loop) / (decoys - free loop). It is near 0 for a right transcript
 *           and near 1 for a wrong one, whether the model is sharp or blunt, and it depends on no
 *           other utterance. */
#ifndef DROVER_GRAPH_FIT_H
#define DROVER_GRAPH_FIT_H

#include "graph/alignment.h"

enum verdict { VERDICT_FITS, VERDICT_DOUBTFUL, VERDICT_OTHER_WORDS, VERDICT_NO_SPEECH, VERDICTS };

struct fit {
    double transcript_cost, decoy_cost; /* beyond that of the free loop */
    /* The mismatch when anything may be said between the words. It stays low for a transcript that
     * is right but leaves much out. */
    double open_mismatch;
    int32_t speech_frames; /* those of the transcript's known words */
    int32_t heard_frames;  /* of those, the ones whose likeliest phone is speech */
    int32_t diphones;      /* different ones; the fewer, the more a decoy is like the transcript */
};

int32_t alignment_speech_frames(const struct alignment *alignment, const struct hmm *hmm);

/* Whether the path's own posteriors leave no doubt, so that nothing below need be called. */
bool fit_is_evident(const struct alignment *alignment, const struct hmm *hmm);

/* `posteriors` is [frames][phones], here and below. */
struct fit fit_measure(const struct alignment *alignment, const struct hmm *hmm,
                       const float *posteriors);
/* Leaves out the decoys where neither of the next two functions would heed them. */
struct fit fit_measure_for_verdict(const struct alignment *alignment, const struct hmm *hmm,
                                   const float *posteriors);
enum verdict fit_verdict(const struct fit *fit);
/* Whether it fits too badly to be trained on. */
bool fit_is_suspect(const struct fit *fit);
/* Transcripts whose costs add up to more than theirs of this fit no better than other words do. */
double fit_chance_cost(const struct fit *fit);

/* Relabels as untranscribed (PHONE_UNKNOWN in a gap) each pause or noise that is in fact speech.
 * `has_network` says whether one had a part in the posteriors. */
void fit_mark_untranscribed(struct alignment *alignment, const struct hmm *hmm,
                            const float *posteriors, bool has_network);

#endif
