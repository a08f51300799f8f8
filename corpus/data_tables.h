/* The tables of a Kaldi data folder, with the lines that one listing needs (corpus/row_choice.h).
 * They may be in any order.
 *
 * An utterance's row goes by its speaker, or by its own id if utt2spk gives it no single one. A
 * recording that has no segments gets a row with no speaker. Which of these holds is known only
 * once the tables are joined, so lines are kept for every row that may be in the range. */
#ifndef DROVER_CORPUS_DATA_TABLES_H
#define DROVER_CORPUS_DATA_TABLES_H

#include "corpus/corpus.h"

enum data_table { RECORDINGS, SEGMENTS, FEATURES, TEXT, SPEAKERS, SHIFT, DATA_TABLE_COUNT };

extern const char *const DATA_TABLE_NAMES[DATA_TABLE_COUNT];

/* So many lines of feats.scp are kept even by a listing that overflows, to judge the features by.
 */
enum { DATA_FEATURES_JUDGED = 4000 };

/* Start from {0}. */
struct data_tables {
    struct listing of[DATA_TABLE_COUNT]; /* the path of one that is absent is NULL */
    enum data_table listed_in;           /* the one that has a line for each utterance's sound */
    struct symbols segmented;            /* includes each kept recording that has a segment */
    /* Of all of wav.scp. */
    size_t recordings, commands;
    int32_t first_line;
};

bool data_table_exists(const char *folder, enum data_table table);
/* Sets the paths and `listed_in`, and reads nothing. */
void data_tables_find(struct data_tables *tables, const struct corpus_options *options,
                      struct arena *arena);
int data_tables_read(struct data_tables *tables, const struct corpus_options *options,
                     struct error *err);
/* Gives `take` every line of one. */
int data_table_scan(const struct data_tables *tables, enum data_table table, const json_t *recipe,
                    listing_taker *take, void *context, struct error *err);
void data_tables_free(struct data_tables *tables);

#endif
