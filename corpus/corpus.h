/* A corpus as a list of utterances, from a folder of recordings or from a Kaldi data folder.
 * Reading it takes in every transcript and the header of every recording. */
#ifndef DROVER_CORPUS_CORPUS_H
#define DROVER_CORPUS_CORPUS_H

#include "base/json.h"
#include "corpus/audio/audio.h"
#include "corpus/kaldi/listing.h"
#include "corpus/remarks.h"

/* Where an utterance's audio or features are, and where its result goes. Unused strings are "". */
struct utterance_source {
    struct audio_source audio;  /* its path is "" if there is none to use */
    struct rxfilename features; /* likewise */
    int64_t bytes, stamp;       /* size and change time, to detect edits */
    const char *recording;      /* its id */
    const char *file;           /* of its TextGrid, below textgrids/ and with no extension */
    const char *note;           /* what the user should know of how it was read */
    /* The utterances of a TextGrid transcript follow one another, tier by tier. */
    int32_t tier;     /* from 1; otherwise 0 */
    const char *grid; /* the TextGrid's text, in its first utterance alone */
    double recording_seconds;
};

struct corpus_item {
    const char *id, *speaker;
    const char *problem; /* "" if there is none */
    const char *text;    /* valid UTF-8; NULL if there is no transcript */
    const char *place;   /* of the text, for messages */
    double seconds;
    int32_t rate;
    struct utterance_source source;
};

/* Describes a corpus that is read from a feats.scp, and not from audio. */
struct given_features {
    int32_t dim; /* 0 if it is audio */
    bool is_filterbank;
    double frame_shift_ms;
};

/* Start from {0}; release with free(items.items). All else lives in the arena. */
struct corpus {
    VECTOR(struct corpus_item) items;
    struct given_features given;
    struct remarks remarks;
    /* Each item stands for a recording whose files have not been opened. Its audio has only a path,
     * and unless it has text, its place is the transcript's path or "". */
    bool is_unread;
};

struct corpus_options {
    const char *folder;
    const json_t *recipe; /* for the lexicon, the frame shift, and the keys under `input` */
    bool needs_text, prefers_features;
};

int corpus_read(const struct corpus_options *options, struct arena *arena, struct corpus *corpus,
                struct error *err);

/* The two halves of corpus_read(). The second may be given any run of the first one's items. */
int corpus_list(const struct corpus_options *options, struct arena *arena, struct corpus *corpus,
                struct error *err);
void corpus_read_listed(const json_t *recipe, struct arena *arena, struct corpus *corpus);

/* Why input.tiers or input.folder can have no effect on the recipe's corpora, with a remedy. NULL
 * for any other key, and for a corpus that this host cannot read. */
const char *corpus_why_no_effect(const json_t *recipe, const char *key);

/* An item with no sound yet. */
struct corpus_item corpus_item_new(const char *id, const char *speaker);

#endif
