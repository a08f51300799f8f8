/* Reads text as people save it, into UTF-8 with no byte-order mark, no NUL and "\n" for every line
 * end.
 *
 * `encoding` is one of ICU's names. With "" or "auto", it is that of the byte-order mark, or else
 * UTF-8. */
#ifndef DROVER_BASE_FILES_TEXT_FILE_H
#define DROVER_BASE_FILES_TEXT_FILE_H

#include "base/buffer.h"
#include "base/error.h"
#include "base/text.h"

#define TEXT_ENCODING_REMEDY "save the file as UTF-8, or name its encoding, as in --encoding latin1"

/* A line that does not decode fails text_is_valid(), so that a caller can pass over or name it. In
 * UTF-8 its bytes are kept. */
int text_read_file(const char *path, const char *encoding, size_t bytes_max, struct buffer *out,
                   struct error *err);
/* As text_read_file(), but a line that does not decode is a failure. */
int text_read_valid_file(const char *path, const char *encoding, size_t bytes_max,
                         struct buffer *out, struct error *err);

/* As text_read_valid_file() for a file of any size, plain or gzipped, or "-" for standard input.
 * `take` gets each line, which it may change, and ends the reading by failing. */
int text_read_lines(const char *path, const char *encoding,
                    int (*take)(void *context, char *line, struct error *err), void *context,
                    struct error *err);

/* The same for one of a run's inputs (base/files/inputs.h), but like text_read_file() it keeps
 * lines that do not decode. Blank lines are taken too. A line ends only at CR or LF, and has at
 * most 64 MiB. */
int text_read_input_lines(const char *path, const char *encoding,
                          int (*take)(void *context, char *line, struct error *err), void *context,
                          struct error *err);

bool text_encoding_is_known(const char *encoding);
/* What a line that does not decode is "not", for a message. */
const char *text_encoding_name(const char *encoding);

#endif
