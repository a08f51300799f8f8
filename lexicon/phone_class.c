#include "lexicon/phone_class.h"

#include "base/text.h"

#include <stdbool.h>
#include <string.h>
#include <utf8proc.h>

static const char *const LETTERS[MANNER_COUNT] = {
    [MANNER_UNKNOWN] = "",
    [MANNER_VOWEL] = "aeiouy@{&æøœɐɑɒɔəɘɚɛɜɝɞɤɨɪɯɵɶʉʊʌʏаеиоуыэюя",
    [MANNER_SONORANT] = "mnlrwjŋɲɳɴɱɫɭʎɹɻɾɽʀɥɰʋйлмнр",
    [MANNER_SIBILANT] = "szʃʒʂʐɕʑʦʧʤжзсцчшщ",
    [MANNER_VOICELESS] = "ptkcqfxhθçɸχħʈʔкптфх",
    [MANNER_VOICED] = "bdgvðɡɟɖɣβʁбвгд",
};

/* Without regard to case or accents. */
static enum manner manner_of_letter(int32_t code)
{
    utf8proc_int32_t parts[4] = {code};
    int unused = 0;
    if (code != 0xe7) /* the cedilla makes another sound of c */
        utf8proc_decompose_char(code, parts, 4, UTF8PROC_DECOMPOSE | UTF8PROC_CASEFOLD, &unused);
    char letter[5] = "";
    utf8proc_encode_char(parts[0], (utf8proc_uint8_t *)letter);
    for (enum manner manner = MANNER_VOWEL; manner < MANNER_COUNT; manner++) {
        if (strstr(LETTERS[manner], letter))
            return manner;
    }
    return MANNER_UNKNOWN;
}

/* The first letter decides, except that a stop before a sibilant makes an affricate. */
enum manner manner_guess(const char *phone)
{
    if (strcmp(phone, "CH") == 0 || strcmp(phone, "JH") == 0)
        return MANNER_SIBILANT;
    enum manner first = MANNER_UNKNOWN;
    while (*phone) {
        int32_t code = 0;
        phone += text_decode(phone, &code);
        enum manner manner = manner_of_letter(code);
        if (first == MANNER_UNKNOWN)
            first = manner;
        else if (manner == MANNER_SIBILANT && first >= MANNER_VOICELESS)
            return manner;
    }
    return first;
}
