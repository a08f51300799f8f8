/* An output of lines that is gathered in any order and written sorted, as Kaldi and sclite need:
 * bytewise by the first field, and a CTM then by channel and time. The lines wait in a file, so
 * memory holds only an index, and the lines of one id. */
#ifndef DROVER_WORKER_JOBS_SORTED_TABLE_H
#define DROVER_WORKER_JOBS_SORTED_TABLE_H

#include "worker/io/outputs.h"

enum line_order { ORDER_AS_ADDED, ORDER_BY_KEY, ORDER_OF_CTM };

/* Neighbouring lines with one first field, which are in order. */
struct line_block {
    const char *key;
    int64_t offset, bytes;
};

struct sorted_table {
    const char *name;
    struct atomic_file file;
    VECTOR(struct line_block) blocks;
    struct arena keys;
    int64_t bytes;
    enum line_order order;
    bool is_disordered;
};

int sorted_table_open(struct sorted_table *table, struct job *job, const char *name,
                      enum line_order order);
/* `text` is whole lines. */
void sorted_table_add(struct sorted_table *table, const char *text);
/* Writes the output if `status` is 0, and releases the table in any case. Accepts a table of {0}.
 */
int sorted_table_close(struct sorted_table *table, struct job *job, int status);

#endif
