#include "cli/local_run.h"

const struct command ALIGN_COMMAND = {
    "align", "train on a corpus and align it, or align it with a saved model",
    "usage: drover align CORPUS LEXICON OUT [OPTIONS]\n\n"
    "Trains with the default recipe and aligns the corpus: a folder of recordings, each with a\n"
    "transcript of the same name and in its speaker's sub-folder. CORPUS may also be a recording,\n"
    "a CSV file or manifest that lists some, a Kaldi data folder, or a corpus as downloaded.\n"
    "LEXICON may be left out with a model that brings one.\n\n"
    "  --model NAME       only align: with 'english', an earlier run's model.drover, or a model\n"
    "                     of MFA or Kaldi\n"
    "  --start-from NAME  adapt such a model to the corpus, and do not train from nothing\n"
    "  --corrected DIR    keep the corrected TextGrids there, and learn from "
    "them\n" RUN_OPTIONS_HELP "\nexample: drover align talk.wav out/ --model english\n",
    local_run_corpus};
