#include "cli/local_run.h"

const struct command DECODE_COMMAND = {
    "decode", "recognise recordings with a saved model and a language model",
    "usage: drover decode CORPUS LEXICON OUT --model FILE --lm ARPA [OPTIONS]\n\n"
    "Writes OUT/decode/hyp.txt and words.ctm. Recordings that have a transcript are scored\n"
    "against it, in wer.json. A sub-folder is a speaker, whom the model adapts to.\n\n"
    "  --model FILE       the model.drover of an earlier run\n"
    "  --lm ARPA          a language model, plain or gzipped\n"
    "  --rescore-lm ARPA  a larger one to rescore the lattices with; --set test.lattices=true\n"
    "                     writes them\n" RUN_OPTIONS_HELP
    "\nexample: drover decode test/ english.dict decoded/ --model out/model.drover --lm "
    "news.arpa.gz\n",
    local_run_corpus};
