/* The options of the commands that start a run, or start it again. */
#ifndef DROVER_CLI_RUN_OPTIONS_H
#define DROVER_CLI_RUN_OPTIONS_H

#include "base/json.h"
#include "base/memory.h"
#include "cli/connection.h"
#include "cli/gpu_choice.h"

/* Start from {0}; release with run_options_free(). */
struct run_options {
    const char *out, *model, *start_from, *corrected, *lm, *rescore_lm, *from, *encoding, *language;
    const char *recipe_file; /* NULL if the command has none */
    int32_t workers;         /* 0: one for each core */
    bool waits, allows_commands, overwrites, uses_letters;
    struct gpu_option gpu;
    word_list assignments;
};

#define INPUT_OPTIONS(o)                                                                           \
    OPTION("encoding", .text = &(o)->encoding), OPTION("set", .list = &(o)->assignments),          \
        OPTION("language", .text = &(o)->language), OPTION("letters", .flag = &(o)->uses_letters), \
        OPTION("allow-commands", .flag = &(o)->allows_commands)
#define INPUT_HELP                                                                                 \
    "  --encoding NAME    of the transcripts and the lexicon, such as latin1 (default: UTF-8)\n"   \
    "  --language CODE    of the transcripts, such as en or tr\n"                                  \
    "  --letters          use letters as phones, for a language with no lexicon\n"                 \
    "  --allow-commands   run the commands in a wav.scp\n"                                         \
    "  --set KEY=VALUE    set a recipe key; may be repeated\n"
#define OVERWRITE_HELP                                                                             \
    "  --overwrite        replace edited outputs, other files and another corpus's results\n"
#define SET_OPTIONS(o)                                                                             \
    INPUT_OPTIONS(o), OPTION("overwrite", .flag = &(o)->overwrites), GPU_OPTION(&(o)->gpu)
#define RECIPE_OPTIONS(o)                                                                          \
    SET_OPTIONS(o), OPTION("out", .text = &(o)->out), OPTION("model", .text = &(o)->model),        \
        OPTION("corrected", .text = &(o)->corrected),                                              \
        OPTION("start-from", .text = &(o)->start_from), OPTION("lm", .text = &(o)->lm),            \
        OPTION("rescore-lm", .text = &(o)->rescore_lm)
#define WORKERS_OPTION(o) NUMBER_OPTION("workers", &(o)->workers, 1, LOCAL_WORKERS_MAX)
#define EXIT_STATUS_HELP                                                                           \
    "Exit status: 0 done; 1 failed; 2 wrong usage or input; 3 done, but some utterances were\n"    \
    "left out.\n"

enum { LOCAL_WORKERS_MAX = 256 };

void run_options_free(struct run_options *options);
/* Sets the keys that the options name. */
int run_options_assign(const struct run_options *options, json_t *recipe, struct error *err);
/* Expects `count` operands, of which the one at `place` is set as the lexicon. It may be left out
 * where the recipe names a model or uses letters. */
int run_options_take_lexicon(int argc, char **argv, int place, int count, const char *names,
                             json_t *recipe, struct error *err);
/* Also checks the whole recipe and the output folder's name. `place` starts any message. */
int run_options_finish(const struct run_options *options, json_t *recipe, const char *place,
                       struct error *err);
/* Refuses the keys that match a pattern and are set, as having no effect on `what`. */
int refuse_keys(json_t *recipe, const char *pattern, const char *what, struct error *err);
/* Refuses the keys of `given` that can have no effect beside the recipe's others, or on its
 * corpora. */
int refuse_unused_keys(const json_t *recipe, const json_t *given, struct error *err);
/* Adds `overwrite` and `recipe_file` to a request to submit or resume. */
void run_options_permit(const struct run_options *options, json_t *request);
/* The `backend` of a request. */
const char *run_options_backend(const struct run_options *options);

#endif
