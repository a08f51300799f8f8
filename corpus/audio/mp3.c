#include "corpus/audio/mp3.h"

#include "base/memory.h"

#include <string.h>

enum {
    HEADER = 4,
    FRAME_BYTES_MAX = 1441,
    ID3_HEADER = 10,
    WINDOW = 1 << 16,
    JUNK_BYTES_MAX = 2048
};
/* Delays in samples: that of LAME and FFmpeg, and that of every decoder. */
enum { ENCODER_DELAY = 576, DECODER_DELAY = 529 };
/* Offsets within the Xing and LAME tags. */
enum { TAG_FLAGS = 7, TAG_FRAMES = 8, LAME_DELAY = 21 };

struct scanner {
    const struct audio_bytes *bytes;
    int64_t window_at;
    size_t window_size;
    unsigned char window[WINDOW];
};

/* A frame's worth of bytes, with zeros past the end. Good until the next call. */
static const unsigned char *look(struct scanner *s, int64_t offset)
{
    if (offset < s->window_at ||
        offset + FRAME_BYTES_MAX > s->window_at + (int64_t)s->window_size) {
        size_t got = audio_bytes_read(s->bytes, offset, s->window, WINDOW);
        s->window_at = offset;
        s->window_size = MIN(got + FRAME_BYTES_MAX, (size_t)WINDOW);
        memset(s->window + got, 0, s->window_size - got);
    }
    return s->window + (offset - s->window_at);
}

static bool is_mpeg_1(const unsigned char *header)
{
    return (header[1] >> 3 & 3) == 3;
}

/* The frame's size, or 0 unless this is the header of a layer III frame. */
static int32_t frame_bytes(const unsigned char *header)
{
    static const int32_t kilobits[2][16] = {
        {0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160},
        {0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320}};
    static const int32_t rates[4][4] = {
        {11025, 12000, 8000}, {0}, {22050, 24000, 16000}, {44100, 48000, 32000}};
    int32_t rate = rates[header[1] >> 3 & 3][header[2] >> 2 & 3];
    int32_t bits = 1000 * kilobits[is_mpeg_1(header)][header[2] >> 4];
    if (header[0] != 0xff || (header[1] & 0xe6) != 0xe2 || rate == 0 || bits == 0)
        return 0;
    return (is_mpeg_1(header) ? 144 : 72) * bits / rate + (header[2] >> 1 & 1);
}

static int32_t tag_offset(const unsigned char *header)
{
    bool is_mono = header[3] >> 6 == 3;
    return HEADER + (is_mpeg_1(header) ? (is_mono ? 17 : 32) : (is_mono ? 9 : 17));
}

static int64_t after_id3(struct scanner *s, int64_t offset)
{
    for (const unsigned char *at = look(s, offset); memcmp(at, "ID3", 3) == 0; at = look(s, offset))
        offset += ID3_HEADER + ((at[6] & 0x7f) << 21 | (at[7] & 0x7f) << 14 | (at[8] & 0x7f) << 7 |
                                (at[9] & 0x7f));
    return offset;
}

/* The offset of the first frame before `end`, or -1. Other bytes can look like one header, but not
 * like several in a row. */
static int64_t find_frames(struct scanner *s, int64_t offset, int64_t end)
{
    enum { IN_A_ROW = 3 };
    for (offset = after_id3(s, offset); offset < end; offset = after_id3(s, offset + 1)) {
        int found = 0;
        for (int64_t at = offset; found < IN_A_ROW && frame_bytes(look(s, at)) > 0; found++)
            at += frame_bytes(look(s, at));
        if (found == IN_A_ROW)
            return offset;
    }
    return -1;
}

/* Returns -1 if the last frame is truncated. */
static int64_t count_frames(struct scanner *s, int64_t offset)
{
    int64_t count = 0;
    while (offset >= 0 && offset < s->bytes->size) {
        int32_t length = frame_bytes(look(s, offset));
        count += length > 0;
        offset = length > 0 ? offset + length : find_frames(s, offset, s->bytes->size);
    }
    return offset > s->bytes->size ? -1 : count;
}

struct tag {
    bool is_present; /* so the frame holds no sound */
    int64_t frames;  /* 0 if it does not say */
    bool has_delay;
};

static struct tag read_tag(const unsigned char *frame)
{
    enum { VBRI_AT = 36, CONTENTS_BYTES = 100 };
    const unsigned char *at = frame + tag_offset(frame);
    if (memcmp(at, "Xing", 4) != 0 && memcmp(at, "Info", 4) != 0)
        return (struct tag){.is_present = memcmp(frame + VBRI_AT, "VBRI", 4) == 0};
    int flags = at[TAG_FLAGS];
    const unsigned char *n = at + TAG_FRAMES;
    const unsigned char *lame = n + (flags & 1 ? 4 : 0) + (flags & 2 ? 4 : 0) +
                                (flags & 4 ? CONTENTS_BYTES : 0) + (flags & 8 ? 4 : 0);
    return (struct tag){true, flags & 1 ? (int64_t)n[0] << 24 | n[1] << 16 | n[2] << 8 | n[3] : 0,
                        *lame != 0};
}

static void insert_tag(struct audio_bytes *bytes, int64_t first, const unsigned char *like,
                       int64_t frames)
{
    /* No checksum, no padding, and the highest bit rate, so that there is room. */
    unsigned char frame[FRAME_BYTES_MAX] = {0xff, like[1] | 1, (like[2] & 0x0c) | 0xe0, like[3]};
    unsigned char *tag = frame + tag_offset(frame);
    memcpy(tag, "Xing", sizeof "Xing");
    tag[TAG_FLAGS] = 1;
    for (int i = 0; i < 4; i++)
        tag[TAG_FRAMES + i] = (unsigned char)(frames >> (24 - 8 * i));
    unsigned char *lame = tag + TAG_FRAMES + 4;
    memcpy(lame, "LAME3.100", sizeof "LAME3.100");
    lame[LAME_DELAY] = ENCODER_DELAY >> 4;
    lame[LAME_DELAY + 1] = (ENCODER_DELAY & 0xf) << 4 | DECODER_DELAY >> 8;
    lame[LAME_DELAY + 2] = DECODER_DELAY & 0xff;
    audio_bytes_replace_start(bytes, first, frame, (size_t)frame_bytes(frame));
}

static struct diagnosis inspect(struct scanner *s, struct audio_bytes *bytes)
{
    int64_t start = after_id3(s, 0);
    int64_t first = find_frames(s, start, start + JUNK_BYTES_MAX);
    if (first < 0)
        return (struct diagnosis){0};
    struct tag tag = read_tag(look(s, first));
    int64_t audio_file = first + (tag.is_present ? frame_bytes(look(s, first)) : 0);
    int64_t frames = count_frames(s, audio_file);
    if (frames < 0 || frames + 1 < tag.frames)
        return (struct diagnosis){AUDIO_CUT_SHORT, NULL};
    if (tag.has_delay && tag.frames > 0 && frames <= tag.frames) {
        audio_bytes_replace_start(bytes, first, "", 0);
        return (struct diagnosis){0};
    }
    insert_tag(bytes, audio_file, look(s, audio_file), frames);
    return (struct diagnosis){
        NULL, "is an MP3 file with no true LAME tag, so the usual delay of 1,105 samples is taken "
              "off; other programs may show it that much later, and WAV or FLAC would be sure"};
}

struct diagnosis mp3_inspect(struct audio_bytes *bytes)
{

    const char *start = buffer_text(&bytes->head);
    static const char *const others[] = {"fLaC", "FORM", "NIST", "RF64",
                                         "RIFX", "riff", "caff", ".snd"};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        if (strncmp(start, others[i], strlen(others[i])) == 0)
            return (struct diagnosis){0};
    }
    struct scanner *s = mem_alloc(1, sizeof *s);
    s->bytes = bytes;
    struct diagnosis diagnosis = inspect(s, bytes);
    free(s);
    return diagnosis;
}
