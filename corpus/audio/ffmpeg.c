#include "corpus/audio/ffmpeg.h"

#include "base/progress.h"
#include "corpus/audio/audio.h"
#include "corpus/audio/truncation.h"

#include <dlfcn.h>
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <pthread.h>

#define LIBRARY "libavformat.so." AV_STRINGIFY(LIBAVFORMAT_VERSION_MAJOR)
/* Containers that hold their own sound. Playlists and scripts are left out, and so are FLAC and
 * NIST: one that libsndfile refuses is damaged. */
#define FORMATS                                                                                    \
    "aac,ac3,aiff,amr,ape,asf,avi,caf,dss,dts,eac3,flv,matroska,mov,mp3,mpeg,mpegts,mxf,ogg,rm,"   \
    "tta,w64,wav,wv"

/* Time stamps are rounded, and jitter in live recordings. A larger difference is a real gap. */
#define JITTER_SECONDS 0.1
/* How far the packets may fall short of the length that the stream, or else the file, states. */
#define STREAM_SHORTFALL_SECONDS 0.05
#define FILE_SHORTFALL_SECONDS 0.2
/* How much the decoder may leave out at the end, and how far time may run backwards. */
#define SLIP_SECONDS_MAX 0.5

enum { IO_BYTES = 1 << 16, CHANNELS_MAX = 64 };
/* Players skip a lossy packet that does not decode, such as a tag between two joined MP3 files. */
enum { BAD_PACKETS_IN_A_ROW_MAX = 4 };

#if LIBAVUTIL_VERSION_INT >= AV_VERSION_INT(57, 28, 100)
#define CHANNELS(frame) ((frame)->ch_layout.nb_channels)
#else
#define CHANNELS(frame) ((frame)->channels)
#endif

#define FUNCTIONS(X)                                                                               \
    X(av_find_best_stream)                                                                         \
    X(av_frame_alloc)                                                                              \
    X(av_frame_free)                                                                               \
    X(av_free)                                                                                     \
    X(av_log_set_level)                                                                            \
    X(av_malloc)                                                                                   \
    X(av_packet_alloc)                                                                             \
    X(av_packet_free)                                                                              \
    X(av_packet_get_side_data)                                                                     \
    X(av_packet_unref)                                                                             \
    X(av_read_frame)                                                                               \
    X(av_sample_fmt_is_planar)                                                                     \
    X(av_strdup)                                                                                   \
    X(avcodec_alloc_context3)                                                                      \
    X(avcodec_descriptor_get)                                                                      \
    X(avcodec_find_decoder)                                                                        \
    X(avcodec_free_context)                                                                        \
    X(avcodec_open2)                                                                               \
    X(avcodec_parameters_to_context)                                                               \
    X(avcodec_receive_frame)                                                                       \
    X(avcodec_send_packet)                                                                         \
    X(avformat_alloc_context)                                                                      \
    X(avformat_close_input)                                                                        \
    X(avformat_find_stream_info)                                                                   \
    X(avformat_open_input)                                                                         \
    X(avio_alloc_context)                                                                          \
    X(avio_context_free)

#define DECLARE(name) __typeof__(name) *(name);
static struct {
    FUNCTIONS(DECLARE)
    char problem[256]; /* "" once loaded */
} av;

struct ffmpeg_file {
    const struct audio_bytes *bytes;
    int64_t byte_at;
    AVIOContext *io;
    AVFormatContext *format;
    AVStream *stream;
    AVCodecContext *decoder;
    AVPacket *packet;
    AVFrame *decoded;
    SF_INFO info;
    double origin;       /* the time stamp of frame 0, in seconds */
    double sound_end;    /* of the packets so far, less any padding */
    double packets_end;  /* with it, and with those of other streams that are read */
    const char *problem; /* a phrase to follow the file's name, or NULL */
    bool is_reading;     /* and no longer measuring */
    int64_t position;    /* the next frame to give */
    int64_t decoded_at;  /* the frame at which `decoded` starts */
    int32_t decoded_frames;
};

static void load(void)
{
    void *library = dlopen(LIBRARY, RTLD_LAZY | RTLD_LOCAL);
    bool is_loaded = library;
#define LOAD(name) is_loaded = is_loaded && (*(void **)&av.name = dlsym(library, #name));
    FUNCTIONS(LOAD)
    if (is_loaded)
        av.av_log_set_level(AV_LOG_QUIET);
    else
        snprintf(av.problem, sizeof av.problem, "%s", dlerror());
}

static int read_bytes(void *context, uint8_t *data, int count)
{
    struct ffmpeg_file *f = context;
    int got = (int)audio_bytes_read(f->bytes, f->byte_at, data, (size_t)count);
    f->byte_at += got;
    return got > 0 ? got : f->byte_at < f->bytes->size ? AVERROR(EIO) : AVERROR_EOF;
}

/* FFmpeg turns every other kind of seek into one from the start. */
static int64_t seek_bytes(void *context, int64_t offset, int whence)
{
    struct ffmpeg_file *f = context;
    if (whence & AVSEEK_SIZE)
        return f->bytes->size;
    return whence == SEEK_SET && offset >= 0 ? (f->byte_at = offset) : AVERROR(EINVAL);
}

static double seconds_of(const AVStream *stream, int64_t ticks)
{
    return (double)ticks * av_q2d(stream->time_base);
}

static bool states_length(const struct ffmpeg_file *f, int64_t duration)
{
    return duration > 0 && f->format->duration_estimation_method == AVFMT_DURATION_FROM_STREAM;
}

static void close_streams(struct ffmpeg_file *f)
{
    av.avcodec_free_context(&f->decoder);
    av.avformat_close_input(&f->format);
    if (f->io)
        av.av_free(f->io->buffer);
    av.avio_context_free(&f->io);
}

static bool open_container(struct ffmpeg_file *f)
{
    f->byte_at = 0;
    f->sound_end = f->packets_end = -INFINITY;
    f->io =
        av.avio_alloc_context(av.av_malloc(IO_BYTES), IO_BYTES, 0, f, read_bytes, NULL, seek_bytes);
    f->format = av.avformat_alloc_context();
    if (!f->io || !f->format)
        return false;
    f->format->pb = f->io;
    f->format->format_whitelist = av.av_strdup(FORMATS);
    f->format->protocol_whitelist = av.av_strdup("none");
    /* Almost any bytes score 1 as MP3. */
    return av.avformat_open_input(&f->format, "", NULL, NULL) == 0 && f->format->probe_score > 1 &&
           av.avformat_find_stream_info(f->format, NULL) >= 0;
}

static bool open_decoder(struct ffmpeg_file *f)
{
    int index = av.av_find_best_stream(f->format, AVMEDIA_TYPE_AUDIO, -1, -1, NULL, 0);
    if (index < 0)
        return false;
    f->stream = f->format->streams[index];
    /* Pictures are read only where their length is needed to tell that the file is whole. */
    for (unsigned i = 0; i < f->format->nb_streams; i++) {
        if ((int)i != index && (f->is_reading || states_length(f, f->stream->nb_frames)))
            f->format->streams[i]->discard = AVDISCARD_ALL;
    }
    const AVCodec *codec = av.avcodec_find_decoder(f->stream->codecpar->codec_id);
    f->decoder = codec ? av.avcodec_alloc_context3(codec) : NULL;
    if (!f->decoder || av.avcodec_parameters_to_context(f->decoder, f->stream->codecpar) < 0)
        return false;
    f->decoder->pkt_timebase = f->stream->time_base;
    return av.avcodec_open2(f->decoder, codec, NULL) == 0;
}

/* What an encoder added to fill its last packet. */
static double padding_seconds(const struct ffmpeg_file *f)
{
    const uint8_t *skip = av.av_packet_get_side_data(f->packet, AV_PKT_DATA_SKIP_SAMPLES, NULL);
    uint32_t frames = 0;
    if (skip)
        memcpy(&frames, skip + 4, sizeof frames);
    return (double)frames / MAX(f->stream->codecpar->sample_rate, 1);
}

/* Reads the sound's next packet, and notes where it ends. */
static bool next_packet(struct ffmpeg_file *f)
{
    AVPacket *p = f->packet;
    for (av.av_packet_unref(p); av.av_read_frame(f->format, p) == 0; av.av_packet_unref(p)) {
        const AVStream *stream = f->format->streams[p->stream_index];
        int64_t stamp = p->pts != AV_NOPTS_VALUE ? p->pts : p->dts;
        double start = stamp != AV_NOPTS_VALUE ? seconds_of(stream, stamp) : f->sound_end;
        double end = start + seconds_of(stream, p->duration);
        f->packets_end = MAX(f->packets_end, end);
        if (stream != f->stream)
            continue;
        if (start < f->sound_end - SLIP_SECONDS_MAX)
            f->problem = AUDIO_JOINED;
        if (!(p->flags & AV_PKT_FLAG_DISCARD))
            f->sound_end = MAX(f->sound_end, end - MIN(padding_seconds(f), end - start));
        progress_tick();
        return true;
    }
    if (f->io->error < 0 && f->io->error != AVERROR_EOF)
        f->problem = AUDIO_CUT_SHORT;
    return false;
}

/* Fills `decoded`. Returns how many bad packets came before it, or -1 if there is no more. */
static int decode(struct ffmpeg_file *f)
{
    const AVCodecDescriptor *codec = av.avcodec_descriptor_get(f->decoder->codec_id);
    int bad_max = codec && codec->props & AV_CODEC_PROP_LOSSY ? BAD_PACKETS_IN_A_ROW_MAX : 0;
    for (int bad = 0; bad <= bad_max;) {
        int status = av.avcodec_receive_frame(f->decoder, f->decoded);
        if (status == 0)
            return bad;
        if (status == AVERROR(EAGAIN))
            status = av.avcodec_send_packet(f->decoder, next_packet(f) ? f->packet : NULL);
        if (status == AVERROR_EOF)
            return -1;
        bad += status < 0;
    }
    f->problem = "is damaged; copy it again";
    return -1;
}

static double find_origin(const struct ffmpeg_file *f)
{
    int64_t stamp = f->decoded->best_effort_timestamp;
    double origin = stamp == AV_NOPTS_VALUE ? 0 : seconds_of(f->stream, stamp);
    for (unsigned i = 0; i < f->format->nb_streams; i++) {
        const AVStream *other = f->format->streams[i];
        if (other->codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
            other->start_time != AV_NOPTS_VALUE &&
            !(other->disposition & AV_DISPOSITION_ATTACHED_PIC))
            origin = MIN(origin, seconds_of(other, other->start_time));
    }
    return origin;
}

/* Returns what is wrong with the file, or NULL. Only the first packets are decoded. */
static const char *measure(struct ffmpeg_file *f)
{
    if (!open_decoder(f) || decode(f) < 0 || f->decoded->sample_rate <= 0)
        return "holds no sound that FFmpeg can decode; convert it to WAV or FLAC";
    if (CHANNELS(f->decoded) > CHANNELS_MAX)
        return "has more than 64 channels; export the one with the speech";
    f->info = (SF_INFO){.samplerate = f->decoded->sample_rate, .channels = CHANNELS(f->decoded)};
    f->origin = find_origin(f);
    const double too_long = AUDIO_HOURS_MAX * 3600.0 + 1;
    bool is_own = states_length(f, f->stream->nb_frames) ||
                  (f->format->nb_streams == 1 && states_length(f, f->stream->duration));
    double stated = is_own ? seconds_of(f->stream, f->stream->duration)
                    : states_length(f, f->format->duration)
                        ? (double)f->format->duration / AV_TIME_BASE
                        : 0;
    if (is_own && stated >= too_long)
        f->sound_end = INFINITY;
    while (f->sound_end - f->origin < too_long && next_packet(f))
        continue;
    double seconds = CLAMP(f->sound_end - f->origin, 0, too_long);
    f->info.frames = llround(seconds * f->info.samplerate);
    double shortfall = is_own ? STREAM_SHORTFALL_SECONDS : FILE_SHORTFALL_SECONDS;
    bool is_cut = seconds < too_long && f->packets_end + shortfall < stated;
    return is_cut ? AUDIO_CUT_SHORT : f->problem;
}

struct ffmpeg_file *ffmpeg_open(const struct audio_bytes *bytes, const char *name,
                                const char *why_unknown, SF_INFO *info, struct error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (*av.problem) {
        error_set(err, FAULT_UTTERANCE,
                  "%s cannot be read as audio without FFmpeg (%s); install it on this host ('apt "
                  "install libavformat%d'), or convert the file to WAV or FLAC",
                  name, av.problem, LIBAVFORMAT_VERSION_MAJOR);
        return NULL;
    }
    struct ffmpeg_file *f = mem_alloc(1, sizeof *f);
    f->bytes = bytes;
    f->packet = av.av_packet_alloc();
    f->decoded = av.av_frame_alloc();
    bool is_open = f->packet && f->decoded && open_container(f);
    const char *problem = is_open ? measure(f) : NULL;
    *info = f->info;
    if (is_open && !problem)
        return f;
    if (problem)
        error_set(err, FAULT_UTTERANCE, "%s %s", name, problem);
    else
        error_set(err, FAULT_UTTERANCE,
                  "%s cannot be read as audio (%s); copy it again, or convert it to WAV or FLAC",
                  name, why_unknown);
    ffmpeg_close(f);
    return NULL;
}

void ffmpeg_close(struct ffmpeg_file *file)
{
    if (!file)
        return;
    close_streams(file);
    av.av_packet_free(&file->packet);
    av.av_frame_free(&file->decoded);
    free(file);
}

void ffmpeg_rewind(struct ffmpeg_file *file)
{
    file->is_reading = false;
}

/* Decodes more, and places it after what came before, unless its time stamp says otherwise. */
static bool advance(struct ffmpeg_file *f)
{
    int rate = f->info.samplerate;
    bool is_first = f->decoded_frames == 0;
    int bad = decode(f);
    if (bad < 0)
        return false;
    if (f->decoded->sample_rate != rate) {
        f->problem = AUDIO_JOINED;
        return false;
    }
    f->decoded_at += f->decoded_frames;
    f->decoded_frames = f->decoded->nb_samples;
    int64_t stamp = f->decoded->best_effort_timestamp;
    double at = (seconds_of(f->stream, stamp) - f->origin) * rate;
    if (stamp != AV_NOPTS_VALUE &&
        (is_first || bad > 0 || fabs(at - (double)f->decoded_at) > JITTER_SECONDS * rate))
        f->decoded_at = llround(CLAMP(at, 0, (double)f->info.frames));
    return true;
}

static float sample_at(enum AVSampleFormat format, const void *data, int64_t index)
{
    switch (format) {
    case AV_SAMPLE_FMT_FLT:
    case AV_SAMPLE_FMT_FLTP:
        return ((const float *)data)[index];
    case AV_SAMPLE_FMT_DBL:
    case AV_SAMPLE_FMT_DBLP:
        return (float)((const double *)data)[index];
    case AV_SAMPLE_FMT_U8:
    case AV_SAMPLE_FMT_U8P:
        return (float)(((const uint8_t *)data)[index] - 128) * 0x1p-7F;
    case AV_SAMPLE_FMT_S16:
    case AV_SAMPLE_FMT_S16P:
        return (float)((const int16_t *)data)[index] * 0x1p-15F;
    case AV_SAMPLE_FMT_S32:
    case AV_SAMPLE_FMT_S32P:
        return (float)((const int32_t *)data)[index] * 0x1p-31F;
    default:
        return (float)((const int64_t *)data)[index] * 0x1p-63F;
    }
}

/* A broadcast may change its number of channels, so those that it lacks repeat the others. */
static void copy_decoded(const struct ffmpeg_file *f, float *block, int64_t frames)
{
    const AVFrame *from = f->decoded;
    bool is_planar = av.av_sample_fmt_is_planar(from->format);
    int64_t first = f->position - f->decoded_at;
    int step = is_planar ? 1 : CHANNELS(from);
    for (int c = 0; c < f->info.channels; c++) {
        int channel = c % CHANNELS(from);
        const void *data = from->extended_data[is_planar ? channel : 0];
        for (int64_t i = 0; i < frames; i++)
            block[i * f->info.channels + c] =
                sample_at(from->format, data, (first + i) * step + (is_planar ? 0 : channel));
    }
}

int64_t ffmpeg_read(struct ffmpeg_file *file, float *block, int64_t frames)
{
    struct ffmpeg_file *f = file;
    if (!f->is_reading) {
        /* Only opening it again is exact in every format. */
        close_streams(f);
        f->is_reading = true;
        f->position = f->decoded_at = f->decoded_frames = 0;
        f->problem = open_container(f) && open_decoder(f) ? NULL : AUDIO_CUT_SHORT;
    }
    int64_t given = 0;
    frames = MIN(frames, f->info.frames - f->position);
    while (given < frames && !f->problem) {
        if (f->position >= f->decoded_at + f->decoded_frames) {
            if (advance(f))
                continue;
            if (f->problem ||
                (double)(f->info.frames - f->position) > SLIP_SECONDS_MAX * f->info.samplerate)
                break;
            f->decoded_at = f->info.frames;
        }
        bool is_gap = f->position < f->decoded_at;
        int64_t end = f->decoded_at + (is_gap ? 0 : f->decoded_frames);
        int64_t count = MIN(frames - given, end - f->position);
        float *out = block + given * f->info.channels;
        if (is_gap)
            memset(out, 0, (size_t)(count * f->info.channels) * sizeof *out);
        else
            copy_decoded(f, out, count);
        given += count;
        f->position += count;
    }
    return given;
}
