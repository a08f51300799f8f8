/* One shard's part of the files that cover the whole corpus: for each, a string, and whether its
 * lines are in order. Each of the first five is an artifact of its own, which one job joins. */
#ifndef DROVER_WORKER_JOBS_TABLES_H
#define DROVER_WORKER_JOBS_TABLES_H

#include "worker/jobs/sorted_table.h"

enum table {
    TABLE_WORDS,
    TABLE_PHONES,
    TABLE_WORD_ROWS,
    TABLE_PHONE_ROWS,
    TABLE_UTTERANCES,
    TABLE_FLAGS,
    TABLE_SOURCES,
    /* These are written with `export.kaldi`. The first four are as in enum data_archive. */
    TABLE_MFCC,
    TABLE_FBANK,
    TABLE_PDFS,
    TABLE_PHONE_IDS,
    TABLE_TEXT,
    TABLE_SPEAKERS,
    TABLE_COUNT
};

int tables_put(struct job *job, const struct buffer tables[TABLE_COUNT]);
/* A file's name among the job's outputs: in any test set's folder, and as the job's part of it. */
const char *table_file_name(struct job *job, const char *file);

#define UTTERANCES_HEADER                                                                          \
    "id\tstatus\treason\tspeaker\tseconds\twords\tunknown_words\tscore\tconfidence\t"              \
    "worst_word\tskipped_words\tinserted_words\trecording\tstart\tnote\n"
#define FLAGS_HEADER "id\tflag\tposition\tword\tstart\tend\n"

#endif
