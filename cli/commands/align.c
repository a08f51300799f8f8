#include "cli/local_run.h"

const struct command ALIGN_COMMAND = {
    "align", "train on a corpus and align it, or align it with a saved model",
    "usage: drover align CORPUS LEXICON OUT [OPTIONS]\n\n"
    "Trains with the default recipe and aligns the corpus: a folder of recordings, each with a\n"
    "transcript of the same name and in its speaker's sub-folder. CORPUS may also be one "
    "recording,\n"
    "a CSV file or manifest that lists some, a Kaldi data folder, or a corpus as downloaded.\n\n"
    "  --model FILE       only align, with the model.drover of an earlier run\n"
    "  --corrected DIR    keep the corrected TextGrids there, and learn from them\n"
    "  --start-from FILE  adapt that model to the corpus, in place of training from "
    "nothing\n" RUN_OPTIONS_HELP "\nexample: drover align recordings/ english.dict out/\n",
    local_run_corpus};
