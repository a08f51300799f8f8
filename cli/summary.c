#include "cli/summary.h"

#include "cli/output_notes.h"
#include "cli/terminal.h"
#include "cli/unused_keys.h"
#include <string.h>

void summary_print_notes(FILE *stream, const char *lines)
{
    for (const char *note = lines; *note; note += *note == '\n') {
        int length = (int)strcspn(note, "\n");
        terminal_print(stream, "note: %.*s\n", length, note);
        note += length;
    }
}

static void print_alignment_notes(FILE *stream, const json_t *facts)
{
    summary_print_notes(stream, json_get_text(facts, "notes"));
    double left_out = json_get_real(facts, "utterances") - json_get_real(facts, "aligned");
    if (left_out > 0)
        terminal_print(stream, "Left out: %.0f. utterances.tsv gives the reasons.\n", left_out);
    if (json_get_real(facts, "unknown_tokens") > 0)
        terminal_print(stream, "Words not in the lexicon, aligned as spn: %.0f (most often: %s).\n",
                       json_get_real(facts, "unknown_tokens"),
                       json_get_text(facts, "unknown_examples"));
    if (json_get_real(facts, "doubtful") > 0)
        terminal_print(
            stream,
            "Utterances with words that fit poorly: %.0f. flags.tsv lists them as doubtful.\n",
            json_get_real(facts, "doubtful"));
    if (json_get_real(facts, "untranscribed") > 0)
        terminal_print(stream,
                       "Utterances with speech that the transcript lacks: %.0f. flags.tsv lists it "
                       "as untranscribed.\n",
                       json_get_real(facts, "untranscribed"));
    if (json_get_real(facts, "skipped") > 0)
        terminal_print(stream, "Words skipped: %.0f. flags.tsv lists them.\n",
                       json_get_real(facts, "skipped"));
    const json_t *symbols = json_object_get(facts, "optional");
    for (size_t i = 0; i < json_array_size(symbols); i++) {
        const json_t *symbol = json_array_get(symbols, i);
        if (json_get_bool(symbol, "estimate"))
            terminal_print(stream, "Estimated probability of %s: %.4f.\n",
                           json_get_text(symbol, "name"), json_get_real(symbol, "probability"));
    }
}

static void print_test_notes(FILE *stream, const json_t *facts)
{
    double found = json_get_real(facts, "test_utterances");
    double decoded = json_get_real(facts, "test_decoded");
    terminal_print(stream, "Decoded %.0f of %.0f utterances.%s\n", decoded, found,
                   decoded < found ? " decode/wer.json gives the reasons for the rest." : "");
    summary_print_notes(stream, json_get_text(facts, "test_notes"));
    if (json_object_get(facts, "test_wer"))
        terminal_print(stream, "Word error rate: %.2f%%.\n", json_get_real(facts, "test_wer"));
    if (json_get_real(facts, "test_words_dropped") > 0)
        terminal_print(
            stream, "Words of the language model that the lexicon lacks: %.0f (first: %s).\n",
            json_get_real(facts, "test_words_dropped"), json_get_text(facts, "test_first_dropped"));
    if (json_get_real(facts, "pronunciations_dropped") > 0)
        terminal_print(
            stream, "Pronunciations with a phone that the model lacks, such as '%s': %.0f.\n",
            json_get_text(facts, "lacking_phone"), json_get_real(facts, "pronunciations_dropped"));
}

static const json_t *facts_of(const json_t *run)
{
    return json_object_get(json_object_get(run, "progress"), "facts");
}

static void print_network_notes(FILE *stream, const json_t *run)
{
    const json_t *facts = facts_of(run);
    terminal_print(stream, "\nTrained on %.0f frames of %.0f values, with %.0f pdfs.\n",
                   json_get_real(facts, "training_frames"), json_get_real(facts, "inputs"),
                   json_get_real(facts, "classes"));
    if (json_get_real(facts, "unmatched") > 0)
        terminal_print(stream, "Left out: %.0f. 'drover failures' gives the reasons.\n",
                       json_get_real(facts, "unmatched"));
    output_notes_print_run(stream, facts);
    terminal_print(
        stream,
        "The outputs are in %s:\n  final.raw              the network, for Kaldi's nnet3 programs\n"
        "  counts.vec             the frames of each pdf, for its priors\n",
        json_get_text(run, "out"));
}

void summary_print(FILE *stream, const json_t *run, const char *backend)
{
    const json_t *facts = facts_of(run);
    double seconds = json_get_real(run, "finished_at") - json_get_real(run, "started_at");
    bool aligned = json_object_get(json_object_get(run, "recipe"), "corpus");
    bool tested = json_object_get(json_object_get(run, "recipe"), "test.corpus");
    if (json_object_get(facts, "classes"))
        print_network_notes(stream, run);
    if (!aligned && !tested)
        return;
    terminal_print(stream, "\n");
    if (aligned)
        terminal_print(stream, "Aligned %.0f of %.0f utterances (%s of audio) in %s.\n",
                       json_get_real(facts, "aligned"), json_get_real(facts, "utterances"),
                       duration_text(json_get_real(facts, "seconds")).text,
                       duration_text(seconds).text);
    terminal_print(stream, "Final model: %s.", json_get_text(facts, "scorer"));
    if (backend)
        terminal_print(stream, " Back end: %s.", backend);
    terminal_print(stream, "\n");
    if (aligned)
        print_alignment_notes(stream, facts);
    unused_keys_print(stream, json_object_get(run, "recipe"), facts);
    if (tested)
        print_test_notes(stream, facts);
    output_notes_print_run(stream, facts);
    terminal_print(
        stream, "The outputs are in %s:\n%s%s%s", json_get_text(run, "out"),
        aligned ? "  textgrids/             a TextGrid for each utterance\n"
                  "  words.ctm, phones.ctm  all times\n"
                  "  utterances.tsv         status and scores\n"
                  "  flags.tsv              unknown, skipped and inserted words\n"
                  "  estimated/             the lexicon with estimated probabilities\n"
                  "  model.drover           for 'drover align --model' and 'drover decode'\n"
                : "",
        tested ? "  decode/                what was recognised, its times and its errors\n" : "",
        backend ? "  jobs.db                jobs, failures and metrics\n" : "");
}

enum exit_status summary_status(const json_t *run, const char *how_to_resume)
{
    const json_t *facts = facts_of(run);
    if (strcmp(json_get_text(run, "state"), "done") == 0)
        return json_get_real(facts, "unmatched") > 0 || json_get_real(facts, "bad_clips") > 0 ||
                       json_get_real(facts, "aligned") < json_get_real(facts, "utterances") ||
                       json_get_real(facts, "test_decoded") <
                           json_get_real(facts, "test_utterances")
                   ? STATUS_SOME_LEFT_OUT
                   : STATUS_DONE;
    struct error err;
    enum fault fault = FAULT_SYSTEM;
    bool failed = strcmp(json_get_text(run, "state"), "cancelled") != 0 &&
                  fault_from_name(json_get_text(run, "error_class"), &fault);
    error_set(&err, fault, "%s", failed ? json_get_text(run, "error") : "the run was cancelled");
    enum exit_status status = report_error(&err);
    if (fault != FAULT_INPUT)
        terminal_print(stderr, "To go on, %s.\n", how_to_resume);
    return status;
}
