#include "lexicon/lexicon.h"

void lexicon_free(struct lexicon *lexicon)
{
    symbols_free(&lexicon->phones);
    symbols_free(&lexicon->words);
    free(lexicon->pronunciations.items);
    free(lexicon->phone_ids.items);
    *lexicon = (struct lexicon){0};
}

void lexicon_add(struct lexicon *lexicon, int32_t word, const int32_t *phones,
                 const struct pronunciation *like)
{
    struct pronunciation entry = *like;
    entry.word = word;
    entry.first = (int32_t)lexicon->phone_ids.count;
    vector_push(&lexicon->pronunciations, entry);
    for (int32_t i = 0; i < entry.length; i++)
        vector_push(&lexicon->phone_ids, phones[i]);
}

void lexicon_add_one_phone_word(struct lexicon *lexicon, const char *word, const char *phone)
{
    int32_t number = symbols_find(&lexicon->phones, phone);
    lexicon_add(lexicon, symbols_add(&lexicon->words, word), &number,
                &(struct pronunciation){.length = 1, .probability = 1});
}

void lexicon_start(struct lexicon *lexicon, const struct symbols *phones,
                   int32_t first_speech_phone)
{
    for (int32_t i = 0; i < phones->count; i++)
        symbols_add(&lexicon->phones, phones->names[i]);
    lexicon->first_speech_phone = first_speech_phone;
}

const char *lexicon_copy_entry(struct lexicon *lexicon, int32_t word, const struct lexicon *other,
                               const struct pronunciation *entry)
{
    const int32_t *phones = lexicon_phones(other, entry);
    for (int32_t i = 0; i < entry->length; i++) {
        if (symbols_find(&lexicon->phones, other->phones.names[phones[i]]) < 0)
            return other->phones.names[phones[i]];
    }
    lexicon_add(lexicon, word, phones, entry);
    for (size_t i = lexicon->phone_ids.count - (size_t)entry->length; i < lexicon->phone_ids.count;
         i++)
        lexicon->phone_ids.items[i] =
            symbols_find(&lexicon->phones, other->phones.names[lexicon->phone_ids.items[i]]);
    return NULL;
}

const char *lexicon_copy_words(struct lexicon *lexicon, const struct lexicon *other)
{
    for (int32_t i = 0; i < other->words.count; i++)
        symbols_add(&lexicon->words, other->words.names[i]);
    const char *lacking = "";
    for (size_t i = 0; i < other->pronunciations.count; i++) {
        const struct pronunciation *entry = &other->pronunciations.items[i];
        const char *phone = lexicon_copy_entry(lexicon, entry->word, other, entry);
        lacking = phone ? phone : lacking;
    }
    return lacking;
}

struct variants lexicon_variants(const struct lexicon *lexicon, struct arena *arena)
{
    struct variants v = {arena_new(arena, int32_t, lexicon->words.count),
                         arena_new(arena, int32_t, lexicon->pronunciations.count)};
    for (int32_t word = 0; word < lexicon->words.count; word++)
        v.first[word] = -1;
    for (int32_t i = (int32_t)lexicon->pronunciations.count - 1; i >= 0; i--) {
        int32_t word = lexicon->pronunciations.items[i].word;
        v.next[i] = v.first[word];
        v.first[word] = i;
    }
    return v;
}

/* Line numbers are left out, so that an edit elsewhere in the file changes no artifact. */
void lexicon_write(const struct lexicon *lexicon, struct buffer *out)
{
    symbols_write(&lexicon->phones, out);
    symbols_write(&lexicon->words, out);
    put_i32(out, lexicon->first_speech_phone);
    put_i32(out, (int32_t)lexicon->pronunciations.count);
    for (size_t i = 0; i < lexicon->pronunciations.count; i++) {
        const struct pronunciation *entry = &lexicon->pronunciations.items[i];
        put_i32(out, entry->word);
        put_f64(out, entry->probability);
        put_f64(out, entry->silence.after);
        put_f64(out, entry->silence.before_silence);
        put_f64(out, entry->silence.before_nonsilence);
        put_i32(out, entry->length);
        buffer_add(out, lexicon->phone_ids.items + entry->first,
                   (size_t)entry->length * sizeof(int32_t));
    }
}

void lexicon_read(struct lexicon *lexicon, struct reader *in)
{
    symbols_read(&lexicon->phones, in);
    symbols_read(&lexicon->words, in);
    lexicon->first_speech_phone = get_bounded(in, 0, lexicon->phones.count);
    for (int32_t left = get_count(in); left > 0 && !in->failed; left--) {
        struct pronunciation entry = {.first = (int32_t)lexicon->phone_ids.count};
        entry.word = get_bounded(in, 0, lexicon->words.count - 1);
        entry.probability = (float)get_f64(in);
        entry.silence.after = (float)get_f64(in);
        entry.silence.before_silence = (float)get_f64(in);
        entry.silence.before_nonsilence = (float)get_f64(in);
        entry.length = get_count(in);
        reader_require(in, entry.length > 0);
        for (int32_t i = 0; i < entry.length; i++)
            vector_push(&lexicon->phone_ids, get_bounded(in, 0, lexicon->phones.count - 1));
        vector_push(&lexicon->pronunciations, entry);
    }
}
