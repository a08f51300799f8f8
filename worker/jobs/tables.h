/* FORMAT_TABLES: one shard's part of the files that cover the whole corpus, as one string each. */
#ifndef DROVER_WORKER_JOBS_TABLES_H
#define DROVER_WORKER_JOBS_TABLES_H

enum table {
    TABLE_WORDS,
    TABLE_PHONES,
    TABLE_UTTERANCES,
    TABLE_FLAGS,
    TABLE_TEXTGRIDS, /* a line for each file written, with its id as a JSON string */
    TABLE_COUNT
};

#define UTTERANCES_HEADER                                                                          \
    "id\tstatus\treason\tspeaker\tseconds\twords\tunknown_words\tscore\tconfidence\t"              \
    "worst_word\tskipped_words\tinserted_words\n"
#define FLAGS_HEADER "id\tflag\tposition\tword\tstart\tend\n"

#endif
