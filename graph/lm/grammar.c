#include "graph/lm/grammar.h"

#include <string.h>

struct word_list {
    struct vocabulary *dictionary;
    struct symbols *spellings;
    VECTOR(int32_t) words; /* of each spelling, in the dictionary */
};

static int32_t list_word(void *context, const char *spelling)
{
    struct word_list *list = context;
    int32_t word = vocabulary_use(list->dictionary, spelling, strlen(spelling));
    if (word == WORD_UNKNOWN)
        return 0;
    vector_push(&list->words, word);
    return symbols_add(list->spellings, spelling) + 1;
}

int grammar_from_arpa(struct grammar *grammar, const char *path, struct vocabulary *dictionary,
                      struct arpa_words *words, struct arena *arena, struct error *err)
{
    struct lexicon *lexicon = &grammar->lexicon;
    struct word_list list = {.dictionary = dictionary, .spellings = &lexicon->words};
    SCOPED(ngrams_free) struct ngrams model = {0};
    *words = (struct arpa_words){.label = list_word, .context = &list};
    int status = arpa_read(path, words, &model, err);
    if (status == 0) {
        const struct lexicon *used = vocabulary_lexicon(dictionary);
        struct variants variants = lexicon_variants(used, arena);
        grammar->g = ngrams_arcs(&model, lexicon->words.count + 1, arena);
        lexicon_start(lexicon, &used->phones, used->first_speech_phone);
        for (size_t i = 0; i < list.words.count; i++) {
            for (int32_t at = variants.first[list.words.items[i]]; at >= 0; at = variants.next[at])
                lexicon_copy_entry(lexicon, (int32_t)i, used, &used->pronunciations.items[at]);
        }
    }
    words->context = NULL;
    free(list.words.items);
    return status;
}

int grammar_keep_phones(const struct lexicon *listed, const struct symbols *phones,
                        int32_t first_speech_phone, struct lexicon *kept, const char **lacking,
                        struct error *err)
{
    lexicon_start(kept, phones, first_speech_phone);
    *lacking = lexicon_copy_words(kept, listed);
    if (kept->pronunciations.count > 0)
        return 0;
    return fail(err, FAULT_INPUT,
                "every word of the language model has a phone that the acoustic model lacks, "
                "such as '%s'; use the lexicon that it was trained with",
                *lacking);
}
