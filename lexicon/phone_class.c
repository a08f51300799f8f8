#include "lexicon/phone_class.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <unicode/uchar.h>
#include <unicode/unorm2.h>

static const struct {
    enum phone_class phone_class;
    const char *letters;
} SOUNDS[] = {{PHONE_CLASS_UNKNOWN, ""},
              {PHONE_CLASS_VOWEL, "iyиі"},
              {PHONE_CLASS_VOWEL, "ɪʏɨıᵻы"},
              {PHONE_CLASS_VOWEL, "eøеє"},
              {PHONE_CLASS_VOWEL, "ɛœεэ"},
              {PHONE_CLASS_VOWEL, "æ"},
              {PHONE_CLASS_VOWEL, "aɑɐɒɶая"},
              {PHONE_CLASS_VOWEL, "ɔ"},
              {PHONE_CLASS_VOWEL, "oɤо"},
              {PHONE_CLASS_VOWEL, "ʊ"},
              {PHONE_CLASS_VOWEL, "uɯʉую"},
              {PHONE_CLASS_VOWEL, "əǝʌɘɵɜɞ"},
              {PHONE_CLASS_VOWEL, "ɚɝ"},
              {PHONE_CLASS_APPROXIMANT, "jɥʎʝй"},
              {PHONE_CLASS_APPROXIMANT, "wɰʍ"},
              {PHONE_CLASS_APPROXIMANT, "lɫɭʟłл"},
              {PHONE_CLASS_APPROXIMANT, "ɹɻ"},
              {PHONE_CLASS_APPROXIMANT, "rɾɽɺʀр"},
              {PHONE_CLASS_NASAL, "mɱм"},
              {PHONE_CLASS_NASAL, "nɲɳн"},
              {PHONE_CLASS_NASAL, "ŋɴ"},
              {PHONE_CLASS_SIBILANT, "sс"},
              {PHONE_CLASS_SIBILANT, "zз"},
              {PHONE_CLASS_SIBILANT, "ʃʂɕɬɧшщ"},
              {PHONE_CLASS_SIBILANT, "ʒʐʑɮж"},
              {PHONE_CLASS_VOICELESS_FRICATIVE, "fɸф"},
              {PHONE_CLASS_VOICELESS_FRICATIVE, "θ"},
              {PHONE_CLASS_VOICELESS_FRICATIVE, "xχçх"},
              {PHONE_CLASS_VOICELESS_FRICATIVE, "hħɦʜ"},
              {PHONE_CLASS_VOICED_FRICATIVE, "vβʋв"},
              {PHONE_CLASS_VOICED_FRICATIVE, "ð"},
              {PHONE_CLASS_VOICED_FRICATIVE, "ɣʁʕʢ"},
              {PHONE_CLASS_VOICELESS_STOP, "pʘп"},
              {PHONE_CLASS_VOICELESS_STOP, "tʈǀǁǂǃт"},
              {PHONE_CLASS_VOICELESS_STOP, "kcqк"},
              {PHONE_CLASS_VOICELESS_STOP, "ʔʡ"},
              {PHONE_CLASS_VOICED_STOP, "bɓб"},
              {PHONE_CLASS_VOICED_STOP, "dɖɗđд"},
              {PHONE_CLASS_VOICED_STOP, "gɡɟɢɠʄʛг"}};
_Static_assert(COUNT_OF(SOUNDS) == SOUND_COUNT, "SOUND_COUNT counts the rows of SOUNDS");

/* Spellings and their IPA, as "spelling=IPA ". The first that matches is taken. */
static const char DIGRAPHS[] = "ch=tʃ sh=ʃ zh=ʒ ng=ŋ ʦ=ts ʣ=dz ʧ=tʃ ʤ=dʒ ʨ=tɕ ʥ=dʑ ц=ts ч=tʃ ";
static const char XSAMPA[] = "r\\=ɹ j\\=ʝ J\\=ɟ G\\=ɢ X\\=ħ ?\\=ʕ R\\=ʀ M\\=ɰ p\\=ɸ s\\=ɕ z\\=ʑ "
                             "@`=ɚ 3`=ɝ s`=ʂ z`=ʐ A=ɑ B=β C=ç D=ð E=ɛ F=ɱ G=ɣ H=ɥ I=ɪ J=ɲ K=ɬ "
                             "L=ʎ M=ɯ N=ŋ O=ɔ P=ʋ Q=ɒ R=ʁ S=ʃ T=θ U=ʊ V=ʌ W=ʍ X=χ Y=ʏ Z=ʒ @=ə "
                             "{=æ }=ʉ &=ɶ ?=ʔ ";
/* X-SAMPA's digits are read only at a name's start, since elsewhere most digits are tones. */
static const char XSAMPA_DIGITS[] = "1=ɨ 2=ø 3=ɜ 4=ɾ 5=ɫ 6=ɐ 7=ɤ 8=ɵ 9=œ ";
/* These are whole names, of either case. The other consonants are their own letters. */
static const char ARPABET_VOWELS[] = "aa=ɑ ae=æ ah=ʌ ao=ɔ aw=aʊ ax=ə axr=ɚ ay=aɪ eh=ɛ er=ɝ ey=e "
                                     "ih=ɪ ix=ɨ iy=i ow=o oy=ɔɪ uh=ʊ uw=u ux=ʉ ";
static const char ARPABET_CONSONANTS[] = "dh=ð dx=ɾ el=l em=m en=n eng=ŋ hh=h hv=ɦ jh=dʒ nx=n q=ʔ "
                                         "r=ɹ th=θ wh=ʍ y=j ";

/* The entry whose spelling is the start of `text` or, if `length` is not 0, is all of that many
 * bytes in either case. NULL if there is none. */
static const char *find_spelling(const char *table, const char *text, size_t length)
{
    for (const char *entry = table; *entry; entry = strchr(entry, ' ') + 1) {
        size_t own = strcspn(entry, "=");
        if (length ? own == length && strncasecmp(entry, text, own) == 0
                   : strncmp(entry, text, own) == 0)
            return entry;
    }
    return NULL;
}

/* A name is matched without its stress, its tone or its place in the word. */
static const char *find_name(const char *table, const char *phone)
{
    size_t length = strcspn(phone, "0123456789_-");
    return length ? find_spelling(table, phone, length) : NULL;
}

/* Romanisations such as pinyin share a few of ARPAbet's vowels, but also have single ones. */
enum phone_notation phone_notation_guess(const char *const *phones, int32_t count)
{
    int32_t arpabet_lead = 0;
    bool has_lower_case = false;
    for (int32_t i = 0; i < count; i++) {
        const char *name = phones[i];
        arpabet_lead += find_name(ARPABET_VOWELS, name) != NULL;
        arpabet_lead -= 2 * (find_name("a=a e=e i=i o=o u=u ", name) != NULL);
        has_lower_case |= *name >= 'a' && *name <= 'z';
    }
    return arpabet_lead > 0 ? NOTATION_ARPABET
           : has_lower_case ? NOTATION_XSAMPA
                            : NOTATION_LETTERS;
}

/* Without regard to case or accents. */
static int32_t sound_of_letter(int32_t code)
{
    UErrorCode status = U_ZERO_ERROR;
    UChar parts[8];
    const UNormalizer2 *nfd = unorm2_getNFDInstance(&status);
    bool is_own_sound = code == 0xe7 || code == 0x439; /* ç and й */
    if (!is_own_sound && unorm2_getDecomposition(nfd, code, parts, COUNT_OF(parts), &status) > 0)
        code = parts[0];
    char letter[U8_MAX_LENGTH + 1] = "";
    size_t length = 0;
    U8_APPEND_UNSAFE(letter, length, u_foldCase(code, U_FOLD_CASE_DEFAULT));
    for (int32_t sound = 1; sound < SOUND_COUNT; sound++) {
        if (strstr(SOUNDS[sound].letters, letter))
            return sound;
    }
    return 0;
}

static bool is_stop(int32_t sound)
{
    return sound_class(sound) == PHONE_CLASS_VOICELESS_STOP ||
           sound_class(sound) == PHONE_CLASS_VOICED_STOP;
}

/* Returns the letter's length. An h after another sound is its aspiration or its length. */
static size_t add_letter(struct phone_sounds *sounds, const char *text)
{
    int32_t code = 0;
    size_t length = text_decode(text, &code);
    int32_t sound = sounds->first && code == 'h' ? 0 : sound_of_letter(code);
    sounds->is_long |= code == ':' || code == 0x2d0 || (sound && sound == sounds->last);
    sounds->first = sounds->first ? sounds->first : sound;
    sounds->last = sound ? sound : sounds->last;
    return length;
}

/* Returns the length of the entry's spelling. */
static size_t add_entry(struct phone_sounds *sounds, const char *entry)
{
    size_t length = strcspn(entry, "=");
    for (const char *ipa = entry + length + 1; *ipa != ' ';)
        ipa += add_letter(sounds, ipa);
    return length;
}

struct phone_sounds phone_sounds_guess(const char *phone, enum phone_notation notation)
{
    struct phone_sounds sounds = {0};
    const char *entry = notation == NOTATION_XSAMPA ? NULL : find_name(DIGRAPHS, phone);
    if (!entry && notation == NOTATION_ARPABET && !(entry = find_name(ARPABET_VOWELS, phone)))
        entry = find_name(ARPABET_CONSONANTS, phone);
    if (entry) {
        add_entry(&sounds, entry);
        return sounds;
    }
    /* What follows an underscore is a diacritic, a tone or a place in the word. */
    for (const char *at = phone; *at && !(*at == '_' && sounds.first);) {
        entry = find_spelling(DIGRAPHS, at, 0);
        if (!entry && notation == NOTATION_XSAMPA)
            entry = find_spelling(
                !sounds.first && isdigit((unsigned char)*at) ? XSAMPA_DIGITS : XSAMPA, at, 0);
        at += entry ? add_entry(&sounds, entry) : add_letter(&sounds, at);
    }
    return sounds;
}

enum phone_class phone_class_guess(const char *phone, enum phone_notation notation)
{
    struct phone_sounds sounds = phone_sounds_guess(phone, notation);
    enum phone_class last = sound_class(sounds.last);
    bool is_affricate = is_stop(sounds.first) &&
                        (last == PHONE_CLASS_SIBILANT || last == PHONE_CLASS_VOICELESS_FRICATIVE ||
                         last == PHONE_CLASS_VOICED_FRICATIVE);
    bool is_rising_diphthong =
        sound_class(sounds.first) == PHONE_CLASS_APPROXIMANT && last == PHONE_CLASS_VOWEL;
    return is_affricate || is_rising_diphthong ? last : sound_class(sounds.first);
}

enum phone_class sound_class(int32_t sound)
{
    return SOUNDS[sound].phone_class;
}

bool sound_has_burst(int32_t sound)
{
    return is_stop(sound) && !strstr(SOUNDS[sound].letters, "ʔ");
}

const char *phone_class_name(enum phone_class phone_class)
{
    static const char *const NAMES[PHONE_CLASS_COUNT] = {"other",
                                                         "vowel",
                                                         "approximant",
                                                         "nasal",
                                                         "sibilant",
                                                         "voiceless fricative",
                                                         "voiced fricative",
                                                         "voiceless stop",
                                                         "voiced stop"};
    return NAMES[phone_class];
}
