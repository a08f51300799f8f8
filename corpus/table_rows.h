/* Lists a corpus from its tables, whatever their formats.
 *
 * id:      the table's own, where the format has ids. Otherwise the recording's name as the table
 *          gives it, without the extension, and for a part of it then _START-END in milliseconds.
 * speaker: the table's, or else the recording's folder. */
#ifndef DROVER_CORPUS_TABLE_ROWS_H
#define DROVER_CORPUS_TABLE_ROWS_H

#include "corpus/corpus.h"

int table_rows_list(const struct corpus_options *options, struct arena *arena,
                    struct corpus *corpus, struct error *err);

#endif
