#include "lexicon/phone_class.h"

#include "base/text.h"

#include <stdbool.h>
#include <string.h>
#include <unicode/uchar.h>
#include <unicode/unorm2.h>

static const char *const LETTERS[PHONE_CLASS_COUNT] = {
    [PHONE_CLASS_UNKNOWN] = "",
    [PHONE_CLASS_VOWEL] = "aeiouy@{&æøœɐɑɒɔəɘɚɛɜɝɞɤɨɪɯɵɶʉʊʌʏаеиоуыэюя",
    [PHONE_CLASS_SONORANT] = "mnlrwjŋɲɳɴɱɫɭʎɹɻɾɽʀɥɰʋйлмнр",
    [PHONE_CLASS_SIBILANT] = "szʃʒʂʐɕʑʦʧʤжзсцчшщ",
    [PHONE_CLASS_VOICELESS] = "ptkcqfxhθçɸχħʈʔкптфх",
    [PHONE_CLASS_VOICED] = "bdgvðɡɟɖɣβʁбвгд",
};

/* Without regard to case or accents. */
static enum phone_class phone_class_of_letter(int32_t code)
{
    UErrorCode status = U_ZERO_ERROR;
    UChar parts[8];
    const UNormalizer2 *nfd = unorm2_getNFDInstance(&status);
    /* The cedilla makes another sound of c. */
    if (code != 0xe7 && unorm2_getDecomposition(nfd, code, parts, COUNT_OF(parts), &status) > 0)
        code = parts[0];
    char letter[U8_MAX_LENGTH + 1] = "";
    size_t length = 0;
    U8_APPEND_UNSAFE(letter, length, u_foldCase(code, U_FOLD_CASE_DEFAULT));
    for (enum phone_class phone_class = PHONE_CLASS_VOWEL; phone_class < PHONE_CLASS_COUNT;
         phone_class++) {
        if (strstr(LETTERS[phone_class], letter))
            return phone_class;
    }
    return PHONE_CLASS_UNKNOWN;
}

/* The first letter decides, except that a stop before a sibilant makes an affricate. */
enum phone_class phone_class_guess(const char *phone)
{
    if (strcmp(phone, "CH") == 0 || strcmp(phone, "JH") == 0)
        return PHONE_CLASS_SIBILANT;
    enum phone_class first = PHONE_CLASS_UNKNOWN;
    while (*phone) {
        int32_t code = 0;
        phone += text_decode(phone, &code);
        enum phone_class phone_class = phone_class_of_letter(code);
        if (first == PHONE_CLASS_UNKNOWN)
            first = phone_class;
        else if (phone_class == PHONE_CLASS_SIBILANT && first >= PHONE_CLASS_VOICELESS)
            return phone_class;
    }
    return first;
}
