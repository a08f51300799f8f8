/* Checks for damage that libsndfile ignores: it opens a truncated file as a shorter one, and stops
 * early in one whose header is unfinished or that is several files joined. */
#ifndef DROVER_CORPUS_AUDIO_CONTAINERS_H
#define DROVER_CORPUS_AUDIO_CONTAINERS_H

#include "corpus/audio/audio_bytes.h"

#define AUDIO_CUT_SHORT "is cut short; copy it again"

/* Either may be NULL. Each is a phrase that follows the file's name. */
struct diagnosis {
    const char *problem, *note;
};

/* Call before decoding. Mends the header where it can. A WAV file that `is_embedded` in an archive
 * ends where its header says. */
struct diagnosis container_inspect(struct audio_bytes *bytes, bool is_embedded);
/* Call once libsndfile has opened the file. */
bool container_is_cut_short(const struct audio_bytes *bytes, SNDFILE *file, const SF_INFO *info);

#endif
