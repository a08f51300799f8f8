#include "coordinator/plan/nnet_specs.h"

#include "coordinator/plan/augmentation.h"
#include "coordinator/plan/hyperparameters.h"
#include "coordinator/plan/lfmmi_specs.h"

#include <math.h>

/* With fewer shards than this for each replica, dealing them by number would be too uneven. */
enum { OWNED_SHARDS_MIN = 4 };

int32_t per_egs_group(const struct plan *plan)
{
    return schedule_egs(plan).groups * augment_copies(plan);
}

int32_t per_replica(const struct plan *plan)
{
    return schedule_iteration(plan).replicas;
}

static void set_layers(const struct plan *plan, json_t *spec)
{
    json_t *layers = schedule_layers(plan);
    job_spec_set(spec, layers, layers);
    json_decref(layers);
}

void spec_egs(const struct plan *plan, json_t *spec)
{
    static const enum format parts[] = {FORMAT_LABELLED, FORMAT_TRANSCRIPTS, FORMAT_FEATURES,
                                        FORMAT_SPEAKERS, FORMAT_ADAPTATION,  FORMAT_ALIGNMENTS};
    struct egs_layout layout = schedule_egs(plan);
    int32_t group = json_get_int(spec, "shard") % layout.groups;
    int32_t copy = json_get_int(spec, "shard") / layout.groups;
    for (int32_t shard = group; shard < schedule_egs_sources(plan); shard += layout.groups) {
        for (size_t i = 0; i < COUNT_OF(parts); i++)
            plan_add_input(plan, spec, parts[i], shard);
        if (augment_is_on(plan))
            plan_add_input(plan, spec, FORMAT_RECORDINGS, shard);
    }
    const struct facts *facts = &plan->training.facts;
    bool from_egs = facts->egs_frames > 0;
    /* The seed is the same at every realignment, so that the same chunks stay held out. */
    job_spec_set(spec, egs, .parts = layout.parts, .holds_out = group == 0 && copy == 0,
                 .held_out_share = group == 0 ? layout.held_out_share : 0,
                 .chunk_frames = layout.chunk_frames,
                 .tolerance_frames = json_get_int(plan->recipe, "lfmmi.tolerance_frames"),
                 .left_max = from_egs ? facts->egs_left : INT32_MAX,
                 .right_max = from_egs ? facts->egs_right : INT32_MAX,
                 .seed = json_get_i64(plan->recipe, "seed"));
    spec_set_augment(plan, spec, copy);
    set_layers(plan, spec);
}

void spec_nnet_start(const struct plan *plan, json_t *spec)
{
    job_spec_set(spec, nnet_start, .weight_range = schedule_weight_range(plan),
                 .seed = spec_seed(plan, spec));
    set_layers(plan, spec);
}

/* The cycle takes one shard from each group in turn, so that neighbours have other speakers. Each
 * epoch goes through the next copy of the corpus. */
static void add_egs(const struct plan *plan, json_t *spec, int64_t position)
{
    struct egs_layout egs = schedule_egs(plan);
    int64_t copy = position / egs.groups / egs.parts % augment_copies(plan);
    int64_t job = copy * egs.groups + position % egs.groups;
    plan_add_input(plan, spec, FORMAT_EGS,
                   (int32_t)(job * egs.parts + position / egs.groups % egs.parts));
}

/* All of an iteration's jobs get the same, so that one trainer serves them. */
static void set_trainer(const struct plan *plan, json_t *spec)
{
    const json_t *recipe = plan->recipe;
    int32_t sync = schedule_iteration(plan).replicas > 1 ? schedule_sync_minibatches(plan) : 0;
    struct masking masks = augment_masks(plan, schedule_egs(plan).chunk_frames);
    job_spec_set(spec, trainer, .chunks = schedule_minibatch_chunks(plan),
                 .frames = schedule_egs(plan).chunk_frames, .adam = schedule_uses_adam(plan),
                 .momentum = schedule_momentum(plan), .l2 = schedule_l2(plan),
                 .max_gradient_norm = json_get_real(recipe, "nnet.max_gradient_norm"),
                 .max_layer_change = json_get_real(recipe, "nnet.max_layer_change"),
                 .max_param_change = json_get_real(recipe, "nnet.max_param_change"),
                 .backstitch = json_get_real(recipe, "nnet.backstitch"),
                 .backstitch_interval = json_get_int(recipe, "nnet.backstitch_interval"),
                 .shuffle_buffer = json_get_int(recipe, "nnet.shuffle_buffer"),
                 .levelling = schedule_levelling(plan),
                 .levelling_minibatches = schedule_levelling_minibatches(plan),
                 .time_masks = masks.time_masks, .time_mask_frames = masks.frames_max,
                 .frequency_masks = masks.frequency_masks, .frequency_mask_bins = masks.bins_max,
                 .fbank_bins = masks.bins, .warp_bins = masks.warp_bins, .filter = masks.filter,
                 .leak = json_get_real(recipe, "lfmmi.leak"),
                 .cross_entropy = json_get_real(recipe, "lfmmi.cross_entropy"),
                 .has_peers = schedule_replicas(plan) > 1, .sync_minibatches = sync,
                 .gang_momentum = sync > 0 ? schedule_block_momentum(plan) : 0);
    plan_add_input(plan, spec, FORMAT_DENOMINATOR, 0);
}

/* For the one job that ends an iteration. */
static void set_ending(const struct plan *plan, json_t *spec, const struct nnet_iteration *it)
{
    /* With very little speech a GMM beside the network can do the work, but LF-MMI keeps none. */
    bool must_learn = hyper_affords_triphones(plan) || plan_is_lfmmi(plan);
    job_spec_set(spec, ending, .ends = true, .snapshots = it->snapshots, .is_last = it->left == 0,
                 .checks_learning = it->left == 0 && must_learn,
                 .moment_frames = it->will_score  ? SCORING_MOMENT_FRAMES
                                  : it->validates ? MOMENT_FRAMES
                                                  : 0,
                 .trained_frames = it->after.frames);
    plan_add_input(plan, spec, FORMAT_HELD_OUT, 0);
    for (int32_t i = 0; i < corpus_count(&plan->training, FORMAT_SNAPSHOTS); i++)
        plan_add_input(plan, spec, FORMAT_SNAPSHOTS, i);
}

/* Where it can, a replica gets the same shards in every epoch, which its GPU then still has. */
static void add_replica_egs(const struct plan *plan, json_t *spec, const struct nnet_iteration *it,
                            int32_t replica)
{
    int64_t cycle = corpus_count(&plan->training, FORMAT_EGS);
    bool owns = MIN(it->shards, cycle) >= (int64_t)OWNED_SHARDS_MIN * it->replicas;
    for (int64_t at = it->first_shard; at < it->first_shard + it->shards; at++) {
        if ((owns ? at % cycle : at - it->first_shard) % it->replicas == replica)
            add_egs(plan, spec, at);
    }
}

void spec_train(const struct plan *plan, json_t *spec)
{
    struct nnet_iteration it = schedule_iteration(plan);
    int32_t replica = json_get_int(spec, "shard");
    add_replica_egs(plan, spec, &it, replica);
    /* A new replica starts from another's optimizer state. */
    plan_add_input(plan, spec, FORMAT_OPTIMIZER,
                   replica % MAX(corpus_count(&plan->training, FORMAT_OPTIMIZER), 1));
    set_trainer(plan, spec);
    /* A rate that had to be lowered stays so. The fact is summed over the replicas. */
    job_spec_set(
        spec, train, .first_rate = schedule_learning_rate(plan, it.progress_before),
        .last_rate = schedule_learning_rate(plan, it.progress_after),
        .divergences = ceil(plan->training.facts.divergences / MAX(plan->trained.replicas, 1)),
        .first_dropout = schedule_dropout(plan, it.progress_before),
        .last_dropout = schedule_dropout(plan, it.progress_after), .seed = spec_seed(plan, spec),
        .rank = replica, .ranks = it.replicas, .uses_store = it.uses_store,
        .levels_end = it.left > 0, .nccl_is_optional = schedule_nccl_is_optional(plan));
    if (replica == 0 && !it.uses_store)
        set_ending(plan, spec, &it);
    else
        job_spec_set(spec, ending, .ends = false);
}

/* Batch norm's moments are measured on these egs. */
static void add_moment_egs(const struct plan *plan, json_t *spec, int64_t first, bool will_score)
{
    int32_t count = MIN(corpus_count(&plan->training, FORMAT_EGS), MOMENT_SHARDS);
    for (int32_t i = 0; i < (will_score ? count : 1); i++)
        add_egs(plan, spec, first + i);
}

/* The last mean is left as it is, since no training follows to mend an overshoot. */
void spec_average(const struct plan *plan, json_t *spec)
{
    struct nnet_iteration it = schedule_iteration(plan);
    job_spec_set(spec, average, it.left > 0 ? schedule_block_momentum(plan) : 0);
    set_trainer(plan, spec);
    set_ending(plan, spec, &it);
    add_moment_egs(plan, spec, it.first_shard, it.will_score);
}

void spec_combine(const struct plan *plan, json_t *spec)
{
    set_trainer(plan, spec);
    add_moment_egs(plan, spec, 0, true);
}
