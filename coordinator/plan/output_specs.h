/* As job_specs.h, for the jobs that reserve, read back, write and prune a run's outputs. */
#ifndef DROVER_COORDINATOR_PLAN_OUTPUT_SPECS_H
#define DROVER_COORDINATOR_PLAN_OUTPUT_SPECS_H

#include "coordinator/plan/job_specs.h"

int32_t corrections_list_jobs(const struct plan *plan);
int32_t per_file_part(const struct plan *plan);
int32_t test_table_parts(const struct plan *plan);
int32_t test_prune_jobs(const struct plan *plan);
int32_t test_export_jobs(const struct plan *plan);
int32_t export_jobs(const struct plan *plan);
/* The jobs that reserve a corpus's outputs. The training corpus's also cover the test sets' files.
 */
int32_t corpus_file_parts(const struct corpus_state *corpus);
int32_t training_file_parts(const struct plan *plan);

spec_builder spec_corrections_list, spec_corrections_match, spec_corrections, spec_reserve,
    spec_reserve_deal, spec_reserve_part, spec_reserve_judge, spec_output, spec_textgrids,
    spec_export, spec_prune, spec_score, spec_score_part, spec_score_sum, spec_test_prune,
    spec_test_export;

/* "" for no archives. */
const char *archive_form(const json_t *recipe);
void spec_set_lattices(const json_t *recipe, json_t *spec);

#endif
