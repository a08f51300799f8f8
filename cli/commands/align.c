#include "cli/local_run.h"

const struct command ALIGN_COMMAND = {
    "align", "train on a corpus and align it, or align it with a saved model",
    "usage: drover align CORPUS LEXICON OUT [OPTIONS]\n\n"
    "Trains with the default recipe and aligns the corpus: a folder of recordings, each with a\n"
    ".lab or .txt transcript of the same name. A sub-folder is a speaker.\n\n"
    "  --model FILE       only align, with the model.drover of an earlier run\n"
    "  --start-from FILE  adapt that model to the corpus, in place of training from "
    "nothing\n" RUN_OPTIONS_HELP "\nexample: drover align recordings/ english.dict out/\n",
    local_run_corpus};
