#include "cli/summary.h"

#include "cli/terminal.h"

static void print_alignment_notes(const json_t *facts)
{
    double left_out = json_get_real(facts, "utterances") - json_get_real(facts, "aligned");
    if (left_out > 0)
        terminal_print(stdout, "Left out: %.0f. utterances.tsv gives the reasons.\n", left_out);
    if (json_get_real(facts, "unknown_tokens") > 0)
        terminal_print(stdout, "Words not in the lexicon, aligned as spn: %.0f (most often: %s).\n",
                       json_get_real(facts, "unknown_tokens"),
                       json_get_text(facts, "unknown_examples"));
    if (json_get_real(facts, "skipped") > 0)
        terminal_print(stdout, "Words skipped: %.0f. flags.tsv lists them.\n",
                       json_get_real(facts, "skipped"));
    const json_t *symbols = json_object_get(facts, "optional");
    for (size_t i = 0; i < json_array_size(symbols); i++) {
        const json_t *symbol = json_array_get(symbols, i);
        if (json_get_bool(symbol, "estimate"))
            terminal_print(stdout, "Estimated probability of %s: %.4f.\n",
                           json_get_text(symbol, "name"), json_get_real(symbol, "probability"));
    }
}

static void print_test_notes(const json_t *facts)
{
    double found = json_get_real(facts, "test_utterances");
    double decoded = json_get_real(facts, "test_decoded");
    terminal_print(stdout, "Decoded %.0f of %.0f utterances.%s\n", decoded, found,
                   decoded < found ? " decode/wer.json gives the reasons for the rest." : "");
    if (json_object_get(facts, "test_wer"))
        terminal_print(stdout, "Word error rate: %.2f%%.\n", json_get_real(facts, "test_wer"));
    if (json_get_real(facts, "test_words_dropped") > 0)
        terminal_print(
            stdout, "Words of the language model that the lexicon lacks: %.0f (first: %s).\n",
            json_get_real(facts, "test_words_dropped"), json_get_text(facts, "test_first_dropped"));
    if (json_get_real(facts, "pronunciations_dropped") > 0)
        terminal_print(
            stdout, "Pronunciations with a phone that the model lacks, such as '%s': %.0f.\n",
            json_get_text(facts, "lacking_phone"), json_get_real(facts, "pronunciations_dropped"));
}

void summary_print(const struct run *run, const char *backend, double seconds)
{
    const json_t *facts = run->plan.facts;
    bool aligned = json_object_get(run->recipe, "corpus");
    bool tested = json_object_get(run->recipe, "test.corpus");
    terminal_print(stdout, "\n");
    if (aligned)
        terminal_print(stdout, "Aligned %.0f of %.0f utterances (%s of audio) in %s.\n",
                       json_get_real(facts, "aligned"), json_get_real(facts, "utterances"),
                       duration_text(json_get_real(facts, "seconds")).text,
                       duration_text(seconds).text);
    terminal_print(stdout, "Final model: %s. Back end: %s.\n", json_get_text(facts, "scorer"),
                   backend);
    if (aligned)
        print_alignment_notes(facts);
    if (tested)
        print_test_notes(facts);
    terminal_print(
        stdout, "The outputs are in %s:\n%s%s  jobs.db                jobs, failures and metrics\n",
        run->out,
        aligned ? "  textgrids/             a TextGrid for each utterance\n"
                  "  words.ctm, phones.ctm  all times\n"
                  "  utterances.tsv         status and scores\n"
                  "  flags.tsv              unknown, skipped and inserted words\n"
                  "  estimated/             the lexicon with estimated probabilities\n"
                  "  model.drover           for 'drover align --model' and 'drover decode'\n"
                : "",
        tested ? "  decode/                what was recognised, its times and its errors\n" : "");
}
