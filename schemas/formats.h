/* The kinds of artifact. Each is an input or output name in a job's spec. */
#ifndef DROVER_SCHEMAS_FORMATS_H
#define DROVER_SCHEMAS_FORMATS_H

#include "base/artifact.h"

enum format {
    FORMAT_RECORDINGS,
    FORMAT_TRANSCRIPTS,
    FORMAT_VOCABULARY,
    FORMAT_LANG,
    FORMAT_GRAPHS,
    FORMAT_FEATURES,
    FORMAT_SPEAKER_SUMS,
    FORMAT_SPEAKERS,
    FORMAT_SEEDS,
    FORMAT_STATISTICS,
    FORMAT_MODEL,
    FORMAT_ALIGNMENTS,
    FORMAT_EGS,
    FORMAT_HELD_OUT,
    FORMAT_CHECKPOINT,
    FORMAT_REPLICAS,
    FORMAT_SNAPSHOTS,
    FORMAT_TABLES,
    FORMAT_CONTEXTS,
    FORMAT_ADAPTATION,
    FORMAT_GRAMMAR,
    FORMAT_HCLG,
    FORMAT_HYPOTHESES,
    FORMAT_LABELLED,
    FORMAT_OUTLINE,
    FORMAT_SUSPECTS,
    FORMAT_COUNT
};

struct format_info {
    struct artifact_format header;
    bool read_again; /* by later jobs, so worth an executor's memory */
    /* Bulky, and quick to make again. If a power cut damages one, that is noticed and it is
     * rebuilt. */
    bool skips_sync;
};

extern const struct format_info FORMATS[FORMAT_COUNT];

#endif
