#include "corpus/audio.h"

#include <math.h>
#include <sndfile.h>
#include <soxr.h>
#include <string.h>

#include "base/inputs.h"
#include "base/progress.h"
#include "compute/cpu/vector.h"
#include "corpus/distant_audio.h"

enum { BLOCK_FRAMES = 8192 };

/* libsndfile opens a cut WAV or AIFF file as a shorter one, and says so only in its log. A size
 * near 2 or 4 GiB is the placeholder of a program that wrote to a pipe. */
static bool is_cut_short(SNDFILE *file)
{
    char log[4096] = "";
    sf_command(file, SFC_GET_LOG_INFO, log, sizeof log);
    const char *chunk = strstr(log, "data : ");
    chunk = chunk ? chunk : strstr(log, "SSND : ");
    if (!chunk)
        return false;
    static const char remark[] = " (should be ";
    char *rest = NULL;
    long long declared = strtoll(chunk + strlen("data : "), &rest, 10);
    return strncmp(rest, remark, strlen(remark)) == 0 && declared < 0x7f000000 &&
           strtoll(rest + strlen(remark), NULL, 10) + 8 < declared;
}

static bool has_length(const SF_INFO *info)
{
    return info->frames != SF_COUNT_MAX;
}

/* `in_place` is given where little of the file will be read. */
static SNDFILE *open_audio(const char *path, struct distant_audio *in_place, SF_INFO *info,
                           struct error *err)
{
    *info = (SF_INFO){0};
    SNDFILE *file = in_place ? distant_audio_open(in_place, path, info) : NULL;
    const char *local = file ? NULL : input_local(path);
    if (local)
        file = sf_open(local, SFM_READ, info);
    if (!file && !local)
        error_set_errno(err, FAULT_UTTERANCE, "cannot open %s", path);
    else if (!file)
        error_set(err, FAULT_UTTERANCE,
                  "%s cannot be read as audio (%s); convert it to WAV or FLAC", path,
                  sf_strerror(NULL));
    else if (info->samplerate < AUDIO_RATE_MIN || info->samplerate > AUDIO_RATE_MAX)
        error_set(err, FAULT_UTTERANCE, "%s claims a rate of %d Hz; mend its header", path,
                  info->samplerate);
    else if (is_cut_short(file))
        error_set(err, FAULT_UTTERANCE,
                  "%s is cut short of the length in its header; copy it again", path);
    else if (info->frames == 0)
        error_set(err, FAULT_UTTERANCE, "%s holds no samples; record or copy it again", path);
    else if (has_length(info) &&
             info->frames / info->samplerate > (sf_count_t)AUDIO_HOURS_MAX * 3600)
        error_set(err, FAULT_UTTERANCE, "%s is longer than %d hours; split it", path,
                  AUDIO_HOURS_MAX);
    else
        return file;
    if (file)
        sf_close(file);
    return NULL;
}

int audio_probe(const char *path, struct audio_header *header, struct error *err)
{
    SF_INFO info;
    struct distant_audio in_place;
    SNDFILE *file = open_audio(path, &in_place, &info, err);
    if (!file)
        return -1;
    sf_count_t frames = info.frames;
    if (!has_length(&info)) {
        float *block = mem_alloc((size_t)BLOCK_FRAMES * (size_t)info.channels, sizeof *block);
        frames = 0;
        for (sf_count_t got = 1; got > 0; frames += got)
            got = sf_readf_float(file, block, BLOCK_FRAMES);
        free(block);
    }
    *header = (struct audio_header){info.samplerate, (double)frames / info.samplerate};
    sf_close(file);
    return 0;
}

/* In place. False if a sample is not a usable number. */
VECTORISED static bool mix_down(float *block, size_t frames, size_t channels)
{
    int unusable = 0;
    float scale = 32768.0F / (float)channels;
    for (size_t i = 0; i < frames && channels > 1; i++) {
        float sum = 0;
        for (size_t channel = 0; channel < channels; channel++)
            sum += block[i * channels + channel];
        block[i] = sum;
    }
    for (size_t i = 0; i < frames; i++) {
        block[i] *= scale;
        unusable |= !(fabsf(block[i]) < 1e15F);
    }
    return !unusable;
}

/* A NULL block drains the resampler. */
static void append(struct audio *audio, soxr_t resampler, const float *block, size_t count)
{
    size_t made = 1;
    while (block ? count > 0 : resampler && made > 0) {
        size_t used = made = count;
        float *out = vector_reserve(&audio->samples, audio->samples.count + BLOCK_FRAMES);
        out += audio->samples.count;
        if (!resampler)
            memcpy(out, block, count * sizeof *block);
        else if (soxr_process(resampler, block, count, &used, out, BLOCK_FRAMES, &made))
            return;
        audio->samples.count += made;
        block = block ? block + used : NULL;
        count -= block ? used : 0;
    }
}

/* libsndfile converts one sample at a time, so the commonest kind is converted here. */
VECTORISED static sf_count_t read_block(SNDFILE *file, const SF_INFO *info, float *block)
{
    if (info->channels > 1 || (info->format & SF_FORMAT_SUBMASK) != SF_FORMAT_PCM_16)
        return sf_readf_float(file, block, BLOCK_FRAMES);
    short whole[BLOCK_FRAMES];
    sf_count_t got = sf_readf_short(file, whole, BLOCK_FRAMES);
    for (sf_count_t i = 0; i < got; i++)
        block[i] = (float)whole[i] * (1 / 32768.0F);
    return got;
}

static int read_samples(SNDFILE *file, const SF_INFO *info, const char *path, soxr_t resampler,
                        struct audio *audio, struct error *err)
{
    float *block = mem_alloc((size_t)BLOCK_FRAMES * (size_t)info->channels, sizeof *block);
    sf_count_t total = 0;
    bool usable = true;
    for (sf_count_t got = 1; got > 0 && usable; total += got) {
        got = read_block(file, info, block);
        usable = mix_down(block, (size_t)got, (size_t)info->channels);
        append(audio, resampler, got > 0 ? block : NULL, (size_t)got);
        progress_tick();
    }
    free(block);
    audio->seconds = (double)total / info->samplerate;
    if (!usable)
        return fail(err, FAULT_UTTERANCE, "%s holds samples that are not numbers; export it again",
                    path);
    /* The length of an MP3 file without a tag is an estimate. */
    bool estimated = (info->format & SF_FORMAT_TYPEMASK) == SF_FORMAT_MPEG;
    if (total == 0 ||
        (has_length(info) && total < info->frames - (estimated ? info->frames / 20 : 0)))
        return fail(err, FAULT_UTTERANCE, "%s is damaged or cut short after %.2f s; copy it again",
                    path, audio->seconds);
    return 0;
}

int audio_read(const char *path, int32_t rate, struct audio *audio, struct error *err)
{
    SF_INFO info;
    SNDFILE *file = open_audio(path, NULL, &info, err);
    if (!file)
        return -1;
    soxr_error_t problem = NULL;
    soxr_t resampler = info.samplerate == rate
                           ? NULL
                           : soxr_create(info.samplerate, rate, 1, &problem, NULL, NULL, NULL);
    audio->samples.count = 0;
    int status = problem ? fail(err, FAULT_UTTERANCE, "%s cannot be resampled: %s", path, problem)
                         : read_samples(file, &info, path, resampler, audio, err);
    soxr_delete(resampler);
    sf_close(file);
    return status;
}
