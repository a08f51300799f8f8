#include "worker/formats.h"

const struct format_info FORMATS[FORMAT_COUNT] = {
    [FORMAT_RECORDINGS] = {{"recordings", 1}, false},
    [FORMAT_TRANSCRIPTS] = {{"transcripts", 1}, true},
    [FORMAT_VOCABULARY] = {{"vocabulary", 1}, false},
    [FORMAT_LANG] = {{"lang", 1}, false},
    [FORMAT_GRAPHS] = {{"graphs", 1}, true},
    [FORMAT_FEATURES] = {{"features", 1}, true},
    [FORMAT_SPEAKER_SUMS] = {{"sums", 1}, false},
    [FORMAT_SPEAKERS] = {{"speakers", 1}, true},
    [FORMAT_SEEDS] = {{"seeds", 1}, false},
    [FORMAT_STATISTICS] = {{"statistics", 1}, false},
    [FORMAT_MODEL] = {{"model", 1}, false},
    [FORMAT_ALIGNMENTS] = {{"alignments", 1}, false},
    [FORMAT_EGS] = {{"egs", 1}, false},
    [FORMAT_HELD_OUT] = {{"held_out", 1}, true},
    [FORMAT_CHECKPOINT] = {{"checkpoint", 1}, false},
    [FORMAT_REPLICAS] = {{"replicas", 1}, false},
    [FORMAT_TABLES] = {{"tables", 1}, false},
};
