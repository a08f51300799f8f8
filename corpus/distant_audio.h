/* Opens a recording on another host in place, so that reading its header does not copy it all. */
#ifndef DROVER_CORPUS_DISTANT_AUDIO_H
#define DROVER_CORPUS_DISTANT_AUDIO_H

#include <sndfile.h>
#include <stdint.h>

struct distant_audio {
    const char *path;
    int64_t bytes, position;
};

/* NULL if the file is at hand, or does not open in this way. `file` must outlive the result. */
SNDFILE *distant_audio_open(struct distant_audio *file, const char *path, SF_INFO *info);

#endif
