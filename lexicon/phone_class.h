/* A guess at how a phone is made, from its name in IPA, SAMPA, ARPAbet or plain letters. It only
 * gives training a first direction, so a wrong guess costs little. */
#ifndef DROVER_LEXICON_PHONE_CLASS_H
#define DROVER_LEXICON_PHONE_CLASS_H

enum phone_class {
    PHONE_CLASS_UNKNOWN,
    PHONE_CLASS_VOWEL,
    PHONE_CLASS_SONORANT,
    PHONE_CLASS_SIBILANT,
    PHONE_CLASS_VOICELESS,
    PHONE_CLASS_VOICED,
    PHONE_CLASS_COUNT
};

enum phone_class phone_class_guess(const char *phone);

#endif
