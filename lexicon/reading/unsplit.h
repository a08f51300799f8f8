/* Tells a dictionary whose pronunciations are not split into phones, as many made for people are.
 * Each pronunciation would be taken for one phone, and a model would learn nothing of use. */
#ifndef DROVER_LEXICON_READING_UNSPLIT_H
#define DROVER_LEXICON_READING_UNSPLIT_H

#include "lexicon/lexicon.h"

/* Fails, with the remedy, if most entries are so. */
int unsplit_refuse(const struct lexicon *lexicon, const char *path, struct error *err);

#endif
