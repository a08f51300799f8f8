#include "lexicon/numbers/readings.h"
#include "tests/support/testing.h"

#define SOFT "\u00ad"

static const struct {
    const char *language, *written, *said;
} READINGS[] = {
    {"en", "1967", "nineteen sixty-seven"},
    {"en", "1967", "one thousand nine hundred and sixty-seven"},
    {"en", "2005", "two thousand five"},
    {"en", "105", "a hundred and five"},
    {"en", "1,500", "fifteen hundred"},
    {"en", "1,50,000", "one hundred fifty thousand"},
    {"en", "007", "oh oh seven"},
    {"en", "5551234567890123456",
     "five five five one two three four five six seven eight nine zero one two three four five "
     "six"},
    {"en", "3.50", "three point five zero"},
    {"en", "-5", "minus five"},
    {"en", "3", "third"},
    {"en", "21st", "twenty-first"},
    {"en", "1960s", "nineteen sixties"},
    {"en", "9:05am", "nine oh five a m"},
    {"en", "19:00", "seven o'clock"},
    {"en", "10:45", "quarter to eleven"},
    {"en", "45%", "forty-five percent"},
    {"en", "$4.99", "four dollars and ninety-nine cents"},
    {"en-GB", "£1", "one pound"},
    {"en", "5km", "five km"},
    {"en", "B52", "B fifty-two"},
    {"en", "1967-68", "nineteen sixty-seven to sixty-eight"},
    {"en", "&", "and"},
    {"en", "2+2=4", "two plus two equals four"},
    {"en", "C++", "C plus plus"},
    {"en", "yes=", "yes"},
    {"en", "°Fine°", "Fine"},
    {"en", "½", "one half"},
    {"en", "⅔", "two thirds"},
    {"en", "⅛", "an eighth"},
    {"en", "2¾", "two and three quarters"},
    {"en", "1°", "one degree"},
    {"en", "-5°C", "minus five degrees Celsius"},
    {"en", "98.6°F", "ninety-eight point six degrees"},
    {"en", "°F", "degrees Fahrenheit"},
    {"de", "20℃", "zwanzig Grad Celsius"},
    {"de", "1967", "neunzehn" SOFT "hundert" SOFT "sieben" SOFT "und" SOFT "sechzig"},
    {"de", "14:30", "vierzehn Uhr dreißig"},
    {"de", "3,5%", "drei Komma fünf Prozent"},
    {"de", "1.000€", "ein" SOFT "tausend Euro"},
    {"fr", "2ème", "deuxième"},
    {"pt-BR", "2ª", "segunda"},
    {"ru", "5-го", "пятого"},
    {"tr", "%5", "yüzde beş"},
    {"ar", "٣", "ثلاثة"},
    {"zh", "1967", "一九六七"},
};

static struct readings read_in(const char *language, const char *written)
{
    struct number_speller *speller = number_speller_new(language);
    require(speller);
    struct readings readings = {0};
    number_speller_read(speller, written, &readings);
    number_speller_free(speller);
    return readings;
}

static void numerals_have_their_likely_readings(void **state)
{
    for (size_t i = 0; i < COUNT_OF(READINGS); i++) {
        SCOPED(readings_free)
        struct readings r = read_in(READINGS[i].language, READINGS[i].written);
        if (symbols_find(&r.texts, READINGS[i].said) < 0)
            fail_test("%s is not read as '%s'", READINGS[i].written, READINGS[i].said);
    }
}

static void an_ordinal_has_no_other_reading(void **state)
{
    SCOPED(readings_free) struct readings readings = read_in("en", "3rd");
    assert_int_equal(readings.texts.count, 1);
}

static void other_text_has_none(void **state)
{
    const char *const others[] = {"", "word", "$", "-", "%", "===", "=_="};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        SCOPED(readings_free) struct readings readings = read_in("en", others[i]);
        assert_int_equal(readings.texts.count, 0);
    }
    SCOPED(readings_free) struct readings german = read_in("de", "&");
    assert_int_equal(german.texts.count, 0);
    assert_null(number_speller_new("haw"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(numerals_have_their_likely_readings),
                                       cmocka_unit_test(an_ordinal_has_no_other_reading),
                                       cmocka_unit_test(other_text_has_none)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
