#include "worker/prepare/fingerprint.h"

#include "base/files/file.h"
#include "base/files/inputs.h"
#include "base/progress.h"
#include "base/symbols.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { SAMPLES_MAX = 32, SAMPLE_BYTES = 16384, SOME_IDS = 4096 };

static const char *path_of(const struct utterance_source *source)
{
    return *source->features.path ? source->features.path : source->audio.path;
}

static size_t read_part(const char *path, int64_t offset, char *data)
{
    if (input_is_remote(path))
        return input_read_part(path, offset, data, SAMPLE_BYTES);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    int64_t got = fd < 0 ? 0 : file_read_at(fd, offset, data, SAMPLE_BYTES);
    if (fd >= 0)
        close(fd);
    return (size_t)MAX(got, 0);
}

/* Recordings of one length may all start with the same header and silence, so the part is from the
 * middle. Segments of one recording differ by their start. */
static struct digest sample_of(const struct utterance_source *source)
{
    if (source->audio.is_command)
        return digest_of(source->audio.path, strlen(source->audio.path));
    int64_t offset = MAX(source->audio.offset, source->features.offset);
    char part[sizeof(double) + SAMPLE_BYTES];
    memcpy(part, &(double){source->tier > 0 ? 0 : source->audio.start}, sizeof(double));
    size_t got =
        read_part(path_of(source), offset ? offset : source->bytes / 2, part + sizeof(double));
    progress_tick();
    return digest_of(part, sizeof(double) + got);
}

json_t *fingerprint_make(const char *path, const struct utterance_source *sources, size_t count,
                         int32_t parts)
{
    json_t *print = json_object();
    json_set_text(print, "path", path);
    json_set_int(print, "count", (int64_t)count);
    size_t id_stride = parts > 1 ? count * (size_t)parts / SOME_IDS + 1 : 1;
    size_t usable = 0;
    for (size_t i = 0; i < count; i++) {
        if (i % id_stride == 0)
            json_array_append_new(json_array_at(print, "ids"), json_string(sources[i].file));
        usable += *path_of(&sources[i]) != '\0';
    }
    size_t stride = (usable + SAMPLES_MAX - 1) / SAMPLES_MAX;
    for (size_t i = 0, seen = 0; i < count && stride > 0; i++) {
        if (*path_of(&sources[i]) && seen++ % stride == 0)
            json_array_append_new(json_array_at(print, "samples"),
                                  json_pack("{s:I,s:s}", "bytes", (json_int_t)sources[i].bytes,
                                            "digest", sample_of(&sources[i]).hex));
    }
    return print;
}

json_t *fingerprint_join(const json_t *parts)
{
    json_t *print = json_object();
    json_auto_t *samples = json_array();
    json_each_item (part, parts) {
        json_set_text(print, "path", json_get_text(part, "path"));
        json_set_int(print, "count", json_get_i64(print, "count") + json_get_i64(part, "count"));
        json_array_extend(json_array_at(print, "ids"), json_object_get(part, "ids"));
        json_array_extend(samples, json_object_get(part, "samples"));
    }
    size_t stride = (json_array_size(samples) + SAMPLES_MAX - 1) / SAMPLES_MAX;
    for (size_t i = 0; i < json_array_size(samples); i += stride)
        json_array_append(json_array_at(print, "samples"), json_array_get(samples, i));
    return print;
}

static void add_ids(const json_t *print, struct symbols *ids)
{
    json_each_item (id, json_object_get(print, "ids")) {
        if (json_is_string(id))
            symbols_add(ids, json_string_value(id));
    }
}

static size_t samples_in(const json_t *print)
{
    return MIN(json_array_size(json_object_get(print, "samples")), (size_t)SAMPLES_MAX);
}

/* Only the files of a sample's size are read. */
static uint32_t find_samples(const json_t *earlier, const struct utterance_source *sources,
                             size_t count)
{
    const json_t *samples = json_object_get(earlier, "samples");
    size_t wanted = samples_in(earlier);
    bool is_found[SAMPLES_MAX] = {0};
    size_t found = 0;
    for (size_t i = 0; i < count && 2 * found < wanted; i++) {
        struct digest digest = {0};
        for (size_t s = 0; s < wanted && *path_of(&sources[i]); s++) {
            const json_t *sample = json_array_get(samples, s);
            if (is_found[s] || json_get_i64(sample, "bytes") != sources[i].bytes)
                continue;
            digest = *digest.hex ? digest : sample_of(&sources[i]);
            is_found[s] = strcmp(digest.hex, json_get_text(sample, "digest")) == 0;
            found += is_found[s];
        }
    }
    uint32_t bits = 0;
    for (size_t s = 0; s < wanted; s++)
        bits |= (uint32_t)is_found[s] << s;
    return bits;
}

static bool shares_ids(const json_t *earlier, const json_t *later, const struct likeness *likeness)
{
    const char *path = json_get_text(earlier, "path");
    if (*path && strcmp(path, json_get_text(later, "path")) != 0)
        return false;
    SCOPED(symbols_free) struct symbols known = {0};
    add_ids(earlier, &known);
    int64_t count = known.count;
    int64_t shared = likeness->shared_ids;
    if (known.count > 0 && json_get_i64(earlier, "count") >
                               (int64_t)json_array_size(json_object_get(earlier, "ids"))) {
        count = json_get_i64(earlier, "count");
        shared = MAX(shared * count / known.count, likeness->outputs_present);
    }
    return 2 * shared >= MIN(count, json_get_i64(later, "count"));
}

struct likeness fingerprint_compare(const json_t *earlier, const json_t *whole,
                                    const struct utterance_source *sources, size_t count)
{
    SCOPED(symbols_free) struct symbols known = {0};
    struct likeness likeness = {0};
    add_ids(earlier, &known);
    for (size_t i = 0; i < count; i++)
        likeness.shared_ids += symbols_find(&known, sources[i].file) >= 0;
    if (!whole || !shares_ids(earlier, whole, &likeness))
        likeness.found_samples = find_samples(earlier, sources, count);
    return likeness;
}

bool fingerprint_matches(const json_t *earlier, const json_t *later,
                         const struct likeness *likeness)
{
    size_t found = (size_t)__builtin_popcount(likeness->found_samples);
    return shares_ids(earlier, later, likeness) || (found > 0 && 2 * found >= samples_in(earlier));
}
