/* libsndfile opens a truncated file as a shorter one, and stops early in one whose header is
 * unfinished or that is several files joined. These compare what it found with the file's size. */
#ifndef DROVER_CORPUS_AUDIO_TRUNCATION_H
#define DROVER_CORPUS_AUDIO_TRUNCATION_H

#include "corpus/audio/audio_bytes.h"

/* Phrases that follow a file's name. */
#define AUDIO_CUT_SHORT "is cut short; copy it again"
#define AUDIO_JOINED "is several recordings joined byte by byte; convert it to one WAV or FLAC file"

/* Call these straight after libsndfile has tried the file. The first returns a phrase, or NULL;
 * its `file` is NULL where FFmpeg is to decode. */
const char *truncation_find(const struct audio_bytes *bytes, SNDFILE *file, const SF_INFO *info);
/* True if a WAV file's samples go on past the length in its header, which is then mended, so that
 * the file must be opened again. `note` is set unless that length was a placeholder. */
bool truncation_mend_wav(struct audio_bytes *bytes, const char **note);

/* The size that a WAV file states for itself, or the real one if it states none or is no WAV. */
int64_t truncation_stated_bytes(const struct audio_bytes *bytes);

#endif
