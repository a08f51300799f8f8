/* Decoding through FFmpeg's libraries, which are loaded when the first file needs them. FFmpeg is
 * given the bytes of one recording and no name, and can open nothing else.
 *
 * frame: one sample of each channel, as in libsndfile. Frame 0 is where a player starts: after any
 * encoder delay or edit that the file records, or at the first picture if that comes earlier. */
#ifndef DROVER_CORPUS_AUDIO_FFMPEG_H
#define DROVER_CORPUS_AUDIO_FFMPEG_H

#include "corpus/audio/audio_bytes.h"

struct ffmpeg_file;

/* Fills in the rate, channels and frames of `info`, from the packets' time stamps. It stops
 * counting beyond AUDIO_HOURS_MAX. `bytes` must outlive the result. Messages call the file `name`,
 * and give `why_unknown` if FFmpeg does not know its format. */
struct ffmpeg_file *ffmpeg_open(const struct audio_bytes *bytes, const char *name,
                                const char *why_unknown, SF_INFO *info, struct error *err);
void ffmpeg_close(struct ffmpeg_file *file);

/* As sf_readf_float(): a damaged file gives fewer frames than `info` promised. */
int64_t ffmpeg_read(struct ffmpeg_file *file, float *block, int64_t frames);
/* The next read starts at frame 0. */
void ffmpeg_rewind(struct ffmpeg_file *file);

#endif
