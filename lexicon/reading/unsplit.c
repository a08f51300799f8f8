#include "lexicon/reading/unsplit.h"

#include "base/text.h"

#include <string.h>

static size_t count_characters(const char *text)
{
    size_t count = 0;
    for (; *text; count++)
        text += text_decode(text, &(int32_t){0});
    return count;
}

static bool ends_in(const char *text, const char *marks)
{
    return strchr(marks, text[strlen(text) - 1]);
}

enum shape { SHAPE_UNCLEAR, SHAPE_SPLIT, SHAPE_UNSPLIT, SHAPE_NAMED, SHAPE_ENCLOSED, SHAPES };

/* A short word may well be one phone or syllable, and a whole-word model is named after its word.
 */
static enum shape shape_of(const struct lexicon *lexicon, const struct pronunciation *entry)
{
    const char *word = lexicon->words.names[entry->word];
    const int32_t *phones = lexicon_phones(lexicon, entry);
    const char *first = lexicon->phones.names[phones[0]];
    const char *last = lexicon->phones.names[phones[entry->length - 1]];
    if (phones[0] < lexicon->first_speech_phone || strchr("[<", *word))
        return SHAPE_UNCLEAR;
    if (strchr("/[", *first) && ends_in(last, "/]"))
        return SHAPE_ENCLOSED;
    if (entry->length > 1 && !(first[1] && ends_in(first, ",")))
        return SHAPE_SPLIT;
    if (count_characters(word) < 2 || count_characters(first) < 3)
        return SHAPE_UNCLEAR;
    return strcasestr(first, word) ? SHAPE_NAMED : SHAPE_UNSPLIT;
}

int unsplit_refuse(const struct lexicon *lexicon, const char *path, struct error *err)
{
    size_t counts[SHAPES] = {0};
    const struct pronunciation *examples[SHAPES] = {0};
    for (size_t i = lexicon->pronunciations.count; i > 0; i--) {
        enum shape shape = shape_of(lexicon, &lexicon->pronunciations.items[i - 1]);
        counts[shape]++;
        examples[shape] = &lexicon->pronunciations.items[i - 1];
    }
    /* Where spelling follows sound, many an unsplit pronunciation looks like its word's name. */
    enum { NAMED_SHARE = 10 };
    enum shape shape =
        counts[SHAPE_ENCLOSED] > counts[SHAPE_UNSPLIT] ? SHAPE_ENCLOSED : SHAPE_UNSPLIT;
    if (!examples[shape] ||
        counts[shape] <= MAX(counts[SHAPE_SPLIT] + counts[SHAPE_NAMED] / NAMED_SHARE, 1U))
        return 0;
    const char *word = lexicon->words.names[examples[shape]->word];
    return fail(err, FAULT_INPUT,
                "%s:%d: the pronunciation of '%.*s' is %s, like most here; put spaces between the "
                "phones, with no slashes or brackets, and each variant on a line of its own, as in "
                "'cat k æ t'",
                path, examples[shape]->line, text_fit(word, 60), word,
                shape == SHAPE_ENCLOSED ? "in slashes or brackets" : "not split into phones");
}
