/* The parameters of the jobs that reserve and write a run's outputs (base/manifest.h). */
#ifndef DROVER_COORDINATOR_DESCRIBE_OUTPUTS_H
#define DROVER_COORDINATOR_DESCRIBE_OUTPUTS_H

#include "coordinator/describe.h"

describer describe_reserve, describe_test_reserve, describe_export, describe_textgrids,
    describe_tables, describe_lexicon, describe_score;

#endif
