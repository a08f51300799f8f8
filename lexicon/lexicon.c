#include "lexicon/lexicon.h"

void lexicon_free(struct lexicon *lexicon)
{
    symbols_free(&lexicon->phones);
    symbols_free(&lexicon->words);
    free(lexicon->pronunciations.items);
    free(lexicon->spelled.items);
    *lexicon = (struct lexicon){0};
}

void lexicon_add(struct lexicon *lexicon, int32_t word, const int32_t *phones, int32_t length,
                 float probability, int32_t line)
{
    vector_push(
        &lexicon->pronunciations,
        (struct pronunciation){word, (int32_t)lexicon->spelled.count, length, probability, line});
    for (int32_t i = 0; i < length; i++)
        vector_push(&lexicon->spelled, phones[i]);
}

/* Line numbers are left out, so that an edit elsewhere in the file changes no artifact. */
void lexicon_write(const struct lexicon *lexicon, struct buffer *out)
{
    symbols_write(&lexicon->phones, out);
    symbols_write(&lexicon->words, out);
    put_i32(out, (int32_t)lexicon->pronunciations.count);
    for (size_t i = 0; i < lexicon->pronunciations.count; i++) {
        const struct pronunciation *entry = &lexicon->pronunciations.items[i];
        put_i32(out, entry->word);
        put_f64(out, entry->probability);
        put_i32(out, entry->length);
        buffer_add(out, lexicon->spelled.items + entry->first,
                   (size_t)entry->length * sizeof(int32_t));
    }
}

void lexicon_read(struct lexicon *lexicon, struct reader *in)
{
    symbols_read(&lexicon->phones, in);
    symbols_read(&lexicon->words, in);
    for (int32_t left = get_count(in); left > 0 && !in->failed; left--) {
        struct pronunciation entry = {.first = (int32_t)lexicon->spelled.count};
        entry.word = get_bounded(in, 0, lexicon->words.count - 1);
        entry.probability = (float)get_f64(in);
        entry.length = get_count(in);
        reader_require(in, entry.length > 0);
        for (int32_t i = 0; i < entry.length; i++)
            vector_push(&lexicon->spelled, get_bounded(in, 0, lexicon->phones.count - 1));
        vector_push(&lexicon->pronunciations, entry);
    }
}
