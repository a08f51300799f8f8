/* MP3 has no header. A decoder learns the length, and the encoder's delay, from a LAME tag in the
 * first frame. With none, libsndfile decodes 1,105 samples late, and may stop at a length that it
 * has guessed. */
#ifndef DROVER_CORPUS_AUDIO_MP3_H
#define DROVER_CORPUS_AUDIO_MP3_H

#include "corpus/audio/containers.h"

/* Counts the frames, and gives a file that lacks a true tag one with their number and the usual
 * delay. It leaves other formats alone. */
struct diagnosis mp3_inspect(struct audio_bytes *bytes);

#endif
