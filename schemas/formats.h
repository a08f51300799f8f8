/* The kinds of artifact. Each is an input or output name in a job's spec. */
#ifndef DROVER_SCHEMAS_FORMATS_H
#define DROVER_SCHEMAS_FORMATS_H

#include "base/artifact.h"

enum format_trait {
    PER_SHARD = 1,  /* a corpus has one for each of its shards */
    OF_MODEL = 2,   /* a test set has none of its own, and takes the training corpus's */
    READ_AGAIN = 4, /* by later jobs, so worth an executor's memory */
    /* Bulky, and quick to make again. If a power cut damages one, it is noticed and rebuilt. */
    SKIPS_SYNC = 8,
    MAPPED_IF_LARGE = 16 /* and not copied into each executor's memory */
};

/* Each with its name, its version and its traits. */
#define FORMAT_LIST(X)                                                                             \
    X(FORMAT_RECORDINGS, "recordings", 2, PER_SHARD | SKIPS_SYNC)                                  \
    X(FORMAT_TRANSCRIPTS, "transcripts", 2, PER_SHARD | READ_AGAIN | SKIPS_SYNC)                   \
    X(FORMAT_ROW_RANGE, "row_range", 1, SKIPS_SYNC)                                                \
    X(FORMAT_FOLDERS, "folders", 2, SKIPS_SYNC)                                                    \
    X(FORMAT_SURVEY, "survey", 2, SKIPS_SYNC)                                                      \
    X(FORMAT_LISTING, "listing", 3, SKIPS_SYNC)                                                    \
    X(FORMAT_TRAITS, "traits", 1, SKIPS_SYNC)                                                      \
    X(FORMAT_SUMMARY, "summary", 3, PER_SHARD | SKIPS_SYNC)                                        \
    X(FORMAT_VOCABULARY, "vocabulary", 1, OF_MODEL)                                                \
    X(FORMAT_LANG, "lang", 2, 0)                                                                   \
    X(FORMAT_GRAPHS, "graphs", 1, PER_SHARD | READ_AGAIN | SKIPS_SYNC)                             \
    X(FORMAT_FEATURES, "features", 2, PER_SHARD | READ_AGAIN | SKIPS_SYNC | MAPPED_IF_LARGE)       \
    X(FORMAT_SPEAKER_SUMS, "sums", 1, PER_SHARD | SKIPS_SYNC)                                      \
    X(FORMAT_SPEAKERS, "speakers", 2, PER_SHARD | READ_AGAIN | SKIPS_SYNC)                         \
    X(FORMAT_SEEDS, "seeds", 1, PER_SHARD | SKIPS_SYNC)                                            \
    X(FORMAT_STATISTICS, "statistics", 1, SKIPS_SYNC)                                              \
    X(FORMAT_MODEL, "model", 2, OF_MODEL)                                                          \
    X(FORMAT_ALIGNMENTS, "alignments", 2, PER_SHARD | SKIPS_SYNC)                                  \
    X(FORMAT_LFMMI_SUMS, "lfmmi_sums", 1, SKIPS_SYNC)                                              \
    X(FORMAT_UNTRAINED, "untrained", 2, 0) /* an LF-MMI model before its network */                \
    X(FORMAT_DENOMINATOR, "denominator", 1, READ_AGAIN)                                            \
    X(FORMAT_EGS, "egs", 2, SKIPS_SYNC)                                                            \
    X(FORMAT_CLIPS, "clips", 1, 0)                                                                 \
    X(FORMAT_HELD_OUT, "held_out", 2, READ_AGAIN)                                                  \
    X(FORMAT_CHECKPOINT, "checkpoint", 2, SKIPS_SYNC)                                              \
    X(FORMAT_OPTIMIZER, "optimizer", 1, SKIPS_SYNC)                                                \
    X(FORMAT_REPLICAS, "replicas", 2, SKIPS_SYNC)                                                  \
    X(FORMAT_SNAPSHOTS, "snapshots", 1, SKIPS_SYNC)                                                \
    X(FORMAT_WORD_TIMES, "word_times", 1, PER_SHARD | SKIPS_SYNC)                                  \
    X(FORMAT_PHONE_TIMES, "phone_times", 1, PER_SHARD | SKIPS_SYNC)                                \
    X(FORMAT_WORD_ROWS, "word_rows", 1, PER_SHARD | SKIPS_SYNC)                                    \
    X(FORMAT_PHONE_ROWS, "phone_rows", 1, PER_SHARD | SKIPS_SYNC)                                  \
    X(FORMAT_UTTERANCE_ROWS, "utterances", 1, PER_SHARD | SKIPS_SYNC)                              \
    X(FORMAT_TABLES, "tables", 4, PER_SHARD | SKIPS_SYNC)                                          \
    X(FORMAT_CONTEXTS, "contexts", 1, SKIPS_SYNC)                                                  \
    X(FORMAT_ADAPTATION, "adaptation", 1, PER_SHARD | READ_AGAIN | SKIPS_SYNC)                     \
    X(FORMAT_GRAMMAR, "grammar", 1, 0)                                                             \
    X(FORMAT_HCLG, "hclg", 4, READ_AGAIN | MAPPED_IF_LARGE)                                        \
    X(FORMAT_HYPOTHESES, "hypotheses", 2, PER_SHARD)                                               \
    X(FORMAT_RESCORER, "rescorer", 1, READ_AGAIN | SKIPS_SYNC | MAPPED_IF_LARGE)                   \
    X(FORMAT_LATTICES, "lattices", 1, PER_SHARD | SKIPS_SYNC | MAPPED_IF_LARGE)                    \
    X(FORMAT_RANKINGS, "rankings", 1, PER_SHARD | SKIPS_SYNC)                                      \
    X(FORMAT_SCORES, "scores", 2, PER_SHARD | SKIPS_SYNC)                                          \
    X(FORMAT_IMPORT_PART, "import_part", 1, SKIPS_SYNC)                                            \
    X(FORMAT_IMPORT_SUMS, "import_sums", 1, SKIPS_SYNC)                                            \
    X(FORMAT_LABELLED, "labelled", 1, READ_AGAIN | SKIPS_SYNC)                                     \
    X(FORMAT_COUNTS, "counts", 1, SKIPS_SYNC)                                                      \
    X(FORMAT_CORRECTED_PATHS, "corrected", 1, SKIPS_SYNC)                                          \
    X(FORMAT_CORRECTIONS, "corrections", 1, READ_AGAIN)                                            \
    X(FORMAT_REFINER_EGS, "refiner_egs", 1, SKIPS_SYNC)                                            \
    X(FORMAT_OUTLINE, "outline", 1, 0)                                                             \
    X(FORMAT_SUSPECTS, "suspects", 1, PER_SHARD | READ_AGAIN | SKIPS_SYNC)

#define FORMAT_CONSTANT(constant, ...) constant,
enum format { FORMAT_LIST(FORMAT_CONSTANT) FORMAT_COUNT };

typedef uint64_t format_set;
#define FORMAT_BIT(format) ((format_set)1 << (format))

struct format_info {
    struct artifact_format header;
    unsigned traits;
};

extern const struct format_info FORMATS[FORMAT_COUNT];

const char *format_name(enum format format);

#endif
