/* An output of lines that is gathered in any order and written sorted, as Kaldi and sclite need:
 * bytewise by the first field, and a CTM then by channel and time. The lines go to a file. Only if
 * they came out of order is it indexed and copied, with the lines of one id in memory. */
#ifndef DROVER_WORKER_JOBS_SORTED_TABLE_H
#define DROVER_WORKER_JOBS_SORTED_TABLE_H

#include "worker/io/outputs.h"

enum line_order { ORDER_AS_ADDED, ORDER_BY_KEY, ORDER_OF_CTM };

struct sorted_table {
    const char *name;
    struct atomic_file file;
    struct buffer last_key;
    enum line_order order;
    bool is_disordered;
    /* Set after opening, for a table so large that waiting for the disk would hold up the run. */
    bool skips_sync;
};

int sorted_table_open(struct sorted_table *table, struct job *job, const char *name,
                      enum line_order order);
/* `text` is whole lines. */
bool lines_are_ordered(const char *text, enum line_order order);
void sorted_table_add(struct sorted_table *table, const char *text);
/* For lines that another job has already given to lines_are_ordered(). */
void sorted_table_add_judged(struct sorted_table *table, const char *text, bool is_ordered);
/* Puts the lines in order, after which the table's stream can be read from its start. */
int sorted_table_sort(struct sorted_table *table, struct job *job);
/* Writes the output if `status` is 0, and releases the table in any case. Accepts a table of {0}.
 */
int sorted_table_close(struct sorted_table *table, struct job *job, int status);

#endif
