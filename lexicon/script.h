/* What the writing systems have to say about finding words. A mark's `letter` is the character
 * that it sits on, in lower case. */
#ifndef DROVER_LEXICON_SCRIPT_H
#define DROVER_LEXICON_SCRIPT_H

#include <stdbool.h>
#include <stdint.h>

bool script_is_mark(int32_t code);
/* Whether a character never tells words apart, as Arabic's tatweel, which only stretches them. */
bool script_is_ornament(int32_t letter, int32_t code);

/* A set of the accents that show stress in some languages and make other letters in others. */
typedef uint32_t latin_accents;

/* Those that a decomposed text has. */
latin_accents script_latin_accents(const char *text);
/* Whether this is a stress mark, a vowel point or the like. The accents in `spelling` are not. */
bool script_mark_is_optional(int32_t letter, int32_t code, latin_accents spelling);

/* Whether any of the text is in a script that is written without spaces. */
bool script_lacks_spaces(const char *start, const char *end);
/* The first place after `start` at which a word can end: after one character of such a script with
 * all that leans on it, or after a whole run of other characters. */
const char *script_next_break(const char *start, const char *end);

#endif
