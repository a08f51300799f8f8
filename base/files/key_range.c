#include "base/files/key_range.h"

#include "base/digest.h"
#include "base/random.h"

#include <string.h>

enum { KEPT_MAX = 1 << 15, RANGES_MAX = 256 };

bool key_range_holds(struct key_range range, const char *key)
{
    return (!range.from || strcmp(range.from, key) <= 0) &&
           (!range.to || !*range.to || strcmp(key, range.to) < 0);
}

bool key_range_is_whole(struct key_range range)
{
    return (!range.from || !*range.from) && (!range.to || !*range.to);
}

static bool is_sampled(const char *key, int level)
{
    struct rng rng = rng_stream(digest_hash_text(key), 0);
    return (rng_next(&rng) & ((UINT64_C(1) << level) - 1)) == 0;
}

void key_sample_add(struct key_sample *sample, const char *key)
{
    sample->count++;
    if (is_sampled(key, sample->level))
        vector_push_pointer(&sample->kept, mem_strdup(key));
    while (sample->kept.count > KEPT_MAX) {
        size_t count = 0;
        sample->level++;
        for (char **kept = sample->kept.items; kept < sample->kept.items + sample->kept.count;
             kept++) {
            if (is_sampled(*kept, sample->level))
                sample->kept.items[count++] = *kept;
            else
                free(*kept);
        }
        sample->kept.count = count;
    }
}

void key_sample_free(struct key_sample *sample)
{
    for (size_t i = 0; i < sample->kept.count; i++)
        free(sample->kept.items[i]);
    free((void *)sample->kept.items);
    *sample = (struct key_sample){0};
}

void key_sample_cut(struct key_sample *sample, size_t keys_max, struct arena *arena,
                    key_range_list *ranges)
{
    size_t count = sample->kept.count;
    char **keys = sample->kept.items;
    size_t step = MAX(keys_max >> sample->level, count / RANGES_MAX + 1);
    if (count > 0)
        qsort((void *)keys, count, sizeof *keys, compare_strings);
    const char *from = "";
    for (size_t at = step; at < count; at += step) {
        /* The group's start will do if the group starts within this step. */
        const char *cut = arena_strndup(arena, keys[at], strcspn(keys[at], KEY_GROUP_END));
        cut = strcmp(cut, keys[at - step]) > 0 ? cut : arena_strdup(arena, keys[at]);
        if (strcmp(cut, from) > 0) {
            vector_push(ranges, (struct key_range){from, cut});
            from = cut;
        }
    }
    vector_push(ranges, (struct key_range){from, ""});
}
