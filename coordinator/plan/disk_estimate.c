#include "coordinator/plan/disk_estimate.h"

#include "coordinator/plan/augmentation.h"
#include "coordinator/plan/hyperparameters.h"
#include "coordinator/plan/memory_estimate.h"
#include "coordinator/plan/nnet_schedule.h"
#include "coordinator/plan/subset.h"

#include <math.h>
#include <string.h>

/* Bytes for each second of speech, at about ten phones a second. */
#define GRAPH_BYTES 500.0
#define TRAINING_GRAPH_BYTES 1300.0
#define ALIGNMENT_BYTES 850.0 /* with the fMLLR transforms */
#define TABLE_BYTES 1750.0
#define TEXTGRID_BYTES 1400.0
#define EXPORT_BYTES 2000.0 /* the mean of export.formats */
/* Each TextGrid leaves part of a block empty. */
#define UTTERANCE_BYTES 2500.0
/* Of all the GMMs that are kept, for an hour of speech. */
#define HOUR_GMM_BYTES 5e6

static double frames_of(const struct plan *plan, double seconds)
{
    return 1000 * seconds / MAX(json_get_real(plan->training.facts.features, "frame_shift_ms"), 1);
}

static double feature_bytes(const struct plan *plan, double seconds, bool has_filterbank)
{
    const json_t *features = plan->training.facts.features;
    double values = json_get_real(features, "cepstra") +
                    (has_filterbank ? json_get_real(features, "fbank_bins") : 0);
    return frames_of(plan, seconds) * (values + 1) * sizeof(float);
}

static double archive_share(const struct plan *plan)
{
    const char *form = json_get_text(plan->recipe, "export.kaldi");
    return strcmp(form, "no") == 0           ? 0
           : strcmp(form, "compressed") == 0 ? 0.3
           : strcmp(form, "text") == 0       ? 2.5
                                             : 1;
}

static void add_training(const struct plan *checked, bool has_gpu, struct disk_estimate *e)
{
    struct plan plan = *checked;
    double seconds = plan.training.facts.seconds;
    double share = subset_is_used(&plan) ? subset_layout(&plan).share : 1;
    e->gmm = share * seconds * ALIGNMENT_BYTES + HOUR_GMM_BYTES * pow(share * seconds / 3600, 0.6);
    if (subset_is_used(&plan))
        e->gmm += share * (feature_bytes(&plan, seconds, false) + seconds * TRAINING_GRAPH_BYTES);
    if (strcmp(hyper_final_scorer(&plan), "gmm") == 0)
        return;
    /* Nearly all frames will be trained on. */
    plan.training.facts.training_frames = frames_of(&plan, seconds);
    json_t *gpus = json_pack("{s:i}", "count", has_gpu);
    plan.gpus = plan.gpus ? plan.gpus : gpus;
    double cutting = plan.training.facts.training_frames * schedule_egs_bytes_per_frame(&plan) *
                         augment_copies(&plan) +
                     seconds * ALIGNMENT_BYTES;
    double network = network_size_of(&plan).weights * sizeof(float);
    int32_t iterations = schedule_iterations(&plan);
    int32_t kept = iterations / plan_networks_apart(iterations) + 2;
    e->egs = cutting;
    e->nnet = (double)(schedule_periods(&plan) - 1) * cutting +
              network * kept * (1 + schedule_replicas(&plan));
    e->outputs += network;
    json_decref(gpus);
}

struct disk_estimate disk_estimate_of(const struct plan *plan, bool has_gpu)
{
    const struct facts *facts = &plan->training.facts;
    bool trains = !json_object_get(plan->recipe, "model");
    double seconds = facts->seconds + plan_test_sum(plan, "seconds");
    bool has_filterbank = trains || archive_share(plan) > 0 || strcmp(facts->scorer, "gmm") != 0;
    struct disk_estimate e = {
        .features = feature_bytes(plan, seconds, has_filterbank) +
                    seconds * (trains ? TRAINING_GRAPH_BYTES : GRAPH_BYTES),
        .alignments = seconds * ALIGNMENT_BYTES + facts->seconds * TABLE_BYTES,
        .outputs = facts->seconds * (TABLE_BYTES + TEXTGRID_BYTES) +
                   facts->utterances * UTTERANCE_BYTES +
                   archive_share(plan) * feature_bytes(plan, facts->seconds, true)};
    e.outputs += (double)json_array_size(json_object_get(plan->recipe, "export.formats")) *
                 (seconds * EXPORT_BYTES +
                  (facts->utterances + plan_test_sum(plan, "utterances")) * UTTERANCE_BYTES);
    if (trains && facts->seconds > 0)
        add_training(plan, has_gpu, &e);
    return e;
}
