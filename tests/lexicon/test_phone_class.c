#include "lexicon/phone_class.h"
#include "tests/support/testing.h"

static void notations_are_told_by_the_whole_phone_set(void **state)
{
    static const struct {
        enum phone_notation notation;
        const char *phones[6];
    } sets[] = {{NOTATION_ARPABET, {"AH0", "IY1", "V", "S", "NG", "Y"}},
                {NOTATION_ARPABET, {"aa", "ix", "v", "dx", "sh", "q"}},
                {NOTATION_XSAMPA, {"V", "aI", "S", "t", "@", "N"}},
                {NOTATION_XSAMPA, {"ao3", "er2", "a1", "i4", "zh", "q"}},
                {NOTATION_LETTERS, {"A", "E", "V", "S", "T", "N"}},
                {NOTATION_LETTERS, {"1", "2", "3", "4", "5", "17"}}};
    for (size_t i = 0; i < COUNT_OF(sets); i++)
        assert_int_equal(phone_notation_guess(sets[i].phones, 6), sets[i].notation);
}

static void one_sound_is_read_alike_in_each_notation(void **state)
{
    /* IPA, X-SAMPA and ARPAbet. */
    static const char *const names[][3] = {
        {"ˈʌ", "\"V", "AH1"},  {"v", "v", "V"},    {"ʃ", "S", "sh"},    {"s̪", "s_d", "S_B"},
        {"t͡ʃʰ", "tS_h", "CH"}, {"ʤ", "dZ", "JH"},  {"aɪ̯", "aI", "AY2"}, {"ɹ", "r\\", "R"},
        {"ɾ", "4", "DX"},      {"ʔ", "?", "q"},    {"ŋ̍", "N=", "NG"},   {"õ˥˩", "o~51", "OW"},
        {"й", "j", "Y"},       {"ɚ", "@`", "ER0"}, {"kʼ", "kh", "K"},   {"θ", "T", "TH"}};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct phone_sounds ipa = phone_sounds_guess(names[i][0], NOTATION_LETTERS);
        assert_int_not_equal(ipa.first, 0);
        for (int n = 1; n < 3; n++) {
            struct phone_sounds other =
                phone_sounds_guess(names[i][n], n == 1 ? NOTATION_XSAMPA : NOTATION_ARPABET);
            if (other.first != ipa.first || other.last != ipa.last)
                fail_msg("%s is not read as %s", names[i][n], names[i][0]);
        }
    }
}

static void classes_follow_the_whole_phone(void **state)
{
    static const char *const phones[PHONE_CLASS_COUNT][3] = {
        [PHONE_CLASS_UNKNOWN] = {"", "中", "_"},
        [PHONE_CLASS_VOWEL] = {"@", "ö:", "w͡a"},
        [PHONE_CLASS_APPROXIMANT] = {"l", "rː", "ɥ"},
        [PHONE_CLASS_NASAL] = {"ng", "mʲ", "J"},
        [PHONE_CLASS_SIBILANT] = {"sh", "tS", "dʒ"},
        [PHONE_CLASS_VOICELESS_FRICATIVE] = {"ç", "pf", "h"},
        [PHONE_CLASS_VOICED_FRICATIVE] = {"D", "R", "ʕʷ"},
        [PHONE_CLASS_VOICELESS_STOP] = {"kʰ", "k͡p", "?"},
        [PHONE_CLASS_VOICED_STOP] = {"ɡ", "ⁿd", "б"}};
    for (int i = 0; i < 3 * PHONE_CLASS_COUNT; i++)
        assert_int_equal(phone_class_guess(phones[i / 3][i % 3], NOTATION_XSAMPA), i / 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(notations_are_told_by_the_whole_phone_set),
                                       cmocka_unit_test(one_sound_is_read_alike_in_each_notation),
                                       cmocka_unit_test(classes_follow_the_whole_phone)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
