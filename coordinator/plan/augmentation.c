#include "coordinator/plan/augmentation.h"

#include "coordinator/plan/job_specs.h"
#include "coordinator/plan/lfmmi_specs.h"
#include "coordinator/plan/nnet_schedule.h"
#include "schemas/recipe/recipe.h"

#include <math.h>
#include <string.h>

/* The widest mask, as a share of a chunk's frames or of the filterbank. */
#define TIME_MASK_SHARE 0.1
#define FREQUENCY_MASK_SHARE 0.175
/* LF-MMI's, beside those of schedule_augmentation(). The warp is a share of the
 * filterbank. */
#define LFMMI_VOLUME_DB 12.0
#define LFMMI_WARP_SHARE 0.025
#define LFMMI_FILTER 0.2

enum { USUAL_COPIES = 3 };

static struct augment_params augment_settings(const struct plan *plan)
{
    const json_t *recipe = plan->recipe;
    if (recipe_imports(recipe) || *json_get_text(plan->training.facts.features, "given"))
        return (struct augment_params){.copies = 1};
    bool is_lfmmi = plan_is_lfmmi(plan);
    struct tier_augmentation usual = schedule_augmentation(plan);
    struct augment_params p = {
        .speed = recipe_number(recipe, "augment.speed", usual.speed),
        .volume = recipe_number(recipe, "augment.volume", is_lfmmi ? LFMMI_VOLUME_DB : 0),
        .snr_low = json_get_real(recipe, "augment.snr_low"),
        .snr_high = json_get_real(recipe, "augment.snr_high"),
        .probability = json_get_real(recipe, "augment.probability"),
        .telephone = json_get_real(recipe, "augment.telephone")};
    bool is_on = p.speed > 0 || p.volume > 0 || p.telephone > 0 ||
                 json_object_get(recipe, "augment.noise") ||
                 json_object_get(recipe, "augment.reverberation");
    p.copies =
        is_on ? (int32_t)recipe_number(recipe, "augment.copies", MAX(usual.copies, USUAL_COPIES))
              : 1;
    p.commands = is_on && json_get_bool(recipe, "input.commands");
    return p;
}

int32_t augment_copies(const struct plan *plan)
{
    return augment_settings(plan).copies;
}

bool augment_is_on(const struct plan *plan)
{
    return augment_copies(plan) > 1;
}

void spec_set_augment(const struct plan *plan, json_t *spec, int32_t copy)
{
    struct augment_params params = augment_settings(plan);
    params.copy = copy;
    params.augment_seed = spec_seed(plan, spec);
    job_spec_write(spec, augment_params, &params);
    plan_add_input(plan, spec, FORMAT_CLIPS, 0);
}

struct masking augment_masks(const struct plan *plan, int32_t chunk_frames)
{
    const json_t *recipe = plan->recipe;
    const struct facts *facts = &plan->training.facts;
    int32_t bins =
        recipe_imports(recipe) ? facts->inputs : json_get_int(facts->features, "fbank_bins");
    struct tier_augmentation usual = schedule_augmentation(plan);
    /* Cepstra have no neighbouring bands. */
    double spectral =
        strcmp(json_get_text(facts->features, "given"), "cepstra") == 0 ? 0 : usual.spectral;
    return (struct masking){
        (int32_t)recipe_number(recipe, "augment.time_masks", usual.time_masks),
        (int32_t)recipe_number(recipe, "augment.time_mask_frames",
                               ceil(TIME_MASK_SHARE * chunk_frames)),
        (int32_t)recipe_number(recipe, "augment.frequency_masks",
                               spectral > 0 ? usual.frequency_masks : 0),
        (int32_t)recipe_number(recipe, "augment.frequency_mask_bins",
                               ceil(FREQUENCY_MASK_SHARE * bins)),
        bins,
        recipe_number(recipe, "augment.warp_bins", spectral * LFMMI_WARP_SHARE * bins),
        recipe_number(recipe, "augment.filter", spectral * LFMMI_FILTER)};
}
