#include "coordinator/plan/gmm_specs.h"

#include "coordinator/plan/fine_tuning.h"
#include "coordinator/plan/hyperparameters.h"
#include "coordinator/plan/lfmmi_specs.h"
#include "coordinator/plan/phases.h"
#include "coordinator/plan/subset.h"
#include "schemas/recipe/recipe.h"

#include <string.h>

/* Speakers are normalised within a run of shards, which also hears some on either side so that a
 * speaker at its edge is whole. */
enum { NORMALISE_SHARDS_MAX = 256, NORMALISE_MARGIN = 8 };
/* Beyond JOBS_UNGROUPED_MAX shards, accumulating jobs come in multiples of a workstation's cores.
 */
enum { JOBS_UNGROUPED_MAX = 32, JOBS_MULTIPLE = 16, JOB_SHARDS_MAX = 10 };
/* How many sums one job adds. The triphones of a large corpus have sums of tens of megabytes. */
enum { SMALL_SUMS_MAX = 32, LARGE_SUMS_MAX = 4 };
#define LARGE_SUMS_SECONDS 21600.0

#define F(name) FORMAT_BIT(FORMAT_##name)

static int32_t divide_up(int32_t count, int32_t size)
{
    return (count + size - 1) / size;
}

struct range {
    int32_t first, end;
};

/* A job's even share of so many things. */
static struct range range_of(const json_t *spec, int32_t jobs, int32_t count)
{
    int64_t index = json_get_int(spec, "shard");
    return (struct range){(int32_t)(index * count / jobs), (int32_t)((index + 1) * count / jobs)};
}

static void add_inputs(const struct plan *plan, json_t *spec, format_set formats,
                       struct range range, int32_t step)
{
    for (enum format format = 0; format < FORMAT_COUNT; format++) {
        for (int32_t i = range.first; (formats & FORMAT_BIT(format)) && i < range.end; i += step)
            plan_add_input(plan, spec, format, i);
    }
}

static int32_t speech_shards(const struct plan *plan)
{
    return per_shard(plan) - plan_corpus(plan)->facts.example_shards;
}

int32_t normalise_jobs(const struct plan *plan)
{
    return MAX(divide_up(speech_shards(plan), NORMALISE_SHARDS_MAX), 1);
}

/* The shards of examples come last, and go with the last run of speakers. */
void spec_normalise(const struct plan *plan, json_t *spec)
{
    struct range own = range_of(spec, normalise_jobs(plan), speech_shards(plan));
    own.end = own.end == speech_shards(plan) ? per_shard(plan) : own.end;
    add_inputs(plan, spec, F(SPEAKER_SUMS),
               (struct range){MAX(own.first - NORMALISE_MARGIN, 0), own.end + NORMALISE_MARGIN}, 1);
    spec_front_end(plan, spec);
    job_spec_set(spec, normalise, own.end - own.first,
                 .is_trained =
                     PHASES[plan->phase].on_test_set || *recipe_saved_model(plan->recipe));
}

int32_t subset_jobs(const struct plan *plan)
{
    struct subset_layout layout = subset_layout(plan);
    return layout.lanes * layout.parts;
}

void spec_subset(const struct plan *plan, json_t *spec)
{
    struct subset_layout layout = subset_layout(plan);
    int32_t shard = json_get_int(spec, "shard");
    add_inputs(plan, spec, F(TRANSCRIPTS) | F(FEATURES) | F(SPEAKERS),
               (struct range){subset_first_source(layout, shard), layout.sources}, layout.lanes);
    job_spec_set(spec, subset, .part = shard / layout.lanes, .parts = layout.parts,
                 .share = layout.share);
}

void spec_screen(const struct plan *plan, json_t *spec)
{
    job_spec_set(spec, screen, plan->training.facts.training_frames);
}

static bool is_in_stage(const struct plan *plan, const char *stage)
{
    return strcmp(PHASES[plan->phase].stage, stage) == 0;
}

static struct gmm_pass_settings pass_of(const struct plan *plan)
{
    if (is_in_stage(plan, "map"))
        return (struct gmm_pass_settings){.acoustic_scale = 1, .keeps_alignment = true};
    return is_in_stage(plan, "mono")  ? hyper_mono_pass(plan)
           : is_in_stage(plan, "tri") ? hyper_tri_pass(plan)
                                      : hyper_sat_pass(plan);
}

/* A recipe that sets the length of a shard gets jobs of that length. */
int32_t accumulating_jobs(const struct plan *plan)
{
    int32_t shards = per_shard(plan);
    if (shards <= JOBS_UNGROUPED_MAX || recipe_number(plan->recipe, "jobs.shard_seconds", 0) > 0)
        return shards;
    return JOBS_MULTIPLE * divide_up(shards, JOBS_MULTIPLE * JOB_SHARDS_MAX);
}

static void add_shards(const struct plan *plan, json_t *spec, format_set formats)
{
    add_inputs(plan, spec, F(TRANSCRIPTS) | F(FEATURES) | F(SPEAKERS) | formats,
               range_of(spec, accumulating_jobs(plan), per_shard(plan)), 1);
}

void spec_accumulate(const struct plan *plan, json_t *spec)
{
    struct gmm_pass_settings pass = pass_of(plan);
    add_shards(plan, spec,
               (pass.keeps_alignment ? F(ALIGNMENTS) : F(GRAPHS)) | F(ADAPTATION) | F(SUSPECTS));
    job_spec_set(spec, accumulate, .acoustic_scale = pass.acoustic_scale, .plain = pass.plain,
                 .mllt = pass.estimates_mllt);
}

static enum format summed_format(const struct plan *plan)
{
    enum job_kind kind = PHASES[plan->phase].kind;
    return kind == JOB_TRI_SUM ? FORMAT_CONTEXTS
           : kind == JOB_COUNT ? FORMAT_COUNTS
                               : FORMAT_STATISTICS;
}

int32_t summing_jobs(const struct plan *plan)
{
    bool is_large = plan->training.facts.seconds > LARGE_SUMS_SECONDS &&
                    (is_in_stage(plan, "tri") || is_in_stage(plan, "sat"));
    return divide_up(corpus_count(&plan->training, summed_format(plan)),
                     is_large ? LARGE_SUMS_MAX : SMALL_SUMS_MAX);
}

bool summing_is_due(const struct plan *plan)
{
    return summing_jobs(plan) > 1;
}

void spec_sum(const struct plan *plan, json_t *spec)
{
    enum format format = summed_format(plan);
    add_inputs(plan, spec, FORMAT_BIT(format),
               range_of(spec, summing_jobs(plan), corpus_count(&plan->training, format)), 1);
}

void spec_gmm_sum(const struct plan *plan, json_t *spec)
{
    spec_sum(plan, spec);
    job_spec_set(spec, gmm_sum, pass_of(plan).estimates_mllt);
}

void spec_update(const struct plan *plan, json_t *spec)
{
    struct gmm_pass_settings pass = pass_of(plan);
    job_spec_set(spec, update, .gaussians = pass.gaussians, .mllt = pass.estimates_mllt,
                 .adapted = pass.adapted, .seed = spec_seed(plan, spec));
}

void spec_map(const struct plan *plan, json_t *spec)
{
    job_spec_set(spec, map, json_get_real(plan->recipe, "map.prior_frames"));
}

/* The screen job has seen only the monophones' share of a subset, and nothing of a corpus that
 * adapts a saved model. */
void spec_label(const struct plan *plan, json_t *spec)
{
    job_spec_set(spec, label, .adapts = plan->training.facts.adapted,
                 .screens = (subset_is_used(plan) || starts_from_model(plan)) &&
                            json_get_bool(plan->recipe, "transcripts.verify"),
                 .counts_frames = starts_from_model(plan));
}

void spec_tri_seed(const struct plan *plan, json_t *spec)
{
    add_shards(plan, spec, F(ALIGNMENTS));
    job_spec_set(spec, splice, hyper_splice_context(plan));
}

void spec_tri_sum(const struct plan *plan, json_t *spec)
{
    spec_sum(plan, spec);
    job_spec_set(spec, splice, hyper_splice_context(plan));
}

void spec_tri_start(const struct plan *plan, json_t *spec)
{
    job_spec_set(spec, splice, hyper_splice_context(plan));
    job_spec_set(spec, tri_start, .states = hyper_tri_states(plan),
                 .word_position = json_get_bool(plan->recipe, "phones.word_position"));
}

/* The shards may be too many for it. In an LF-MMI run, it lacks the model that aligned them. */
bool counting_is_due(const struct plan *plan)
{
    return per_shard(plan) > JOBS_UNGROUPED_MAX || plan_is_lfmmi(plan);
}

void spec_count(const struct plan *plan, json_t *spec)
{
    spec_optional(plan, spec);
    add_inputs(plan, spec, F(TRANSCRIPTS) | F(ALIGNMENTS),
               range_of(spec, accumulating_jobs(plan), per_shard(plan)), 1);
}

void spec_count_sum(const struct plan *plan, json_t *spec)
{
    spec_optional(plan, spec);
    spec_sum(plan, spec);
}

void spec_add_counts(const struct plan *plan, json_t *spec)
{
    add_inputs(plan, spec, counting_is_due(plan) ? F(COUNTS) : F(TRANSCRIPTS) | F(ALIGNMENTS),
               (struct range){0, per_shard(plan)}, 1);
}
