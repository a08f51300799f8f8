/* A corpus as a list of utterances, read in two steps.
 *
 * layout: a way of laying a corpus out, such as a folder of recordings or a Kaldi data folder.
 * row:    an item as its layout lists it, without opening a recording or a transcript file. It has
 *         a problem, or audio or features; and its text, or else as its `place` the path of its
 *         transcript or "".
 *
 * Reading rows takes in their transcripts and headers. It is the same for every layout, and any run
 * of rows can be read apart from the others. */
#ifndef DROVER_CORPUS_CORPUS_H
#define DROVER_CORPUS_CORPUS_H

#include "base/json.h"
#include "corpus/audio/audio.h"
#include "corpus/kaldi/listing.h"
#include "corpus/remarks.h"
#include "corpus/row_choice.h"

/* Where an utterance's audio or features are, and where its result goes. Unused strings are "". */
struct utterance_source {
    struct audio_source audio;  /* its path is "" if there is none to use */
    struct rxfilename features; /* likewise */
    int64_t bytes, stamp;       /* size and change time, to detect edits */
    const char *recording;      /* its id */
    const char *file;           /* of its TextGrid, below textgrids/ and with no extension */
    const char *note;           /* what the user should know of how it was read */
    /* The turns of one transcript follow one another, tier by tier. */
    int32_t tier;         /* from 1, or TIER_NONE; 0 if the utterance is all of its file */
    const char *grid;     /* the tiers as a TextGrid's text, in the first turn alone */
    const char *speakers; /* where they change within the utterance: see worker/io/sources.h */
    double recording_seconds;
};

struct corpus_item {
    const char *id, *speaker;
    const char *problem; /* "" if there is none */
    const char *text;    /* valid UTF-8; NULL if there is no transcript */
    const char *place;   /* of the text, for messages */
    double seconds;
    int32_t rate;
    int32_t change_count;
    const struct speaker_change *changes; /* as in struct turn */
    struct utterance_source source;

    /* Of a row that comes from a table. `source_place` is the line that names its audio or
     * features, whose path may then be relative (struct search_path); rows that share it are probed
     * once. `span_place` is where `start` and `end` are written. Otherwise they are "". */
    const char *source_place, *span_place;
    double start, end; /* an end of -1 is the recording's */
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
    const char *folder;
    const char *layout;     /* as it is told to the user; only where the corpus was listed */
    bool is_too_large;      /* to be walked with the options' `names_max`: see corpus/survey.h */
    bool has_too_many_rows; /* for the options' `rows` */
};

struct corpus_options {
    const char *folder;
    const json_t *recipe; /* for the lexicon, the frame shift, and the keys under `input` */
    bool needs_text, prefers_features;
    /* For a layout that is found by walking, as in struct scan_options. */
    size_t names_max;
    const struct buffer *walked;
    struct key_range names;
    /* For a layout that is listed from tables. May be NULL. */
    struct row_choice *rows;
};

int corpus_read(const struct corpus_options *options, struct arena *arena, struct corpus *corpus,
                struct error *err);

/* The two halves of corpus_read(). The second may be given any run of the first one's rows. */
int corpus_list(const struct corpus_options *options, struct arena *arena, struct corpus *corpus,
                struct error *err);
void corpus_read_listed(const json_t *recipe, struct arena *arena, struct corpus *corpus);

/* Whether the corpus is listed by walking its folders, and not from tables. */
bool corpus_is_walked(const char *folder);

/* Why input.tiers or input.folder can have no effect on the recipe's corpora, with a remedy. NULL
 * for any other key, and for a corpus that this host cannot read. */
const char *corpus_why_no_effect(const json_t *recipe, const char *key);

/* An item with no sound yet. */
struct corpus_item corpus_item_new(const char *id, const char *speaker);

#endif
