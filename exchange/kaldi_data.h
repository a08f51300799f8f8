/* The keys, the text tables and the archives' objects of a Kaldi data folder. */
#ifndef DROVER_EXCHANGE_KALDI_DATA_H
#define DROVER_EXCHANGE_KALDI_DATA_H

#include "acoustic/shard.h"
#include "corpus/kaldi/matrix.h"

#include <stdio.h>

struct data_key {
    const char *id, *speaker;
    int32_t index;                 /* the caller's own */
    const char *key, *speaker_key; /* from data_keys_make() */
};

/* Start from {0}. */
struct data_keys {
    VECTOR(struct data_key) all;
    struct arena names;
};

/* Makes the keys, and sorts by them. A key is the id; or, unless `joint` is "", the speaker, that,
 * and the id. */
void data_keys_make(struct data_keys *keys, const char *joint);
/* The plainest joint with which the keys sort as their speakers do, which Kaldi needs. */
const char *data_keys_choose_joint(struct data_keys *keys);
/* Adds each speaker's first and last of `all`, which lead to the same joint as all do. */
void data_keys_add_deciding(struct data_keys *keys, struct data_keys *all);
void data_keys_free(struct data_keys *keys);

void data_add_lines(const struct data_key *key, const struct transcript *transcript,
                    struct buffer *text, struct buffer *utt2spk);
/* Reads a sorted utt2spk from its start. Returns -1 with errno set if that file is in error. */
int data_write_spk2utt(FILE *utt2spk, FILE *out);
void data_write_phones(const struct symbols *phones, struct buffer *out);

enum data_archive {
    ARCHIVE_MFCC,
    ARCHIVE_FBANK,
    ARCHIVE_PDFS,
    ARCHIVE_PHONES /* each frame's phone, by its number in phones.txt */
};

/* Kaldi gets every frame, as if none had been merged. */
void data_write_object(struct buffer *out, enum data_archive archive, const struct shard *shard,
                       const struct utterance *u, enum matrix_form form);

#endif
