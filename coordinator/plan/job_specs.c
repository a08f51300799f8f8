#include "coordinator/plan/job_specs.h"

#include "base/files/manifest.h"
#include "base/random.h"
#include "coordinator/plan/hyperparameters.h"
#include "coordinator/plan/phases.h"
#include "schemas/paths.h"
#include "schemas/recipe/recipe.h"
#include "schemas/wire/shell.h"

#include <math.h>
#include <string.h>

static int32_t index_of(const json_t *spec)
{
    return json_get_int(spec, "shard");
}

static int64_t seed_of(const struct plan *plan, const json_t *spec)
{
    struct rng rng = rng_stream((uint64_t)json_get_i64(plan->recipe, "seed"),
                                (uint64_t)plan->iteration << 32 | (uint32_t)index_of(spec));
    return (int64_t)(rng_next(&rng) >> 1);
}

int32_t per_shard(const struct plan *plan)
{
    return corpus_count(plan_corpus(plan), FORMAT_TRANSCRIPTS);
}

/* "" for no archives. */
static const char *archive_form(const json_t *recipe)
{
    const char *form = json_get_text(recipe, "export.kaldi");
    return strcmp(form, "no") == 0 ? "" : form;
}

void spec_check(const struct plan *plan, json_t *spec)
{
    job_spec_set(spec, recipe, plan->recipe);
}

void spec_optional(const struct plan *plan, json_t *spec)
{
    job_spec_set(spec, optional, plan->training.facts.optional);
}

void spec_graphs(const struct plan *plan, json_t *spec)
{
    bool has_fillers = json_object_get(plan->recipe, "fillers.words");
    job_spec_set(spec, graphs, .trains = !json_object_get(plan->recipe, "model"),
                 .skip = hyper_skip_probability(plan),
                 .filler = has_fillers ? json_get_real(plan->recipe, "fillers.probability") : 0);
}

void spec_estimate(const struct plan *plan, json_t *spec)
{
    spec_optional(plan, spec);
    job_spec_set(spec, estimate, json_get_bool(plan->recipe, "pronunciations.estimate"));
}

void spec_front_end(const struct plan *plan, json_t *spec)
{
    job_spec_set(spec, front_end, plan->training.facts.features);
}

void spec_features(const struct plan *plan, json_t *spec)
{
    spec_front_end(plan, spec);
    job_spec_set(spec, features, .commands = json_get_bool(plan->recipe, "input.commands"),
                 .gmm_only = json_object_get(plan->recipe, "model") &&
                             !*archive_form(plan->recipe) &&
                             strcmp(plan->training.facts.scorer, "gmm") == 0);
}

static struct gmm_pass_settings pass_of(const struct plan *plan)
{
    const char *stage = PHASES[plan->phase].stage;
    return strcmp(stage, "mono") == 0  ? hyper_mono_pass(plan)
           : strcmp(stage, "tri") == 0 ? hyper_tri_pass(plan)
                                       : hyper_sat_pass(plan);
}

void spec_accumulate(const struct plan *plan, json_t *spec)
{
    struct gmm_pass_settings pass = pass_of(plan);
    plan_add_input(plan, spec, pass.keeps_alignment ? FORMAT_ALIGNMENTS : FORMAT_GRAPHS,
                   index_of(spec));
    job_spec_set(spec, accumulate, .acoustic_scale = pass.acoustic_scale, .plain = pass.plain,
                 .mllt = pass.estimates_mllt);
}

void spec_update(const struct plan *plan, json_t *spec)
{
    struct gmm_pass_settings pass = pass_of(plan);
    job_spec_set(spec, update, .gaussians = pass.gaussians, .mllt = pass.estimates_mllt,
                 .adapted = pass.adapted, .seed = seed_of(plan, spec));
}

void spec_screen(const struct plan *plan, json_t *spec)
{
    job_spec_set(spec, screen, plan->training.facts.training_frames);
}

void spec_tri_start(const struct plan *plan, json_t *spec)
{
    job_spec_set(spec, tri_start, .states = hyper_tri_states(plan),
                 .word_position = json_get_bool(plan->recipe, "phones.word_position"));
}

void spec_labels(const struct plan *plan, json_t *spec)
{
    (void)plan;
    job_spec_set(spec, scorer, "gmm");
    job_spec_set(spec, align, .trains = true);
}

static void set_layers(const struct plan *plan, json_t *spec)
{
    json_t *layers = hyper_layers(plan);
    job_spec_set(spec, layers, layers);
    json_decref(layers);
}

/* The last job cuts the held-out set. */
int32_t egs_jobs(const struct plan *plan)
{
    struct egs_layout layout = hyper_egs(plan);
    return layout.groups * layout.parts + 1;
}

void spec_egs(const struct plan *plan, json_t *spec)
{
    static const enum format parts[] = {FORMAT_LABELLED, FORMAT_TRANSCRIPTS, FORMAT_FEATURES,
                                        FORMAT_ADAPTATION, FORMAT_ALIGNMENTS};
    struct egs_layout layout = hyper_egs(plan);
    int32_t group = index_of(spec) % layout.groups;
    for (int32_t shard = group; shard < hyper_egs_sources(plan); shard += layout.groups) {
        for (size_t i = 0; i < COUNT_OF(parts); i++)
            plan_add_input(plan, spec, parts[i], shard);
    }
    const struct facts *facts = &plan->training.facts;
    bool from_egs = facts->egs_frames > 0;
    int32_t frames = json_get_int(plan->recipe, "egs.chunk_frames");
    /* The seed is the same at every realignment, so that the same chunks stay held out. */
    job_spec_set(spec, egs, .part = index_of(spec) / layout.groups, .parts = layout.parts,
                 .held_out_share = group == 0 ? layout.held_out_share : 0,
                 .chunk_frames = from_egs ? MIN(facts->egs_frames, frames) : frames,
                 .left_max = from_egs ? facts->egs_left : INT32_MAX,
                 .right_max = from_egs ? facts->egs_right : INT32_MAX,
                 .seed = json_get_i64(plan->recipe, "seed"));
    set_layers(plan, spec);
}

void spec_nnet_start(const struct plan *plan, json_t *spec)
{
    job_spec_set(spec, nnet_start, .adam = hyper_uses_adam(plan),
                 .weight_range = hyper_weight_range(plan), .seed = seed_of(plan, spec));
    set_layers(plan, spec);
}

int32_t per_replica(const struct plan *plan)
{
    return json_get_int(plan->recipe, "nnet.replicas");
}

void spec_train(const struct plan *plan, json_t *spec)
{
    const json_t *recipe = plan->recipe;
    int64_t shards = MAX(corpus_count(&plan->training, FORMAT_EGS), 1);
    int64_t first = hyper_first_shard(plan, index_of(spec));
    for (int64_t i = 0; i < json_get_int(recipe, "nnet.shards_per_iteration"); i++)
        plan_add_input(plan, spec, FORMAT_EGS, (int32_t)((first + i) % shards));
    double before = hyper_progress_before(plan);
    double after = hyper_progress_after(plan);
    int32_t ranks = per_replica(plan);
    job_spec_set(spec, minibatch, hyper_minibatch_chunks(plan));
    /* A rate that had to be lowered stays so. The fact is summed over the replicas. */
    job_spec_set(
        spec, train, .first_rate = hyper_learning_rate(plan, before),
        .last_rate = hyper_learning_rate(plan, after),
        .divergences = ceil(plan->training.facts.divergences / MAX(plan->trained.replicas, 1)),
        .first_dropout = hyper_dropout(plan, before), .last_dropout = hyper_dropout(plan, after),
        .momentum = hyper_momentum(plan), .l2 = json_get_real(recipe, "nnet.l2"),
        .max_gradient_norm = json_get_real(recipe, "nnet.max_gradient_norm"),
        .max_layer_change = json_get_real(recipe, "nnet.max_layer_change"),
        .max_param_change = json_get_real(recipe, "nnet.max_param_change"),
        .backstitch = json_get_real(recipe, "nnet.backstitch"),
        .backstitch_interval = json_get_int(recipe, "nnet.backstitch_interval"),
        .shuffle_buffer = json_get_int(recipe, "nnet.shuffle_buffer"), .seed = seed_of(plan, spec),
        .sync_minibatches = ranks > 1 ? json_get_int(recipe, "nnet.sync_minibatches") : 0,
        .rank = index_of(spec), .ranks = ranks);
}

/* Batch norm's moments are measured on these egs. A network that will score frames gets more. */
static void add_moment_egs(const struct plan *plan, json_t *spec, bool will_score)
{
    int32_t shards = MAX(corpus_count(&plan->training, FORMAT_EGS), 1);
    double frames = will_score ? SCORING_MOMENT_FRAMES : MOMENT_FRAMES;
    for (int32_t i = 0; i < shards && i * hyper_egs_frames(plan) < frames; i++)
        plan_add_input(plan, spec, FORMAT_EGS, (plan->iteration + i) % shards);
    job_spec_set(spec, minibatch, hyper_minibatch_chunks(plan));
}

void spec_average(const struct plan *plan, json_t *spec)
{
    int32_t left = hyper_nnet_iterations(plan) - plan->iteration;
    int32_t combined = hyper_combined(plan);
    struct average_params params = {.block_momentum = hyper_block_momentum(plan),
                                    .levelling = hyper_levelling(plan),
                                    .snapshots = combined > 1 && left < combined ? combined : 0,
                                    .will_score = left == 0 || hyper_realigns_after(plan),
                                    .checks_learning = left == 0 && hyper_affords_triphones(plan)};
    job_spec_write(spec, average_params, &params);
    add_moment_egs(plan, spec, params.will_score);
    if (params.block_momentum > 0 || params.levelling > 1)
        plan_add_input(plan, spec, FORMAT_CHECKPOINT, 0);
}

void spec_combine(const struct plan *plan, json_t *spec)
{
    add_moment_egs(plan, spec, true);
}

void spec_attach(const struct plan *plan, json_t *spec)
{
    job_spec_set(spec, scorer, plan->iteration > 0 ? "combined" : hyper_final_scorer(plan));
}

static void set_align(const struct plan *plan, json_t *spec, bool adapts)
{
    bool trains = plan->iteration > 0;
    job_spec_set(spec, scorer, plan->training.facts.scorer);
    job_spec_set(spec, align, .trains = trains, .adapts = adapts,
                 .rejects = !trains && json_get_bool(plan->recipe, "transcripts.verify"));
}

void spec_align(const struct plan *plan, json_t *spec)
{
    set_align(plan, spec, false);
}

void spec_adapting_align(const struct plan *plan, json_t *spec)
{
    set_align(plan, spec, true);
}

/* The group of outputs (base/files/manifest.h) that the present phase belongs to. */
static char output_group_of(const struct plan *plan)
{
    if (PHASES[plan->phase].on_test_set)
        return GROUP_DECODE;
    return json_object_get(plan->recipe, "corpus") ? GROUP_ALIGNMENT : GROUP_NETWORK;
}

/* The stamp follows from the reservation's, and changes with each revision, since jobs that are
 * done again may write fewer files. */
static void set_output(const struct plan *plan, json_t *spec, const char *reserved_stamp,
                       const char *other_groups, const char *spared)
{
    json_t *basis = json_pack("[s,i]", reserved_stamp, plan->revision);
    char stamp[STAMP_CHARS + 1];
    snprintf(stamp, sizeof stamp, "%c%.*s", output_group_of(plan), STAMP_CHARS - 1,
             json_digest(basis).hex);
    json_decref(basis);
    job_spec_set(spec, output, .out = plan->out, .stamp = stamp, .other_groups = other_groups,
                 .spared = spared);
}

/* What a run will write and read depends on all its revisions. */
void spec_reserve(const struct plan *plan, json_t *spec)
{
    json_t *recipe = json_copy((json_t *)plan->submitted);
    json_t *paths = json_array();
    revisions_apply(plan->revisions, (struct run_place){INT32_MAX, 0}, recipe);
    recipe_add_paths(recipe, paths);
    const char *tables = json_object_get(recipe, "kaldi.egs") ? "kaldi.egs" : "kaldi.features";
    const char *form = output_group_of(plan) == GROUP_ALIGNMENT ? archive_form(recipe) : "";
    job_spec_set(spec, reserve, .paths = paths, .corpus = json_get_text(recipe, "corpus"),
                 .test_corpus = json_get_text(recipe, "test.corpus"),
                 .tables = json_get_text(recipe, tables),
                 .lexicon = json_get_text(recipe, "lexicon"),
                 .model = json_get_text(recipe, "model"),
                 .recipe_file = json_get_text(plan->permit, "recipe_file"),
                 .run = json_get_i64(plan->permit, "run"),
                 .overwrite = json_get_i64(plan->permit, "overwrite"),
                 .rival = json_get_real(plan->permit, "rival"),
                 .inherited_until = json_get_real(plan->permit, "inherited_until"));
    job_spec_set(spec, archives, form);
    set_output(plan, spec, "", "", "");
    for (int32_t shard = 0; *form && shard < per_shard(plan); shard++)
        plan_add_input(plan, spec, FORMAT_TRANSCRIPTS, shard);
    json_decref(paths);
    json_decref(recipe);
}

void spec_output(const struct plan *plan, json_t *spec)
{
    const struct facts *facts = &plan->training.facts;
    if (output_group_of(plan) == GROUP_ALIGNMENT)
        set_output(plan, spec, facts->stamp, (char[]){GROUP_NETWORK, '\0'}, facts->spared);
    else
        set_output(plan, spec, facts->stamp, output_groups_outdated_by(GROUP_ALIGNMENT), "");
}

void spec_textgrids(const struct plan *plan, json_t *spec)
{
    spec_output(plan, spec);
    spec_optional(plan, spec);
    job_spec_set(spec, archives, archive_form(plan->recipe));
    job_spec_set(spec, textgrids, .shard = index_of(spec),
                 .kaldi_joint = plan->training.facts.kaldi_joint);
    if (*archive_form(plan->recipe)) {
        plan_add_input(plan, spec, FORMAT_FEATURES, index_of(spec));
        plan_add_input(plan, spec, FORMAT_SPEAKERS, 0);
    }
}

void spec_lexicon(const struct plan *plan, json_t *spec)
{
    static const char *const keys[] = {"lexicon", "input.encoding", "input.lexicon_numbers"};
    json_t *source = json_object();
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        json_object_set(source, keys[i], json_object_get(plan->recipe, keys[i]));
    spec_output(plan, spec);
    spec_optional(plan, spec);
    job_spec_set(spec, recipe, source);
    json_decref(source);
}

void spec_export(const struct plan *plan, json_t *spec)
{
    const struct facts *facts = &plan->training.facts;
    spec_output(plan, spec);
    spec_optional(plan, spec);
    job_spec_set(spec, archives, archive_form(plan->recipe));
    job_spec_set(spec, export, .writes_model = facts->aligned > 0 && !*facts->spared,
                 .decodes = json_object_get(plan->recipe, "test.corpus") != NULL);
}

void spec_hclg(const struct plan *plan, json_t *spec)
{
    spec_optional(plan, spec);
    job_spec_set(spec, hclg, .seconds_max = json_get_real(plan->recipe, "graph.seconds"),
                 .megabytes_max = json_get_real(plan->recipe, "graph.megabytes"));
    if (json_get_bool(plan->recipe, "pronunciations.estimate"))
        plan_add_input(plan, spec, FORMAT_VOCABULARY, 0);
}

void spec_decode(const struct plan *plan, json_t *spec)
{
    job_spec_set(spec, scorer, plan->training.facts.scorer);
    job_spec_set(spec, decode, .lm_weight = json_get_real(plan->recipe, "test.lm_weight"),
                 .word_penalty = json_get_real(plan->recipe, "test.word_penalty"),
                 .beam = json_get_real(plan->recipe, "test.beam"));
}

void spec_first_decode(const struct plan *plan, json_t *spec)
{
    spec_decode(plan, spec);
    job_spec_set(spec, scorer, "gmm");
}

void spec_score(const struct plan *plan, json_t *spec)
{
    const char others[] = {GROUP_ALIGNMENT, GROUP_NETWORK, '\0'};
    spec_optional(plan, spec);
    job_spec_set(spec, score, json_get_bool(plan->recipe, "test.show_optional"));
    set_output(plan, spec, plan->test.facts.stamp,
               json_object_get(plan->recipe, "corpus") ? "" : others, "");
}

void spec_empty(const struct plan *plan, json_t *spec)
{
    job_spec_set(spec, empty, seed_of(plan, spec));
}

int32_t shell_jobs(const struct plan *plan)
{
    return json_get_int(plan->recipe, "shell.tasks");
}

void spec_shell(const struct plan *plan, json_t *spec)
{
    int32_t task = (int32_t)shell_task_number(plan->recipe, index_of(spec));
    struct shell_params params = shell_params_of(plan->recipe, task);
    job_spec_write(spec, shell_params, &params);
    json_set_int(spec, "shard", task);
}
