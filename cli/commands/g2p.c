#include "lexicon/g2p/g2p.h"
#include "base/files/text_file.h"
#include "base/text.h"
#include "cli/arguments.h"
#include "cli/run_options.h"
#include "cli/terminal.h"
#include "lexicon/g2p/letter_phones.h"
#include "schemas/recipe/recipe.h"
#include "worker/prepare/validate.h"

#include <string.h>

/* Start from {0}. */
struct word_list {
    struct arena text;
    VECTOR(const char *) words;
    struct symbols keys; /* as a dictionary has them */
    VECTOR(int32_t) key_of_word;
};

static void word_list_free(struct word_list *list)
{
    arena_free(&list->text);
    free(list->words.items);
    symbols_free(&list->keys);
    free(list->key_of_word.items);
}

/* A word is a line's first field, so a table of words and counts serves too. */
static int take_word(void *context, char *line, struct error *err)
{
    (void)err;
    struct word_list *list = context;
    const char *word = text_next_field(&line);
    if (!word)
        return 0;
    SCOPED(buffer_free) struct buffer key = {0};
    text_key(word, strlen(word), KEEP_CASE, &key);
    vector_push_pointer(&list->words, arena_strdup(&list->text, word));
    vector_push(&list->key_of_word, symbols_add(&list->keys, buffer_text(&key)));
    return 0;
}

static enum exit_status print_guesses(const struct word_list *list, const struct lexicon *guesses)
{
    SCOPED(arena_free) struct arena arena = {0};
    struct variants variants = lexicon_variants(guesses, &arena);
    enum exit_status status = STATUS_DONE;
    for (size_t i = 0; i < list->words.count; i++) {
        int32_t word = symbols_find(&guesses->words, list->keys.names[list->key_of_word.items[i]]);
        if (word < 0) {
            terminal_print(
                stderr,
                "no guess for '%s': it is too long, or has a letter that the lexicon lacks\n",
                list->words.items[i]);
            status = STATUS_SOME_LEFT_OUT;
        }
        for (int32_t at = word < 0 ? -1 : variants.first[word]; at >= 0; at = variants.next[at]) {
            SCOPED(buffer_free) struct buffer phones = {0};
            guess_write_phones(guesses, &guesses->pronunciations.items[at], &phones);
            terminal_print(stdout, "%s\t%s\n", list->words.items[i], buffer_text(&phones));
        }
    }
    return status;
}

static int guess(const json_t *recipe, const struct word_list *list, int32_t most,
                 struct lexicon *guesses, struct error *err)
{
    SCOPED(validated_inputs_free) struct validated_inputs inputs = {0};
    if (validate_test_begin(recipe, &inputs, err))
        return -1;
    struct g2p_trial trial = g2p_try(&inputs.dictionary);
    if (!trial.is_reliable)
        terminal_print(stderr,
                       "note: the lexicon is too small to guess well from: %.0f%% of the phones "
                       "were wrong in %d of its own words that were held out. Check each guess.\n",
                       100 * trial.phone_errors, trial.words);
    g2p_guess(&inputs.dictionary, list->keys.names, (size_t)list->keys.count, most, guesses);
    return 0;
}

static int run_g2p(int argc, char **argv, struct error *err)
{
    int32_t most = 1;
    json_auto_t *recipe = recipe_defaults();
    SCOPED(run_options_free) struct run_options options = {0};
    SCOPED(word_list_free) struct word_list list = {0};
    SCOPED(lexicon_free) struct lexicon guesses = {0};
    if (parse_options(argc, argv, err, NUMBER_OPTION("guesses", &most, 1, G2P_GUESSES_MAX),
                      OPTION("model", .text = &options.model),
                      OPTION("letters", .flag = &options.uses_letters),
                      OPTION("encoding", .text = &options.encoding)) ||
        run_options_assign(&options, recipe, err) ||
        run_options_take_lexicon(argc, argv, 0, 2, "LEXICON WORDS", recipe, err) ||
        text_read_lines(argv[argc - 1], json_get_text(recipe, "input.encoding"), take_word, &list,
                        err) ||
        (!options.uses_letters && guess(recipe, &list, most, &guesses, err)))
        return -1;
    if (options.uses_letters)
        letter_phones_add(&guesses, list.keys.names, (size_t)list.keys.count);
    return (int)print_guesses(&list, &guesses);
}

const struct command G2P_COMMAND = {
    "g2p", "guess how words are pronounced",
    "usage: drover g2p LEXICON WORDS [OPTIONS]\n\n"
    "Learns from the lexicon, and prints WORD<TAB>PHONES for each line of the file WORDS.\n\n"
    "  --guesses N      print up to N pronunciations of a word, the likeliest first (default: 1)\n"
    "  --model NAME     learn from the lexicon that this model brings; LEXICON may be left out\n"
    "  --letters        print each word's letters as its phones; leave LEXICON out\n"
    "  --encoding NAME  of both files, such as latin1 (default: UTF-8)\n\n"
    "Exit status: 0 done; 2 wrong usage or input; 3 some words have no guess.\n\n"
    "example: drover g2p english.dict names.txt >> english.dict\n",
    run_g2p};
