#include "acoustic/boundaries/times.h"

#include "acoustic/boundaries/refiner.h"

int shard_find_times(const struct model *model, struct shard *shard,
                     const struct align_options *options, bool refines, struct backend *backend,
                     struct arena *arena, struct error *err)
{
    if (align_shard(model, shard, options, backend, arena, err))
        return -1;
    if (refines)
        return refine_shard(model, shard, backend, arena, err);
    if (model->is_imported && options->use != FOR_TRAINING)
        shard_time_as_kaldi(shard, model->toolkit_lead_ms, arena);
    return 0;
}
