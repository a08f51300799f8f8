#include "corpus/audio/audio.h"

#include "base/digest.h"
#include "base/files/inputs.h"
#include "base/progress.h"
#include "base/system/process.h"
#include "base/text.h"
#include "compute/cpu/vector.h"
#include "corpus/audio/ffmpeg.h"
#include "corpus/audio/truncation.h"

#include <math.h>
#include <soxr.h>
#include <string.h>

/* Channels whose mean has less than this share of the first one's energy cancel each other. */
#define CANCELLED_SHARE 0.01
/* Peak levels, on the 16-bit scale. Floating-point files may go somewhat beyond full scale. */
#define FULL_SCALE 32768.0F
#define PEAK_MAX (8 * FULL_SCALE)

enum { BLOCK_FRAMES = 8192 };

struct audio_file {
    const struct audio_source *source;
    struct audio_bytes bytes;
    SNDFILE *file; /* or else `ffmpeg`, or else `held` */
    struct ffmpeg_file *ffmpeg;
    const float *held;
    sf_count_t held_position;
    SF_INFO info;
    const char *note;
    double mixed_energy, first_energy;
    const struct audio_sink *sink; /* or NULL */
    bool has_given;                /* samples to it, so that reading cannot start again */
};

static bool has_length(const SF_INFO *info)
{
    return info->frames != SF_COUNT_MAX;
}

static int run_command(struct audio_file *s, struct error *err)
{
    const char *folder = s->source->folder && *s->source->folder ? s->source->folder : ".";
    const char *argv[] = {"env", "--default-signal", "-C", folder,          "bash",
                          "-o",  "pipefail",         "-c", s->source->path, NULL};
    struct error cause;
    if (process_run(argv, "", &s->bytes.head, &cause))
        return fail(err, FAULT_UTTERANCE, "the command '%s' failed%.*s; mend it in wav.scp",
                    s->source->path, text_fit(strchrnul(cause.message, ':'), 500),
                    strchrnul(cause.message, ':'));
    s->bytes.size = (int64_t)s->bytes.head.size;
    return 0;
}

static int check_header(const struct audio_file *s, struct error *err)
{
    const char *path = s->source->path;
    const SF_INFO *info = &s->info;
    if (info->samplerate < AUDIO_RATE_MIN || info->samplerate > AUDIO_RATE_MAX)
        return fail(err, FAULT_UTTERANCE, "%s claims a rate of %d Hz; mend its header", path,
                    info->samplerate);
    if (info->frames == 0)
        return fail(err, FAULT_UTTERANCE, "%s holds no samples; record or copy it again", path);
    if (has_length(info) && info->frames / info->samplerate > (sf_count_t)AUDIO_HOURS_MAX * 3600)
        return fail(err, FAULT_UTTERANCE, "%s is longer than %d hours; split it", path,
                    AUDIO_HOURS_MAX);
    if (info->channels > 1 && s->source->channel > info->channels)
        return fail(err, FAULT_UTTERANCE,
                    "%s has no channel %d, but %d channels; choose one of those", path,
                    s->source->channel, info->channels);
    return 0;
}

/* libsndfile would open these, but misjudges their length and delay. */
static bool starts_as_mpeg(const struct audio_bytes *bytes)
{
    enum { ID3_HEADER = 10 };
    unsigned char at[ID3_HEADER] = {0};
    audio_bytes_read(bytes, 0, at, sizeof at);
    if (memcmp(at, "ID3", 3) != 0)
        return at[0] == 0xff && at[1] >= 0xe0;
    audio_bytes_read(bytes, ID3_HEADER + (at[6] << 21 | at[7] << 14 | at[8] << 7 | at[9]), at, 4);
    return memcmp(at, "fLaC", 4) != 0 && memcmp(at, "RIFF", 4) != 0;
}

static int open_with_ffmpeg(struct audio_file *s, const char *why_unknown, struct error *err)
{
    const char *path = s->source->path;
    const char *head = buffer_text(&s->bytes.head);
    if (strncmp(head, "NIST_1A", 7) == 0 && strstr(head, "embedded-shorten"))
        return fail(err, FAULT_UTTERANCE,
                    "%s is compressed with shorten; convert it with 'sph2pipe -f wav'", path);
    s->bytes.position = 0;
    const char *problem = truncation_find(&s->bytes, NULL, NULL);
    if (problem)
        return fail(err, FAULT_UTTERANCE, "%s %s", path, problem);
    s->ffmpeg = ffmpeg_open(&s->bytes, path, why_unknown, &s->info, err);
    return s->ffmpeg ? 0 : -1;
}

static int open_decoder(struct audio_file *s, struct error *err)
{
    if (starts_as_mpeg(&s->bytes))
        return open_with_ffmpeg(s, "it has no MPEG frames", err);
    s->file = audio_bytes_decode(&s->bytes, &s->info);
    if (!s->file)
        return open_with_ffmpeg(s, sf_strerror(NULL), err);
    if ((s->info.format & SF_FORMAT_SUBMASK) == SF_FORMAT_MPEG_LAYER_III) {
        sf_close(s->file);
        s->file = NULL;
        return open_with_ffmpeg(s, "it has no MPEG frames", err);
    }
    const char *problem = truncation_find(&s->bytes, s->file, &s->info);
    if (!problem && truncation_mend_wav(&s->bytes, &s->note)) {
        sf_close(s->file);
        s->file = audio_bytes_decode(&s->bytes, &s->info);
        problem = s->file ? NULL : "has a damaged header; copy it again";
    }
    return problem ? fail(err, FAULT_UTTERANCE, "%s %s", s->source->path, problem) : 0;
}

/* `in_place` avoids fetching a remote file of which little is read. Close after a failure too. */
static int open_audio(struct audio_file *s, const struct audio_source *source, bool in_place,
                      struct error *err)
{
    *s = (struct audio_file){.source = source, .bytes.fd = -1};
    if (source->is_command && run_command(s, err))
        return -1;
    if (!source->is_command && audio_bytes_open(&s->bytes, source->path, source->offset, in_place))
        return fail_errno(err, FAULT_UTTERANCE, "cannot open %s", source->path);
    if (source->offset > 0)
        s->bytes.size = MIN(s->bytes.size, truncation_stated_bytes(&s->bytes));
    return open_decoder(s, err) ? -1 : check_header(s, err);
}

static void close_audio(struct audio_file *s)
{
    if (s->file)
        sf_close(s->file);
    ffmpeg_close(s->ffmpeg);
    audio_bytes_close(&s->bytes);
}

static sf_count_t read_floats(struct audio_file *s, float *block, sf_count_t wanted)
{
    if (s->file)
        return sf_readf_float(s->file, block, wanted);
    if (s->ffmpeg)
        return ffmpeg_read(s->ffmpeg, block, wanted);
    sf_count_t got = MIN(wanted, s->info.frames - s->held_position);
    memcpy(block, s->held + s->held_position * s->info.channels,
           (size_t)(got * s->info.channels) * sizeof *block);
    s->held_position += got;
    return got;
}

/* Skips frames by decoding them, and returns how many there were. */
static sf_count_t skip_frames(struct audio_file *s, sf_count_t wanted)
{
    float *block = mem_alloc((size_t)BLOCK_FRAMES * (size_t)s->info.channels, sizeof *block);
    sf_count_t frames = 0;
    for (sf_count_t got = 1; got > 0 && frames < wanted; frames += got)
        got = read_floats(s, block, MIN(wanted - frames, BLOCK_FRAMES));
    free(block);
    return frames;
}

static sf_count_t count_frames(struct audio_file *s)
{
    return has_length(&s->info) ? s->info.frames : skip_frames(s, SF_COUNT_MAX);
}

static bool seeks_well(const struct audio_file *s)
{
    int type = s->info.format & SF_FORMAT_TYPEMASK;
    return s->info.seekable && has_length(&s->info) && type != SF_FORMAT_OGG;
}

int audio_probe(const struct audio_source *source, struct audio_header *header, struct error *err)
{
    struct input_info file = {0};
    if (!source->is_command)
        input_inspect(source->path, &file);
    struct audio_file s;
    int status = open_audio(&s, source, true, err);
    if (status == 0 && source->is_command)
        file.changed_ns =
            (int64_t)(digest_hash_text(digest_of(s.bytes.head.data, s.bytes.head.size).hex) >> 1);
    if (status == 0)
        *header = (struct audio_header){s.info.samplerate,
                                        s.info.channels,
                                        (double)count_frames(&s) / s.info.samplerate,
                                        s.note,
                                        file.bytes,
                                        file.changed_ns};
    close_audio(&s);
    return status;
}

/* Mixes a block down in place. `channel` is as in struct audio_source. */
static void make_mono(struct audio_file *s, int32_t channel, float *block, size_t frames)
{
    size_t channels = (size_t)s->info.channels;
    for (size_t i = 0; i < frames && channels > 1; i++) {
        const float *frame = block + i * channels;
        float sum = 0;
        for (size_t at = 0; at < channels; at++)
            sum += frame[at];
        float value = channel > 0 ? frame[channel - 1] : sum / (float)channels;
        s->first_energy += frame[0] * frame[0];
        s->mixed_energy += value * value;
        block[i] = value;
    }
}

/* False if a sample is not a usable number. */
VECTORISED static bool scale(float *block, size_t frames)
{
    int unusable = 0;
    for (size_t i = 0; i < frames; i++) {
        block[i] *= 32768.0F;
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
VECTORISED static sf_count_t read_block(struct audio_file *s, float *block, sf_count_t wanted)
{
    if (s->info.channels > 1 || (s->info.format & SF_FORMAT_SUBMASK) != SF_FORMAT_PCM_16)
        return read_floats(s, block, wanted);
    short whole[BLOCK_FRAMES];
    sf_count_t got = sf_readf_short(s->file, whole, wanted);
    for (sf_count_t i = 0; i < got; i++)
        block[i] = (float)whole[i] * (1 / 32768.0F);
    return got;
}

/* Some programs write floating-point files on the scale of integers. At that level one of them
 * would swamp the mean and variance of its speaker. */
static void limit_level(const struct audio_file *s, struct audio *audio, size_t first)
{
    int kind = s->info.format & SF_FORMAT_SUBMASK;
    if (kind != SF_FORMAT_FLOAT && kind != SF_FORMAT_DOUBLE)
        return;
    float peak = 0;
    for (size_t i = first; i < audio->samples.count; i++)
        peak = MAX(peak, fabsf(audio->samples.items[i]));
    for (size_t i = first; peak > PEAK_MAX && i < audio->samples.count; i++)
        audio->samples.items[i] *= FULL_SCALE / peak;
}

static bool channels_cancel(const struct audio_file *s, int32_t channel)
{
    return channel == 0 && !s->has_given && s->mixed_energy < CANCELLED_SHARE * s->first_energy;
}

/* Reads from the file's present position. */
static int read_samples(struct audio_file *s, int32_t channel, sf_count_t wanted, int32_t rate,
                        struct audio *audio, struct error *err)
{
    const char *path = s->source->path;
    soxr_error_t problem = NULL;
    soxr_t resampler = s->info.samplerate == rate
                           ? NULL
                           : soxr_create(s->info.samplerate, rate, 1, &problem, NULL, NULL, NULL);
    if (problem)
        return fail(err, FAULT_UTTERANCE, "%s cannot be resampled: %s", path, problem);
    float *block = mem_alloc((size_t)BLOCK_FRAMES * (size_t)s->info.channels, sizeof *block);
    sf_count_t total = 0;
    bool usable = true;
    int status = 0;
    size_t limited = audio->samples.count = 0;
    for (sf_count_t got = 1; got > 0 && usable && status == 0; total += got) {
        if (s->sink && audio->samples.count >= s->sink->samples && !channels_cancel(s, channel)) {
            limit_level(s, audio, limited);
            status = s->sink->take(s->sink->context, audio, err);
            limited = audio->samples.count;
            s->has_given = true;
        }
        got = total < wanted ? read_block(s, block, MIN(wanted - total, BLOCK_FRAMES)) : 0;
        make_mono(s, channel, block, (size_t)got);
        usable = scale(block, (size_t)got);
        append(audio, resampler, got > 0 ? block : NULL, (size_t)got);
        progress_tick();
    }
    free(block);
    soxr_delete(resampler);
    audio->seconds = (double)total / s->info.samplerate;
    if (status != 0)
        return status;
    if (!usable)
        return fail(err, FAULT_UTTERANCE, "%s holds samples that are not numbers; export it again",
                    path);
    limit_level(s, audio, limited);
    if (total == 0 || (wanted != SF_COUNT_MAX && total < wanted))
        return fail(err, FAULT_UTTERANCE, "%s is damaged or cut short after %.2f s; copy it again",
                    path, audio->seconds);
    return 0;
}

static bool go_back(struct audio_file *s, sf_count_t frame)
{
    if (s->file)
        return sf_seek(s->file, frame, SEEK_SET) == frame;
    if (s->ffmpeg)
        ffmpeg_rewind(s->ffmpeg);
    s->held_position = 0;
    return skip_frames(s, frame) == frame;
}

static int read_span(struct audio_file *s, double start, double end, int32_t rate,
                     struct audio *audio, struct error *err)
{
    sf_count_t first = llround(start * s->info.samplerate);
    sf_count_t last =
        end > 0 ? MIN(llround(end * s->info.samplerate), s->info.frames) : s->info.frames;
    sf_count_t wanted = last == SF_COUNT_MAX ? last : last - first;
    if (first > 0 &&
        (seeks_well(s) ? sf_seek(s->file, first, SEEK_SET) : skip_frames(s, first)) != first)
        return fail(err, FAULT_UTTERANCE, "%s is damaged or cut short before %.2f s; copy it again",
                    s->source->path, start);
    if (read_samples(s, s->source->channel, wanted, rate, audio, err))
        return -1;
    return channels_cancel(s, s->source->channel) && go_back(s, first)
               ? read_samples(s, 1, wanted, rate, audio, err)
               : 0;
}

static bool is_held(const struct audio_slicer *slicer, const struct audio_source *source)
{
    const struct audio_source *held = &slicer->held;
    return held->path && strcmp(held->path, source->path) == 0 && held->offset == source->offset &&
           held->channel == source->channel;
}

static void copy_span(const struct audio *whole, const struct audio_source *source, int32_t rate,
                      struct audio *audio)
{
    double end = source->end > 0 ? MIN(source->end, whole->seconds) : whole->seconds;
    size_t last = MIN((size_t)llround(end * rate), whole->samples.count);
    size_t first = MIN((size_t)llround(source->start * rate), last);
    audio->samples.count = 0;
    for (size_t i = first; i < last; i++)
        vector_push(&audio->samples, whole->samples.items[i]);
    audio->seconds = (double)(last - first) / rate;
}

int audio_slice(struct audio_slicer *slicer, const struct audio_source *source, int32_t rate,
                struct audio *audio, struct error *err)
{
    bool is_part = source->start > 0 || source->end > 0;
    if (!is_held(slicer, source)) {
        struct audio_file s;
        int status = open_audio(&s, source, is_part, err);
        bool keeps = status == 0 && is_part && (source->is_command || !seeks_well(&s));
        slicer->held.path = NULL;
        s.sink = keeps ? NULL : slicer->sink;
        if (status == 0)
            status = keeps ? read_span(&s, 0, 0, rate, &slicer->whole, err)
                           : read_span(&s, source->start, source->end, rate, audio, err);
        close_audio(&s);
        if (status != 0 || !keeps)
            return status;
        slicer->held = *source;
    }
    copy_span(&slicer->whole, source, rate, audio);
    if (audio->samples.count == 0)
        return fail(err, FAULT_UTTERANCE, "%s has no samples at %.2f s; check the segment's times",
                    source->path, source->start);
    return 0;
}

int audio_read(const struct audio_source *source, int32_t rate, struct audio *audio,
               struct error *err)
{
    struct audio_file s;
    bool failed = open_audio(&s, source, false, err) ||
                  read_span(&s, source->start, source->end, rate, audio, err);
    close_audio(&s);
    return failed ? -1 : 0;
}

int audio_convert(const struct audio_samples *samples, const char *name, int32_t rate,
                  const struct audio_sink *sink, struct audio *audio, struct error *err)
{
    struct audio_file s = {&(struct audio_source){.path = name}, .held = samples->values,
                           .info = {(sf_count_t)samples->frames, samples->rate, samples->channels,
                                    .format = SF_FORMAT_FLOAT},
                           .sink = sink};
    return check_header(&s, err) ? -1 : read_span(&s, 0, 0, rate, audio, err);
}
