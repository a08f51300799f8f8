/* Reading the lines of OUTPUT_SOURCES (schemas/paths.h), and the sound that they name. */
#ifndef DROVER_MONITOR_SOURCES_H
#define DROVER_MONITOR_SOURCES_H

#include "monitor/answers.h"

/* An utterance is shown and sent so much at a time. */
#define WINDOW_SECONDS 20.0

enum { FILE_BYTES_MAX = INT32_MAX };

/* Reads a table that is whole, or else its parts in turn, without their headers. */
void rows_read(const char *folder, const char *stem, const char *extension, bool has_header,
               struct buffer *rows);
/* Cells that the line lacks are "". */
void row_split(const char *line, char **cells, size_t count, struct arena *arena);
/* The nearest time that a recording can have. */
double seconds_bounded(double seconds);

/* Writes the window from q->from as a WAV file. The four `cells` are the audio's path, offset,
 * channel and start, and `corpus_key` is the recipe's key for the corpus that it must belong to. */
int sound_write(const struct monitor_request *q, const char *corpus_key, char *const *cells,
                double seconds, struct buffer *out);

#endif
