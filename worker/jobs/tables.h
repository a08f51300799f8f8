/* FORMAT_TABLES: one shard's part of the files that cover the whole corpus, as one string each. */
#ifndef DROVER_WORKER_JOBS_TABLES_H
#define DROVER_WORKER_JOBS_TABLES_H

#include "worker/job.h"

enum table {
    TABLE_WORDS,
    TABLE_PHONES,
    TABLE_UTTERANCES,
    TABLE_FLAGS,
    TABLE_SOURCES,
    /* These are written with `export.kaldi`. */
    TABLE_MFCC,
    TABLE_FBANK,
    TABLE_PDFS,
    TABLE_PHONE_IDS,
    TABLE_TEXT,
    TABLE_SPEAKERS,
    TABLE_COUNT
};

#define UTTERANCES_HEADER                                                                          \
    "id\tstatus\treason\tspeaker\tseconds\twords\tunknown_words\tscore\tconfidence\t"              \
    "worst_word\tskipped_words\tinserted_words\trecording\tstart\tnote\n"
#define FLAGS_HEADER "id\tflag\tposition\tword\tstart\tend\n"

#endif
