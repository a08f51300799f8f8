/* Lines, fields and Unicode. All strings here are UTF-8. */
#ifndef DROVER_BASE_TEXT_H
#define DROVER_BASE_TEXT_H

#include "base/buffer.h"
#include "base/memory.h"

/* Cuts the next line out of *cursor in place. NULL at the end. */
char *text_next_line(char **cursor);
/* Cuts the next field, delimited by any Unicode space, out of *cursor in place. NULL at the end. */
char *text_next_field(char **cursor);

bool text_is_valid(const char *text);
/* The bytes before the first invalid one. */
size_t text_valid_length(const char *text);
/* The bytes of the longest start that has at most `bytes_max` and parts no letter from its marks.
 * It is for "%.*s". */
int text_fit(const char *text, size_t bytes_max);
/* Skips what is left of a character in a text whose start was cut off. */
const char *text_skip_partial(const char *text);
/* The code point at `text` and its length in bytes; an invalid byte gives U+FFFD and 1. */
size_t text_decode(const char *text, int32_t *code);
/* Appends `text` with each invalid byte written as %XX. */
void text_add_repaired(struct buffer *out, const char *text);

bool text_is_space(int32_t code);
bool text_is_punctuation(int32_t code);
/* Control and format characters that have no part in spelling, such as the soft hyphen. */
bool text_is_invisible(int32_t code);
/* All that has no shape of its own, also the joiners and variation selectors. */
bool text_is_ignorable(int32_t code);

/* Turkish and Azerbaijani pair I with a dotless i, and i with a dotted I. */
enum text_case { KEEP_CASE, FOLD_CASE, FOLD_TURKIC_CASE };

/* Replaces `key` with the form under which spellings are compared: NFC, one kind of apostrophe and
 * of hyphen, and no invisible characters. Only KEEP_CASE keeps the joiners. Returns the contents of
 * `key`. */
const char *text_key(const char *text, size_t length, enum text_case mode, struct buffer *key);

/* Replaces `out` with the text in NFKD, and returns its contents. */
const char *text_decompose(const char *text, struct buffer *out);

/* Whether this is a BCP 47 tag, such as "tr", "yue" or "pt-BR". */
bool text_language_is_known(const char *language);

/* Edit distance in bytes, for suggesting a near name. */
size_t text_distance(const char *a, const char *b);

#endif
