#include "lexicon/letters.h"

#include <string.h>
#include <unicode/uchar.h>

/* Dictionaries have stray entries such as "!EXCLAMATION-POINT". A letter is in one word in so many.
 */
enum { LETTER_SHARE = 200 };

/* Commas, full stops, dashes, brackets and double quotes are punctuation in every orthography. */
static bool may_be_letter(int32_t code)
{
    return code == '|' || code == '`' ||
           (u_charType(code) == U_OTHER_PUNCTUATION && code != '.' && code != ',' && code != '"');
}

static bool sound_alike(struct spellings *s, int32_t a, int32_t b)
{
    const struct lexicon *dictionary = spellings_dictionary(s);
    const struct variants *variants = spellings_variants(s);
    for (int32_t i = variants->first[a]; i >= 0; i = variants->next[i]) {
        for (int32_t j = variants->first[b]; j >= 0; j = variants->next[j]) {
            const struct pronunciation *x = &dictionary->pronunciations.items[i];
            const struct pronunciation *y = &dictionary->pronunciations.items[j];
            if (x->length == y->length &&
                memcmp(lexicon_phones(dictionary, x), lexicon_phones(dictionary, y),
                       (size_t)x->length * sizeof(int32_t)) == 0)
                return true;
        }
    }
    return false;
}

/* By the signs that IPA and SAMPA have for a glottal stop or an ejective. */
static bool is_glottal(const struct lexicon *dictionary, const struct pronunciation *entry)
{
    bool found = false;
    for (int32_t i = 0; i < entry->length; i++) {
        const char *phone = dictionary->phones.names[lexicon_phones(dictionary, entry)[i]];
        found |=
            strpbrk(phone, "?>") || strstr(phone, "ʔ") || strstr(phone, "ʼ") || strstr(phone, "ˀ");
    }
    return found;
}

/* What a word says of its mark at `mark`: 1 for a letter, -1 for punctuation, or 0. */
static int vote(struct spellings *s, const struct pronunciation *entry, struct text_span mark)
{
    const struct lexicon *dictionary = spellings_dictionary(s);
    const char *name = dictionary->words.names[entry->word];
    bool is_apostrophe = *mark.start == '\'';
    if (is_apostrophe && is_glottal(dictionary, entry))
        return 1;
    /* An apostrophe that follows a whole word joins a clitic to it. */
    if (is_apostrophe && spellings_match(s, (struct text_span){name, mark.start}).count > 0)
        return -1;
    SCOPED_FREE char *without = mem_printf("%.*s%s", (int)(mark.start - name), name, mark.end);
    struct spelling_match other =
        spellings_match(s, (struct text_span){without, without + strlen(without)});
    if (other.count > 0)
        return sound_alike(s, entry->word, other.words[0]) ? -1 : 1;
    int32_t next = 0;
    text_decode(mark.end, &next);
    return !is_apostrophe && u_isalpha(next);
}

static int32_t place_of(const struct letter_marks *marks, int32_t code)
{
    int32_t at = 0;
    while (at < marks->count && marks->codes[at] != code)
        at++;
    return at;
}

struct letter_marks letter_marks_find(struct spellings *spellings)
{
    const struct lexicon *dictionary = spellings_dictionary(spellings);
    struct letter_marks met = {0};
    int64_t votes[LETTER_MARKS_MAX] = {0};
    for (int32_t word = 0; word < dictionary->words.count; word++) {
        int32_t first = spellings_variants(spellings)->first[word];
        const struct pronunciation *entry =
            first < 0 ? NULL : &dictionary->pronunciations.items[first];
        if (!entry || lexicon_phones(dictionary, entry)[0] < dictionary->first_speech_phone)
            continue;
        for (struct text_span mark = {.end = dictionary->words.names[word]}; *mark.end;) {
            int32_t code = 0;
            mark = (struct text_span){mark.end, mark.end + text_decode(mark.end, &code)};
            int32_t at = may_be_letter(code) ? place_of(&met, code) : LETTER_MARKS_MAX;
            if (at == LETTER_MARKS_MAX)
                continue;
            met.codes[at] = code;
            met.count = MAX(met.count, at + 1);
            votes[at] += vote(spellings, entry, mark);
        }
    }
    struct letter_marks letters = {0};
    for (int32_t i = 0; i < met.count; i++) {
        if (votes[i] * LETTER_SHARE > dictionary->words.count)
            letters.codes[letters.count++] = met.codes[i];
    }
    return letters;
}

bool letter_marks_hold(const struct letter_marks *marks, int32_t code)
{
    return place_of(marks, code) < marks->count;
}
