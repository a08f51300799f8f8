#include "exchange/model_lexicon.h"

#include "base/text.h"

#include <math.h>
#include <string.h>

static int32_t nearest_phone(struct symbols *phones, const char *name)
{
    size_t length = strlen(name);
    bool has_stress = length > 1 && strchr("012", name[length - 1]);
    SCOPED_FREE char *other =
        has_stress ? mem_printf("%.*s", (int)length - 1, name) : mem_printf("%s1", name);
    int32_t found = symbols_find(phones, name) < 0 ? symbols_find(phones, other) : -1;
    return found >= 0 ? found : symbols_add(phones, name);
}

static bool has_entry(const struct lexicon *lexicon, const struct variants *variants, int32_t word,
                      const int32_t *phones, int32_t length)
{
    for (int32_t i = variants->first[word]; i >= 0; i = variants->next[i]) {
        const struct pronunciation *entry = &lexicon->pronunciations.items[i];
        if (entry->length == length &&
            memcmp(lexicon_phones(lexicon, entry), phones, (size_t)length * sizeof *phones) == 0)
            return true;
    }
    return false;
}

void model_lexicon_merge(struct lexicon *dictionary, const struct lexicon *own)
{
    SCOPED(arena_free) struct arena arena = {0};
    int32_t *numbers = arena_new(&arena, int32_t, own->phones.count);
    for (int32_t i = 0; i < own->phones.count; i++)
        numbers[i] = nearest_phone(&dictionary->phones, own->phones.names[i]);
    int32_t known = dictionary->words.count;
    struct variants variants = lexicon_variants(dictionary, &arena);
    SCOPED_FREE VECTOR(int32_t) phones = {0};
    SCOPED(buffer_free) struct buffer folded = {0};
    for (size_t i = 0; i < own->pronunciations.count; i++) {
        const struct pronunciation *entry = &own->pronunciations.items[i];
        vector_reserve(&phones, (size_t)entry->length);
        for (int32_t at = 0; at < entry->length; at++)
            phones.items[at] = numbers[lexicon_phones(own, entry)[at]];
        const char *name = own->words.names[entry->word];
        int32_t word =
            symbols_find(&dictionary->words, text_key(name, strlen(name), FOLD_CASE, &folded));
        word = word >= 0 && word < known ? word : symbols_add(&dictionary->words, name);
        if (word >= known || !has_entry(dictionary, &variants, word, phones.items, entry->length))
            lexicon_add(dictionary, word, phones.items, entry);
    }
}

size_t model_lexicon_write(const struct lexicon *dictionary, int32_t phone_count,
                           struct buffer *out)
{
    size_t left_out = 0;
    for (size_t i = 0; i < dictionary->pronunciations.count; i++) {
        const struct pronunciation *entry = &dictionary->pronunciations.items[i];
        const int32_t *phones = lexicon_phones(dictionary, entry);
        int32_t highest = 0;
        for (int32_t at = 0; at < entry->length; at++)
            highest = MAX(highest, phones[at]);
        if (highest >= phone_count) {
            left_out++;
            continue;
        }
        buffer_printf(out, "%s\t", dictionary->words.names[entry->word]);
        for (int32_t at = 0; at < entry->length; at++)
            buffer_printf(out, "%d ", phones[at]);
        if (entry->probability != 1 || entry->silence.after > 0)
            buffer_printf(out, "\t%a %a %a %a", entry->probability, entry->silence.after,
                          entry->silence.before_silence, entry->silence.before_nonsilence);
        buffer_add_text(out, "\n");
    }
    return left_out;
}

static bool read_figures(const char **text, struct pronunciation *entry)
{
    float *figures[] = {&entry->probability, &entry->silence.after, &entry->silence.before_silence,
                        &entry->silence.before_nonsilence};
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        char *end = NULL;
        *figures[i] = strtof(*text, &end);
        if (end == *text || !isfinite(*figures[i]) || *figures[i] < 0)
            return false;
        *text = end;
    }
    return entry->probability > 0 && entry->silence.after < 1;
}

bool model_lexicon_read(struct lexicon *dictionary, const char *text)
{
    SCOPED(buffer_free) struct buffer word = {0};
    for (; *text; text++) {
        const char *tab = strchr(text, '\t');
        if (!tab)
            return false;
        buffer_clear(&word);
        buffer_add(&word, text, (size_t)(tab - text));
        struct pronunciation entry = {.word = symbols_add(&dictionary->words, buffer_text(&word)),
                                      .first = (int32_t)dictionary->phone_ids.count,
                                      .probability = 1};
        for (text = tab + 1; *text >= '0' && *text <= '9'; text++, entry.length++) {
            int64_t phone = 0;
            while (*text >= '0' && *text <= '9' && phone < dictionary->phones.count)
                phone = phone * 10 + (*text++ - '0');
            if (*text != ' ' || phone >= dictionary->phones.count)
                return false;
            vector_push(&dictionary->phone_ids, (int32_t)phone);
        }
        if (entry.length == 0 || (*text == '\t' && !read_figures(&text, &entry)) || *text != '\n')
            return false;
        vector_push(&dictionary->pronunciations, entry);
    }
    return true;
}
