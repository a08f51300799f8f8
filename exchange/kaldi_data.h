/* The keys and the text tables of a Kaldi data folder. */
#ifndef DROVER_EXCHANGE_KALDI_DATA_H
#define DROVER_EXCHANGE_KALDI_DATA_H

#include "graph/alignment.h"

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
void data_keys_free(struct data_keys *keys);

void data_add_lines(const struct data_key *key, const struct transcript *transcript,
                    struct buffer *text, struct buffer *utt2spk);
/* Cuts up the lines of utt2spk, which may be in any order. */
void data_write_spk2utt(struct buffer *utt2spk, struct buffer *out);

/* phones.txt, and each frame's phone by its number there. */
void data_write_phones(const struct symbols *phones, struct buffer *out);
const int32_t *data_phone_ids(const struct alignment *alignment, struct arena *arena);

#endif
