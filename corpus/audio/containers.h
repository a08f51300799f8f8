/* What libsndfile lets pass: it opens a file that is cut short as a shorter one, and stops early in
 * one whose header is unfinished or that is several files joined. */
#ifndef DROVER_CORPUS_AUDIO_CONTAINERS_H
#define DROVER_CORPUS_AUDIO_CONTAINERS_H

#include "corpus/audio/audio_bytes.h"

#define AUDIO_CUT_SHORT "is cut short; copy it again"

/* Either may be NULL. Each is a phrase that follows the file's name. */
struct diagnosis {
    const char *problem, *note;
};

/* Before decoding. It mends what it can. A WAV file that `is_embedded` in an archive ends where its
 * header says. */
struct diagnosis container_inspect(struct audio_bytes *bytes, bool is_embedded);
/* Once libsndfile has opened it. */
bool container_is_cut_short(const struct audio_bytes *bytes, SNDFILE *file, const SF_INFO *info);

#endif
