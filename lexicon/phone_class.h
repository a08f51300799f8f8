/* A guess at how a phone sounds, from its name. Diacritics, stress marks and tones are passed over.
 *
 * sound: one of the groups of IPA letters that sound much alike, from 1. 0 is an unknown sound.
 * class: a broad group of sounds. */
#ifndef DROVER_LEXICON_PHONE_CLASS_H
#define DROVER_LEXICON_PHONE_CLASS_H

#include <stdbool.h>
#include <stdint.h>

enum phone_class {
    PHONE_CLASS_UNKNOWN,
    PHONE_CLASS_VOWEL,
    PHONE_CLASS_APPROXIMANT, /* also taps and trills */
    PHONE_CLASS_NASAL,
    PHONE_CLASS_SIBILANT,
    PHONE_CLASS_VOICELESS_FRICATIVE,
    PHONE_CLASS_VOICED_FRICATIVE,
    PHONE_CLASS_VOICELESS_STOP,
    PHONE_CLASS_VOICED_STOP,
    PHONE_CLASS_COUNT
};

enum { SOUND_COUNT = 39 };

/* How ASCII is read: "V" is a consonant in ARPAbet and a vowel in X-SAMPA. IPA and Cyrillic letters
 * are understood in each. */
enum phone_notation { NOTATION_LETTERS, NOTATION_XSAMPA, NOTATION_ARPABET };

/* The sounds at a phone's edges, which differ in a diphthong or an affricate. */
struct phone_sounds {
    int32_t first, last;
    bool is_long;
};

/* From the names of all of a lexicon's speech phones. */
enum phone_notation phone_notation_guess(const char *const *phones, int32_t count);
struct phone_sounds phone_sounds_guess(const char *phone, enum phone_notation notation);
/* The class of the whole phone. An affricate has that of its fricative. */
enum phone_class phone_class_guess(const char *phone, enum phone_notation notation);

enum phone_class sound_class(int32_t sound);
/* True of all stops but the glottal one. */
bool sound_has_burst(int32_t sound);
/* Such as "voiced stop". */
const char *phone_class_name(enum phone_class phone_class);

#endif
