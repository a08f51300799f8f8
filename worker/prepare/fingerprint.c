#include "worker/prepare/fingerprint.h"

#include "base/files/file.h"
#include "base/files/inputs.h"
#include "base/progress.h"
#include "base/symbols.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { SAMPLES_MAX = 32, SAMPLE_BYTES = 16384 };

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

json_t *fingerprint_make(const char *path, const struct utterance_source *sources, size_t count)
{
    json_t *print = json_object();
    json_set_text(print, "path", path);
    size_t usable = 0;
    for (size_t i = 0; i < count; i++) {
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

static bool shares_ids(const json_t *earlier, const json_t *later)
{
    struct symbols known = {0};
    for (size_t i = 0; i < json_array_size(earlier); i++) {
        if (json_is_string(json_array_get(earlier, i)))
            symbols_add(&known, json_string_value(json_array_get(earlier, i)));
    }
    size_t shared = 0;
    for (size_t i = 0; i < json_array_size(later); i++)
        shared += symbols_find(&known, json_string_value(json_array_get(later, i))) >= 0;
    size_t smaller = MIN((size_t)known.count, json_array_size(later));
    symbols_free(&known);
    return 2 * shared >= smaller;
}

/* Only the files of a sample's size are read. */
static bool has_samples(const json_t *samples, const struct utterance_source *sources, size_t count)
{
    size_t wanted = MIN(json_array_size(samples), (size_t)SAMPLES_MAX);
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
    return wanted > 0 && 2 * found >= wanted;
}

bool fingerprint_matches(const json_t *earlier, const json_t *later,
                         const struct utterance_source *sources, size_t count)
{
    const char *path = json_get_text(earlier, "path");
    return ((!*path || strcmp(path, json_get_text(later, "path")) == 0) &&
            shares_ids(json_object_get(earlier, "ids"), json_object_get(later, "ids"))) ||
           has_samples(json_object_get(earlier, "samples"), sources, count);
}
