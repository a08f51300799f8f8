#include "graph/lm/perplexity.h"

#include <math.h>

void held_out_free(struct held_out *text)
{
    word_table_free(&text->table);
    free(text->symbols.items);
    key_table_free(&text->histories);
    key_table_free(&text->ngrams);
    free(text->backoffs);
    free(text->probabilities);
    *text = (struct held_out){0};
}

static int add_sentence(void *context, const int32_t *symbols, size_t count, struct error *err)
{
    (void)err;
    struct held_out *text = context;
    vector_push(&text->symbols, NGRAM_START);
    for (size_t i = 0; i < count; i++)
        vector_push(&text->symbols, symbols[i]);
    vector_push(&text->symbols, NGRAM_END);
    return 0;
}

int held_out_read(struct held_out *text, const char *path, const struct sentence_options *options,
                  struct error *err)
{
    return sentences_read(path, options, &text->table, add_sentence, text, err);
}

/* The length of the longest history of the symbol at `at`, which is not a start. */
static int32_t history_length(const struct held_out *text, const int32_t *at)
{
    int32_t length = 0;
    while (length < text->order - 1 && at[-length] != NGRAM_START)
        length++;
    return length;
}

void held_out_prepare(struct held_out *text, const struct word_table *model_words, int32_t order)
{
    text->order = order;
    key_table_add(&text->histories, 0);
    for (int32_t *at = text->symbols.items; at < text->symbols.items + text->symbols.count; at++) {
        if (*at == NGRAM_START)
            continue;
        if (*at != NGRAM_END)
            *at = MAX(symbols_find(&model_words->words, text->table.words.names[*at - 1]) + 1,
                      SYMBOL_UNKNOWN_WORD);
        for (int32_t length = 0, history = 0; length <= history_length(text, at); length++) {
            if (length > 0)
                history = key_table_add(&text->histories, key_of_pair(history, at[-length]));
            key_table_add(&text->ngrams, key_of_pair(history, *at));
        }
    }
    text->backoffs = mem_alloc(text->histories.keys.count, sizeof *text->backoffs);
    text->probabilities = mem_alloc(text->ngrams.keys.count, sizeof *text->probabilities);
}

void held_out_add(struct held_out *text, const struct ngram_distribution *distribution)
{
    int32_t history = 0;
    for (int32_t i = 0; i < distribution->length && history >= 0; i++)
        history = key_table_find(&text->histories, key_of_pair(history, distribution->history[i]));
    if (history < 0)
        return;
    text->backoffs[history] = distribution->backoff;
    for (int32_t i = 0; i < distribution->successor_count; i++) {
        const struct ngram_successor *next = &distribution->successors[i];
        int32_t ngram = key_table_find(&text->ngrams, key_of_pair(history, next->symbol));
        if (ngram >= 0)
            text->probabilities[ngram] = next->probability;
    }
}

static double probability_at(const struct held_out *text, const int32_t *at)
{
    double probability = 0;
    for (int32_t length = 0, history = 0; length <= history_length(text, at); length++) {
        if (length > 0)
            history = key_table_find(&text->histories, key_of_pair(history, at[-length]));
        if (text->backoffs[history] == 0)
            break;
        double listed =
            text->probabilities[key_table_find(&text->ngrams, key_of_pair(history, *at))];
        probability = listed > 0 ? listed : probability * text->backoffs[history];
    }
    return probability;
}

struct perplexity held_out_perplexity(const struct held_out *text)
{
    double costs[2] = {0, 0}; /* of known and of unknown words */
    int64_t counts[2] = {0, 0};
    for (size_t i = 0; i < text->symbols.count; i++) {
        const int32_t *at = &text->symbols.items[i];
        if (*at != NGRAM_START) {
            costs[*at == SYMBOL_UNKNOWN_WORD] -= log(probability_at(text, at));
            counts[*at == SYMBOL_UNKNOWN_WORD]++;
        }
    }
    return (struct perplexity){exp(costs[0] / (double)counts[0]),
                               exp((costs[0] + costs[1]) / (double)(counts[0] + counts[1])),
                               counts[1]};
}
