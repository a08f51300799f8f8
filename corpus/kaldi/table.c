#include "corpus/kaldi/table.h"

#include "base/progress.h"
#include "base/text.h"

#include <string.h>

void kaldi_table_open(struct kaldi_table *table, const char *path, bool is_scp, const char *base)
{
    table->is_listed = is_scp;
    table->place = (struct rxfilename){.last = {-1, -1}};
    if (!is_scp) {
        ark_open(&table->ark, path, 0);
        return;
    }
    path = strcmp(path, "-") == 0 ? "/dev/stdin" : arena_strdup(&table->arena, path);
    table->search_path = search_path_for(path, base, &table->arena);
    table->ark.failed = listing_read(&table->listing, path, "", &table->ark.failure) != 0;
}

void kaldi_table_close(struct kaldi_table *table)
{
    ark_close(&table->ark);
    listing_free(&table->listing);
    arena_free(&table->arena);
    arena_free(&table->scratch);
    table->next = 0;
}

void ark_seek_object(struct ark *ark, const struct rxfilename *place, const char *key)
{
    ark_open(ark, place->path, place->offset);
    buffer_add_text(&ark->key, key);
    ark_begin_object(ark);
    progress_tick();
}

static bool next_listed(struct kaldi_table *t)
{
    if (t->ark.failed || t->next == t->listing.entries.count)
        return false;
    const char *key = t->listing.keys.names[t->next];
    const struct listing_entry *entry = &t->listing.entries.items[t->next++];
    arena_free(&t->scratch);
    const char *problem =
        entry->duplicate_line                 ? "is listed again further on; drop one"
        : rxfilename_is_command(entry->value) ? "is a command; write its output to an archive first"
        : !*entry->value || !rxfilename_parse(entry->value, &t->scratch, &t->place)
            ? "is not followed by PATH:OFFSET; correct the line"
            : NULL;
    if (problem) {
        t->ark.failed = true;
        error_set(&t->ark.failure, FAULT_INPUT, "%s:%d: '%.*s' %s", t->listing.path, entry->line,
                  text_fit(key, 80), key, problem);
        return false;
    }
    t->place.path = search_path_resolve(&t->search_path, t->place.path, &t->scratch);
    ark_seek_object(&t->ark, &t->place, key);
    return !t->ark.failed;
}

bool kaldi_table_next(struct kaldi_table *table)
{
    if (table->is_listed)
        return next_listed(table);
    if (!ark_next_key(&table->ark))
        return false;
    ark_begin_object(&table->ark);
    return !table->ark.failed;
}

void matrix_read_part(struct ark *ark, const struct rxfilename *place, struct matrix *matrix)
{
    /* Ranges are made from times, so Kaldi lets them run a little over. */
    enum { ROWS_OVER_MAX = 3 };
    struct matrix *m = matrix;
    matrix_read(ark, m);
    if (place->last[0] < 0 && place->last[1] < 0)
        return;
    if (place->first[0] >= m->rows || place->last[0] - ROWS_OVER_MAX >= m->rows ||
        place->last[1] >= m->columns)
        ark_fail(ark,
                 "has %d rows of %d columns, and its range lies outside them; correct the scp file",
                 m->rows, m->columns);
    int32_t end = place->last[0] < 0 ? m->rows : MIN(place->last[0] + 1, m->rows);
    size_t rows = ark->failed ? 0 : (size_t)(end - place->first[0]);
    size_t columns =
        ark->failed
            ? 0
            : (size_t)(place->last[1] < 0 ? m->columns : place->last[1] + 1 - place->first[1]);
    for (size_t row = 0; row < rows; row++)
        memmove(m->values.items + row * columns,
                m->values.items + ((size_t)place->first[0] + row) * (size_t)m->columns +
                    place->first[1],
                columns * sizeof(float));
    m->rows = (int32_t)rows;
    m->columns = (int32_t)columns;
    m->values.count = rows * columns;
}
