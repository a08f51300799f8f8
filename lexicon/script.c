#include "lexicon/script.h"

#include "base/text.h"

#include <unicode/uchar.h>
#include <unicode/uscript.h>
#include <unicode/ustring.h>

enum {
    GRAVE = 0x300,
    ACUTE = 0x301,
    MACRON = 0x304,
    DOT_ABOVE = 0x307,
    DIAERESIS = 0x308,
    DOUBLE_GRAVE = 0x30f,
    INVERTED_BREVE = 0x311,
    TATWEEL = 0x640
};

static UScriptCode script_of(int32_t code)
{
    return (UScriptCode)u_getIntPropertyValue(code, UCHAR_SCRIPT);
}

bool script_is_mark(int32_t code)
{
    return code >= GRAVE && U_GET_GC_MASK(code) & U_GC_M_MASK;
}

/* The dot is what lower-casing leaves of a Turkish capital, and Lithuanian keeps under accents. */
bool script_is_ornament(int32_t letter, int32_t code)
{
    return code == TATWEEL || (code == DOT_ABOVE && letter == 'i');
}

static bool is_stress_accent(int32_t code)
{
    return code == GRAVE || code == ACUTE || code == DOUBLE_GRAVE || code == INVERTED_BREVE;
}

static latin_accents latin_accent(int32_t letter, int32_t code)
{
    bool is_vowel = letter < 0x80 && u_strchr(u"aeiouy", (UChar)u_tolower(letter));
    return is_vowel && (is_stress_accent(code) || code == MACRON) ? 1U << (code - GRAVE) : 0;
}

latin_accents script_latin_accents(const char *text)
{
    latin_accents accents = 0;
    for (int32_t letter = 0, code = 0; *text; letter = script_is_mark(code) ? letter : code) {
        text += text_decode(text, &code);
        accents |= latin_accent(letter, code);
    }
    return accents;
}

bool script_mark_is_optional(int32_t letter, int32_t code, latin_accents spelling)
{
    if (code == u'ˈ' || code == u'ˌ')
        return true;
    if (!script_is_mark(code))
        return false;
    switch (script_of(letter)) {
    case USCRIPT_LATIN:
        return latin_accent(letter, code) & ~spelling;
    case USCRIPT_CYRILLIC:
        /* Macedonian has ѓ and ќ, and Russian is mostly written with е for ё. */
        return is_stress_accent(code) ? letter != u'г' && letter != u'к'
                                      : code == DIAERESIS && letter == u'е';
    case USCRIPT_GREEK: /* capitals are written without accents */
    case USCRIPT_HEBREW:
    case USCRIPT_SYRIAC:
        return true;
    case USCRIPT_ARABIC:
    case USCRIPT_COMMON: /* on a tatweel */
        /* Madda and hamza make other letters. */
        return code >= 0x610 && code <= 0x8ff && (code < 0x653 || code > 0x655);
    default:
        /* The Vedic accents. */
        return code >= 0x951 && code <= 0x954;
    }
}

static bool is_unspaced(int32_t code)
{
    if (code < 0x80)
        return false;
    UScriptCode script = script_of(code);
    int32_t breaking = u_getIntPropertyValue(code, UCHAR_LINE_BREAK);
    return script == USCRIPT_HAN || script == USCRIPT_HIRAGANA || script == USCRIPT_KATAKANA ||
           script == USCRIPT_BOPOMOFO || script == USCRIPT_YI || breaking == U_LB_COMPLEX_CONTEXT ||
           breaking == U_LB_CONDITIONAL_JAPANESE_STARTER;
}

bool script_lacks_spaces(const char *start, const char *end)
{
    for (int32_t code = 0; start < end;) {
        start += text_decode(start, &code);
        if (is_unspaced(code))
            return true;
    }
    return false;
}

/* Marks, small kana, and the Thai and Lao vowels that follow their consonant start no word. */
static bool leans_back(int32_t code)
{
    int32_t cluster = u_getIntPropertyValue(code, UCHAR_GRAPHEME_CLUSTER_BREAK);
    return script_is_mark(code) || cluster == U_GCB_EXTEND || cluster == U_GCB_ZWJ ||
           (code <= 0xffff && u_strchr(u"ะาำๅະາຳぁぃぅぇぉゃゅょァィゥェォャュョーｰ", (UChar)code));
}

/* Nor does a word end with a vowel that is written before its consonant, or Khmer's stacker. */
static bool leans_forward(int32_t code)
{
    return u_hasBinaryProperty(code, UCHAR_LOGICAL_ORDER_EXCEPTION) ||
           u_getIntPropertyValue(code, UCHAR_INDIC_SYLLABIC_CATEGORY) == U_INSC_INVISIBLE_STACKER;
}

const char *script_next_break(const char *start, const char *end)
{
    int32_t last = 0;
    const char *at = start + text_decode(start, &last);
    for (bool is_spaced = !is_unspaced(last); at < end;) {
        int32_t code = 0;
        size_t length = text_decode(at, &code);
        if (is_spaced ? is_unspaced(code) : !leans_back(code) && !leans_forward(last))
            break;
        last = code;
        at += length;
    }
    return at;
}
