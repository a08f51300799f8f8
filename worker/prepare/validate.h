/* Reads and checks a recipe's inputs: the lexicon, any model, every transcript, and the header of
 * every recording. Both the `check` stage and `drover check` are this. */
#ifndef DROVER_WORKER_PREPARE_VALIDATE_H
#define DROVER_WORKER_PREPARE_VALIDATE_H

#include "acoustic/augment/clips.h"
#include "corpus/corpus.h"
#include "exchange/dictionary.h"
#include "exchange/model_file.h"
#include "lexicon/numbers/spelt_out.h"
#include "lexicon/unknown.h"
#include "lexicon/vocabulary.h"
#include "worker/io/shard.h"

enum { NOTES_SHOWN = 3 };

/* Start from {0}, and free after a failure too. */
struct validated_inputs {
    struct arena arena;
    struct model model; /* {0} if there is none */
    json_t *optional;   /* the symbols, as base/settings/optional.h gives them */
    struct optionals optionals;
    struct dictionary_source source;
    struct lexicon dictionary;
    struct lexicon_report report;
    bool passes_bad_lines; /* of the lexicon; set by the caller */
    struct vocabulary *words;
    struct numbers numbers;
    struct lexicon vocabulary; /* the words used; its phones are the model's, if there is one */
    json_t *features;          /* the recipe's section with the rate resolved, or the model's */

    size_t names_max;       /* as in struct corpus_options; set by the caller */
    struct row_choice rows; /* keeps as many */
    struct corpus listed;   /* the corpus or a part of it, until it has been read */
    /* The corpus is the first `count` of these, and any examples follow. */
    VECTOR(struct utterance) utterances;
    VECTOR(struct utterance_source) sources;
    size_t count, usable, long_count;
    double seconds, longest_seconds;
    double narrow_seconds; /* of recordings at less than 16 kHz */
    int32_t lowest_rate;
    bool knows_a_word;
    struct given_features given;
    struct unknown_words unknown;
    struct buffer remarks; /* lines on what the corpus and the examples hold besides */
    const char *first_notes[NOTES_SHOWN]; /* of the utterances */
    size_t note_count;
    struct clip_list augment_clips[CLIP_KINDS];
    size_t bad_clips; /* examples and other clips that cannot be used, which the remarks name */
};

int validate_inputs(const json_t *recipe, struct validated_inputs *validation, struct error *err);
/* Its three steps, which separate jobs may take. The second reads whatever `listed` holds, and the
 * third needs only the totals, and some utterances with their speakers. */
int validate_list(const json_t *recipe, struct validated_inputs *validation, struct error *err);
int validate_listed(const json_t *recipe, struct validated_inputs *validation, struct error *err);
int validate_whole(const json_t *recipe, struct validated_inputs *validation, struct error *err);
/* The steps for `test.corpus`, whose recordings need no transcript. The first reads the lexicon and
 * any model. They set no vocabulary or features. */
int validate_test_begin(const json_t *recipe, struct validated_inputs *validation,
                        struct error *err);
int validate_test_list(const json_t *recipe, struct validated_inputs *validation,
                       struct error *err);
void validate_test_listed(const json_t *recipe, struct validated_inputs *validation);
/* Writes the corpus's remarks. They name the recordings without a transcript, unless all of the
 * `usable` ones are so, and there is no word error rate to mislead with. */
void validate_note_unscored(struct validated_inputs *validation, size_t usable);
/* For a run's summary: the remarks, and the first few of the utterances' notes, one to a line. */
void validated_inputs_write_notes(const struct validated_inputs *validation, struct buffer *out);
/* Counts a note, and keeps it if it is among the first. It is borrowed. */
void validated_inputs_add_note(struct validated_inputs *validation, const char *note);
void validated_inputs_free(struct validated_inputs *validation);

#endif
