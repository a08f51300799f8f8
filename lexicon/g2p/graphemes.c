#include "lexicon/g2p/graphemes.h"

#include <unicode/unorm2.h>
#include <unicode/ustring.h>

int32_t graphemes_of(const char *word, int32_t codes[G2P_LETTERS_MAX])
{
    int32_t count = 0;
    for (; count < G2P_LETTERS_MAX && (signed char)word[count] > 0; count++)
        codes[count] = word[count] + (word[count] >= 'A' && word[count] <= 'Z' ? 'a' - 'A' : 0);
    if (!word[count])
        return count;
    enum { UNITS = 2 * G2P_LETTERS_MAX };
    UChar one[UNITS];
    UChar other[UNITS];
    UErrorCode status = U_ZERO_ERROR;
    u_strFromUTF8(one, UNITS, &count, word, -1, &status);
    count = u_strToLower(other, UNITS, one, count, "", &status);
    count = unorm2_normalize(unorm2_getNFDInstance(&status), other, count, one, UNITS, &status);
    u_strToUTF32(codes, G2P_LETTERS_MAX, &count, one, count, &status);
    return U_SUCCESS(status) ? count : 0;
}
