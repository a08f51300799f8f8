/* Reads text as people save it, into UTF-8 with no byte-order mark, no NUL and "\n" for every line
 * end.
 *
 * UTF-8, UTF-16 and UTF-32 are told from the file itself. `encoding` is iconv's name for that of
 * any other file; "" or "auto" gives none. */
#ifndef DROVER_BASE_FILES_TEXT_FILE_H
#define DROVER_BASE_FILES_TEXT_FILE_H

#include "base/buffer.h"
#include "base/error.h"
#include "base/text.h"

#define TEXT_ENCODING_REMEDY "save the file as UTF-8, or name its encoding, as in --encoding latin1"

/* Bytes that are not UTF-8 are kept, so that a caller can pass over or name single lines. */
int text_read_file(const char *path, const char *encoding, size_t bytes_max, struct buffer *out,
                   struct error *err);
/* As text_read_file(), but a byte that is not UTF-8 is a failure. */
int text_read_valid_file(const char *path, const char *encoding, size_t bytes_max,
                         struct buffer *out, struct error *err);

/* As text_read_valid_file() for a file of any size, plain or gzipped, or "-" for standard input.
 * `take` gets each line, which it may change, and ends the reading by failing. */
int text_read_lines(const char *path, const char *encoding,
                    int (*take)(void *context, char *line, struct error *err), void *context,
                    struct error *err);

/* The same for one of a run's inputs (base/files/inputs.h), but like text_read_file() it keeps
 * bytes that are not UTF-8. Blank lines are taken too. */
int text_read_input_lines(const char *path, const char *encoding,
                          int (*take)(void *context, char *line, struct error *err), void *context,
                          struct error *err);

bool text_encoding_is_known(const char *encoding);

/* Counts of lines. */
struct line_counts {
    size_t all, invalid;
    size_t foreign;       /* valid, and not ASCII */
    size_t first_invalid; /* from 1 */
};

struct line_counts text_count_lines(struct buffer *text);
/* Converts the lines that are not UTF-8, where they fit the encoding. */
void text_convert_invalid_lines(struct buffer *text, const char *encoding);

#endif
