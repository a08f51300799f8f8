/* Prints the times of a recording's words.
 *
 *     cc example.c $(pkg-config --cflags --libs drover) -o example
 *     ./example english hello.wav "Hello, world." */
#include <drover.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    if (argc < 4 || argc > 5) {
        fputs("usage: example MODEL RECORDING TEXT [LEXICON]\n", stderr);
        return 2;
    }
    struct drover_error error;
    struct drover_options options = {.lexicon = argv[4]};
    /* For a recording in memory, set samples, frames and rate in place of the path. */
    struct drover_utterance utterance = {.path = argv[2], .text = argv[3]};

    struct drover_model *model = drover_open(argv[1], &options, &error);
    struct drover_results *results = model ? drover_align(model, &utterance, 1, &error) : NULL;
    const char *problem = results ? results->items[0].problem : error.message;
    if (problem)
        fprintf(stderr, "%s\n", problem);
    for (size_t i = 0; !problem && i < results->items[0].word_count; i++) {
        const struct drover_word *word = &results->items[0].words[i];
        printf("%.3f\t%.3f\t%.2f\t%s\t", word->start, word->end, word->confidence, word->text);
        for (size_t at = 0; at < word->phone_count; at++)
            printf("%s%s", at ? " " : "", word->phones[at].text);
        putchar('\n');
    }
    int status = problem ? 1 : 0;
    drover_results_free(results);
    drover_close(model);
    return status;
}
