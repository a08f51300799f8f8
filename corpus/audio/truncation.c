#include "corpus/audio/truncation.h"

#include "base/memory.h"

#include <ctype.h>
#include <string.h>

enum { CHUNK_HEADER = 8 };
/* Some programs count the header among the samples, and some pad the file. */
enum { MISCOUNT_BYTES = 64, PADDING_BYTES = 1024 };

static bool has_at(const struct audio_bytes *bytes, int64_t offset, const char *text)
{
    char found[16];
    size_t length = strlen(text);
    return audio_bytes_read(bytes, offset, found, length) == length &&
           memcmp(found, text, length) == 0;
}

static int64_t size_at(const struct audio_bytes *bytes, int64_t offset)
{
    uint32_t size = 0;
    audio_bytes_read(bytes, offset, &size, sizeof size);
    return size;
}

/* Programs that write to a pipe cannot know the size, and give 0 or about 2 or 4 GiB. */
static bool is_placeholder(int64_t size)
{
    const int64_t near = 1 << 17;
    return size == 0 || llabs(size - INT32_MAX) < near || size > UINT32_MAX - near;
}

static bool is_chunk(const struct audio_bytes *bytes, int64_t offset)
{
    unsigned char name[4] = {0};
    audio_bytes_read(bytes, offset, name, sizeof name);
    return isalpha(name[0]) && isalnum(name[1]) && isprint(name[2]) && isprint(name[3]) &&
           (offset + CHUNK_HEADER + size_at(bytes, offset + 4) <= bytes->size ||
            has_at(bytes, offset, "ID3") || has_at(bytes, offset, "TAG"));
}

int64_t truncation_stated_bytes(const struct audio_bytes *bytes)
{
    int64_t size = has_at(bytes, 0, "RIFF") ? size_at(bytes, 4) : 0;
    return is_placeholder(size) ? bytes->size : CHUNK_HEADER + size;
}

/* libsndfile stops reading at the first sample, unless it decodes blocks, as for ADPCM. */
static bool is_at_wav_samples(const struct audio_bytes *bytes)
{
    return has_at(bytes, 0, "RIFF") && has_at(bytes, bytes->position - CHUNK_HEADER, "data");
}

static bool wav_goes_on(const struct audio_bytes *bytes)
{
    int64_t declared = size_at(bytes, bytes->position - 4);
    int64_t end = bytes->position + declared;
    return end + (declared ? PADDING_BYTES : 0) < bytes->size && !is_chunk(bytes, end) &&
           !is_chunk(bytes, end + declared % 2);
}

bool truncation_mend_wav(struct audio_bytes *bytes, const char **note)
{
    int64_t first = bytes->position;
    if (!is_at_wav_samples(bytes) || !wav_goes_on(bytes))
        return false;
    if (!is_placeholder(size_at(bytes, first - 4)))
        *note = "goes on past the length in its header, and is read to its end";
    char *header = mem_alloc((size_t)first, 1);
    uint32_t sizes[] = {(uint32_t)(bytes->size - CHUNK_HEADER), (uint32_t)(bytes->size - first)};
    audio_bytes_read(bytes, 0, header, (size_t)first);
    memcpy(header + 4, &sizes[0], sizeof *sizes);
    memcpy(header + first - 4, &sizes[1], sizeof *sizes);
    audio_bytes_replace_start(bytes, first, header, (size_t)first);
    free(header);
    return true;
}

/* The last whole page must close the stream that the first one opened. */
static const char *ogg_problem(const struct audio_bytes *bytes, bool has_one_stream)
{
    enum { FLAGS = 5, SERIAL = 14, SEGMENTS = 26, PAGE_HEADER = 27, LAST_PAGE = 4, TAIL = 1 << 17 };
    size_t size = (size_t)MIN(bytes->size, TAIL);
    unsigned char *tail = mem_resize(NULL, size, 1);
    size = audio_bytes_read(bytes, bytes->size - (int64_t)size, tail, size);
    uint32_t serial = (uint32_t)size_at(bytes, SERIAL);
    const char *problem = AUDIO_CUT_SHORT;
    for (size_t end = size; end >= PAGE_HEADER; end--) {
        const unsigned char *page = tail + end - PAGE_HEADER;
        if (memcmp(page, "OggS", sizeof "OggS") != 0)
            continue;
        size_t page_end = end + page[SEGMENTS];
        for (size_t i = 0; i < page[SEGMENTS] && end + i < size; i++)
            page_end += tail[end + i];
        if (page_end <= size && page[FLAGS] & LAST_PAGE)
            problem = !has_one_stream || memcmp(page + SERIAL, &serial, sizeof serial) == 0
                          ? NULL
                          : AUDIO_JOINED;
        break;
    }
    free(tail);
    return problem;
}

/* libsndfile says "NAME : DECLARED (should be FOUND)" in its log, and nowhere else. */
static bool log_reports_truncation(SNDFILE *file)
{
    static const char remark[] = " (should be ";
    char log[4096] = "";
    sf_command(file, SFC_GET_LOG_INFO, log, sizeof log);
    for (const char *at = strstr(log, remark); at; at = strstr(at + 1, remark)) {
        const char *number = at;
        while (number > log && isdigit((unsigned char)number[-1]))
            number--;
        int64_t declared = strtoll(number, NULL, 10);
        if (!is_placeholder(declared) &&
            declared - MISCOUNT_BYTES > strtoll(at + strlen(remark), NULL, 10))
            return true;
    }
    return false;
}

static bool has_last_frame(SNDFILE *file, const SF_INFO *info)
{
    float *frame = mem_alloc((size_t)info->channels, sizeof *frame);
    bool has_it =
        sf_seek(file, info->frames - 1, SEEK_SET) >= 0 && sf_readf_float(file, frame, 1) == 1;
    free(frame);
    return has_it && sf_seek(file, 0, SEEK_SET) == 0;
}

static const char *wav_problem(const struct audio_bytes *bytes)
{
    int64_t stated = truncation_stated_bytes(bytes);
    if (has_at(bytes, stated, "RIFF") && has_at(bytes, stated + CHUNK_HEADER, "WAVE"))
        return AUDIO_JOINED;
    if (!is_at_wav_samples(bytes))
        return stated > bytes->size + MISCOUNT_BYTES ? AUDIO_CUT_SHORT : NULL;
    int64_t declared = size_at(bytes, bytes->position - 4);
    if (bytes->size > UINT32_MAX && wav_goes_on(bytes))
        return "is larger than a WAV header can say; convert it to FLAC or RF64";
    return bytes->position + declared > bytes->size + MISCOUNT_BYTES && !is_placeholder(declared)
               ? AUDIO_CUT_SHORT
               : NULL;
}

static bool is_cut_short(const struct audio_bytes *bytes, SNDFILE *file, const SF_INFO *info)
{
    enum { RF64_SIZE = 20 };
    static const char field[] = "sample_count -i ";
    const char *samples = strstr(bytes->head.data, field);
    int64_t size = 0;
    switch (info->format & SF_FORMAT_TYPEMASK) {
    case SF_FORMAT_NIST:
        /* Some headers count the samples of all channels together. */
        size = samples ? strtoll(samples + strlen(field), NULL, 10) : 0;
        return size > info->frames && size != info->frames * info->channels;
    case SF_FORMAT_FLAC:
        return info->frames > 0 && info->frames != SF_COUNT_MAX && !has_last_frame(file, info);
    case SF_FORMAT_RF64:
        audio_bytes_read(bytes, RF64_SIZE, &size, sizeof size);
        return size > bytes->size;
    default:
        return log_reports_truncation(file);
    }
}

const char *truncation_find(const struct audio_bytes *bytes, SNDFILE *file, const SF_INFO *info)
{
    if (has_at(bytes, 0, "RIFF"))
        return wav_problem(bytes);
    if (has_at(bytes, 0, "OggS"))
        return ogg_problem(bytes, file != NULL);
    return file && is_cut_short(bytes, file, info) ? AUDIO_CUT_SHORT : NULL;
}
