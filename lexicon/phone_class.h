/* A guess at how a phone is made, from its name in IPA, SAMPA, ARPAbet or plain letters. It only
 * gives training a first direction, so a wrong guess costs little. */
#ifndef DROVER_LEXICON_PHONE_CLASS_H
#define DROVER_LEXICON_PHONE_CLASS_H

enum manner {
    MANNER_UNKNOWN,
    MANNER_VOWEL,
    MANNER_SONORANT,
    MANNER_SIBILANT,
    MANNER_VOICELESS,
    MANNER_VOICED,
    MANNER_COUNT
};

enum manner manner_guess(const char *phone);

#endif
