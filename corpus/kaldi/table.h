/* Goes through a Kaldi table: an archive, or the places that an scp file lists. */
#ifndef DROVER_CORPUS_KALDI_TABLE_H
#define DROVER_CORPUS_KALDI_TABLE_H

#include "corpus/kaldi/listing.h"
#include "corpus/kaldi/matrix.h"

/* Start from {0}, and close after a failure too. */
struct kaldi_table {
    struct ark ark; /* stands at the present object; its key and its failure are the table's */
    struct rxfilename place;
    bool is_listed;
    struct listing listing;
    struct search_path search_path;
    struct arena arena, scratch;
    size_t next;
};

/* `base` is as for search_path_for(). */
void kaldi_table_open(struct kaldi_table *table, const char *path, bool is_scp, const char *base);
void kaldi_table_close(struct kaldi_table *table);
/* False at the end, or on failure. */
bool kaldi_table_next(struct kaldi_table *table);

/* Goes to the object at a place. `key` is for messages. */
void ark_seek_object(struct ark *ark, const struct rxfilename *place, const char *key);
/* matrix_read(), and then the place's ranges. */
void matrix_read_part(struct ark *ark, const struct rxfilename *place, struct matrix *matrix);

#endif
