#include "lexicon/g2p/letter_phones.h"

#include "base/text.h"

#include <string.h>
#include <unicode/uchar.h>
#include <unicode/ustring.h>

#include "lexicon/g2p/graphemes.h"

/* An accent stays with its letter. A mark with a place of its own, such as an Indic vowel sign, and
 * each part of a Hangul syllable, is a phone. */
static int32_t letters_of(const char *word, struct symbols *names, int32_t *letters)
{
    int32_t codes[G2P_LETTERS_MAX];
    int32_t length = graphemes_of(word, codes);
    int32_t count = 0;
    for (int32_t at = 0, end = 1; at < length; at = end++) {
        while (end < length && u_getCombiningClass(codes[end]) >= 200)
            end++;
        if (u_isdigit(codes[at]))
            return 0;
        if (!(U_GET_GC_MASK(codes[at]) & (U_GC_L_MASK | U_GC_M_MASK)))
            continue;
        UChar units[2 * G2P_LETTERS_MAX];
        char bytes[4 * G2P_LETTERS_MAX];
        int32_t size = 0;
        UErrorCode status = U_ZERO_ERROR;
        u_strFromUTF32(units, COUNT_OF(units), &size, codes + at, end - at, &status);
        u_strToUTF8(bytes, sizeof bytes, &size, units, size, &status);
        SCOPED(buffer_free) struct buffer composed = {0};
        letters[count++] = symbols_add(names, text_key(bytes, (size_t)size, KEEP_CASE, &composed));
    }
    return count;
}

void letter_phones_add(struct lexicon *lexicon, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        int32_t letters[G2P_LETTERS_MAX];
        int32_t length = letters_of(words[i], &lexicon->phones, letters);
        if (length > 0)
            lexicon_add(lexicon, symbols_add(&lexicon->words, words[i]), letters,
                        &(struct pronunciation){.length = length, .probability = 1});
    }
}
