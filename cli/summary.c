#include "cli/summary.h"

#include "cli/output_notes.h"
#include "cli/terminal.h"
#include "coordinator/plan/hyperparameters.h"
#include "schemas/paths.h"
#include "schemas/recipe/recipe.h"
#include <math.h>
#include <string.h>

void summary_print_notes(FILE *stream, const char *lines)
{
    for (const char *note = lines; *note; note += *note == '\n') {
        int length = (int)strcspn(note, "\n");
        terminal_print(stream, "note: %.*s\n", length, note);
        note += length;
    }
}

static void print_alignment_notes(FILE *stream, const struct facts *facts)
{
    summary_print_notes(stream, facts->notes);
    int32_t left_out = facts->utterances - facts->aligned;
    if (left_out > 0)
        terminal_print(stream, "Left out: %d. utterances.tsv gives the reasons.\n", left_out);
    if (facts->guessed_tokens > 0)
        terminal_print(stream,
                       "Words not in the lexicon, with guessed phones: %d (most often: %s). "
                       "guessed_words.txt lists them.\n",
                       facts->guessed_tokens, facts->guessed_examples);
    if (facts->unknown_tokens > 0)
        terminal_print(stream, "Words not in the lexicon, aligned as spn: %d (most often: %s).\n",
                       facts->unknown_tokens, facts->unknown_examples);
    if (facts->doubtful > 0)
        terminal_print(
            stream,
            "Utterances with words that fit poorly: %d. flags.tsv lists them as doubtful.\n",
            facts->doubtful);
    if (facts->untranscribed > 0)
        terminal_print(stream,
                       "Utterances with speech that the transcript lacks: %d. flags.tsv lists it "
                       "as untranscribed.\n",
                       facts->untranscribed);
    if (facts->unperturbed > 0)
        terminal_print(
            stream,
            "Copies that were not augmented, since their recordings changed or could not "
            "be read again: %d. Run again to make them.\n",
            facts->unperturbed);
    if (facts->skipped > 0)
        terminal_print(stream, "Words skipped: %d. flags.tsv lists them.\n", facts->skipped);
    json_each_item (symbol, facts->optional) {
        if (json_get_bool(symbol, "estimate"))
            terminal_print(stream, "Estimated probability of %s: %.4f.\n",
                           json_get_text(symbol, "name"), json_get_real(symbol, "probability"));
    }
}

static void print_worth_correcting(FILE *stream, const struct facts *facts)
{
    /* A list of all the utterances would tell nothing. */
    if (json_array_size(facts->worth_correcting) == 0 ||
        (size_t)facts->aligned <= json_array_size(facts->worth_correcting))
        return;
    terminal_print(stream, "Most worth correcting, by their confidence and worst word:\n");
    json_each_item (row, facts->worth_correcting)
        terminal_print(stream, "  %.2f  %s (%s)\n", json_number_value(json_array_get(row, 0)),
                       json_string_value(json_array_get(row, 1)),
                       json_string_value(json_array_get(row, 2)));
}

static void print_correction_notes(FILE *stream, const struct facts *facts)
{
    summary_print_notes(stream, facts->correction_notes);
    if (facts->corrected > 0)
        terminal_print(stream, "Corrected TextGrids, kept as they are: %d.\n", facts->corrected);
    if (facts->taught_edges > 0 && *facts->spared)
        terminal_print(stream,
                       "The refiner has learnt from them. To save that, choose an output folder "
                       "that does not hold the model.\n");
    else if (facts->taught_edges > 0)
        terminal_print(stream, "The refiner has learnt from them, and model.drover keeps that.\n");
}

/* Corrections that lie among the outputs have no new versions, and need no advice. */
static void print_outputs_notes(FILE *stream, const json_t *run, const struct facts *facts,
                                const json_t *later)
{
    json_auto_t *report = json_copy(facts->outputs);
    const json_t *kept = json_object_get(facts->outputs, "kept");
    int32_t edited = json_get_int(kept, "count");
    if (edited == facts->corrected_outputs)
        json_object_del(report, "kept");
    output_notes_print(stream, report, later);
    if (facts->corrected_outputs == 0 &&
        (edited > 1 || strstr(json_get_text(kept, "first"), ".TextGrid")))
        terminal_print(stream,
                       "To learn from TextGrids that you have edited, and to have their times in "
                       "the tables, run again with --corrected %s/textgrids\n",
                       json_get_text(run, "out"));
}

static void print_error_analysis(FILE *stream, const struct facts *facts)
{
    enum { SHOWN = 3 };
    const json_t *speakers = facts->speaker_errors;
    int shown = 0;
    json_each_item (row, speakers) {
        if (json_array_size(speakers) > 1 && json_get_real(row, "wer") > 0 && shown++ < SHOWN)
            terminal_print(stream, "%s%s %.2f%%",
                           shown > 1 ? ", " : "Speakers with the highest rates: ",
                           json_get_text(row, "speaker"), json_get_real(row, "wer"));
    }
    terminal_print(stream, "%s", shown ? ".\n" : "");
    shown = 0;
    json_each_item (row, facts->confusions) {
        const char *said = json_get_text(row, "reference");
        const char *heard = json_get_text(row, "hypothesis");
        if (*said && *heard && shown++ < SHOWN)
            terminal_print(stream, "%s'%s' as '%s' (%d)",
                           shown > 1 ? ", " : "Commonest confusions: ", said, heard,
                           json_get_int(row, "count"));
    }
    terminal_print(stream, "%s", shown ? ".\n" : "");
}

static void print_test_notes(FILE *stream, const struct facts *facts)
{
    SCOPED(arena_free) struct arena arena = {0};
    const char *folder = output_decode_folder(facts->test_set, &arena);
    terminal_print(stream, "Decoded %d of %d utterances", facts->decoded, facts->utterances);
    terminal_print(stream, "%s%s.", *facts->test_set ? " of " : "", facts->test_set);
    if (facts->decoded < facts->utterances)
        terminal_print(stream, " %swer.json gives the reasons for the rest.", folder);
    terminal_print(stream, "\n");
    summary_print_notes(stream, facts->notes);
    if (!isnan(facts->wer))
        terminal_print(stream, "Word error rate: %.2f%%.\n", facts->wer);
    if (facts->better_weight)
        terminal_print(stream, "With test.lm_weight=%g, the lattices give %.2f%%.\n",
                       json_get_real(facts->better_weight, "lm_weight"),
                       json_get_real(facts->better_weight, "wer"));
    print_error_analysis(stream, facts);
    if (facts->narrowed_frames > 0)
        terminal_print(stream,
                       "Frames with too many tokens, where the beam narrowed: %.0f of %.0f.\n",
                       facts->narrowed_frames, facts->searched_frames);
    if (facts->narrowed_lattices > 0)
        terminal_print(stream, "Lattices with too many paths, whose beam narrowed: %d.\n",
                       facts->narrowed_lattices);
    if (facts->words_not_rescored > 0)
        terminal_print(
            stream,
            "Words that the rescoring model lacks, which keep their scores: %d (first: %s).\n",
            facts->words_not_rescored, facts->first_not_rescored);
    if (facts->words_dropped > 0)
        terminal_print(stream,
                       "Words of the language model that the lexicon lacks: %d (first: %s).\n",
                       facts->words_dropped, facts->first_dropped);
    if (facts->pronunciations_dropped > 0)
        terminal_print(stream,
                       "Pronunciations with a phone that the model lacks, such as '%s': %d.\n",
                       facts->lacking_phone, facts->pronunciations_dropped);
}

static void print_matching(FILE *stream, const json_t *recipe, const char *pattern,
                           const char *cause)
{
    SCOPED(buffer_free) struct buffer keys = {0};
    json_each_key (key, recipe) {
        if (recipe_sets(recipe, key, pattern))
            buffer_printf(&keys, "%s%s", keys.size ? ", " : "", key);
    }
    if (keys.size > 0)
        terminal_print(stream, "note: %s, so these keys had no effect: %s\n", cause,
                       buffer_text(&keys));
}

/* Keys whose lack of effect shows only once the corpus has been read. Those that the recipe alone
 * rules out are refused before the run (schemas/recipe/recipe.h). */
static void print_unused_keys(FILE *stream, const json_t *recipe, const struct facts *facts)
{
    bool trains = !json_object_get(recipe, "model");
    if (*json_get_text(facts->features, "given"))
        print_matching(stream, recipe, RECIPE_AUDIO_KEYS, "the features are those of a feats.scp");
    else
        print_matching(stream, recipe, "input.features",
                       trains ? "the corpus has no feats.scp" : "the model is trained on audio");
    if (trains && !hyper_affords_triphones(&(struct plan){.training.facts = *facts}))
        print_matching(stream, recipe, "@(tri.*|sat.*|phones.word_position)",
                       "under a minute of speech trains monophones alone");
}

static struct facts training_facts(const json_t *run)
{
    return facts_read(json_object_get(json_object_get(run, "progress"), "facts"));
}

static void print_network_notes(FILE *stream, const json_t *run, const struct facts *facts)
{
    terminal_print(stream, "\nTrained on %.0f frames of %d values, with %d pdfs.\n",
                   facts->training_frames, facts->inputs, facts->classes);
    if (facts->unmatched > 0)
        terminal_print(stream, "Left out: %d. 'drover failures' gives the reasons.\n",
                       facts->unmatched);
    output_notes_print(stream, facts->outputs, NULL);
    terminal_print(
        stream,
        "The outputs are in %s:\n  final.raw              the network, for Kaldi's nnet3 programs\n"
        "  counts.vec             the frames of each pdf, for its priors\n",
        json_get_text(run, "out"));
}

void summary_print(FILE *stream, const json_t *run, const char *backend)
{
    struct facts facts = training_facts(run);
    double seconds = json_get_real(run, "finished_at") - json_get_real(run, "started_at");
    bool aligned = json_object_get(json_object_get(run, "recipe"), "corpus");
    bool tested = test_set_count(json_object_get(run, "recipe")) > 0;
    if (facts.classes > 0)
        print_network_notes(stream, run, &facts);
    if (!aligned && !tested)
        return;
    terminal_print(stream, "\n");
    if (aligned)
        terminal_print(stream, "Aligned %d of %d utterances (%s of audio) in %s.\n", facts.aligned,
                       facts.utterances, duration_text(facts.seconds).text,
                       duration_text(seconds).text);
    terminal_print(stream, "Final model: %s.", facts.scorer);
    if (backend)
        terminal_print(stream, " Back end: %s.", backend);
    terminal_print(stream, "\n");
    if (aligned) {
        print_alignment_notes(stream, &facts);
        print_worth_correcting(stream, &facts);
    }
    print_correction_notes(stream, &facts);
    print_unused_keys(stream, json_object_get(run, "recipe"), &facts);
    json_auto_t *sets = tested ? facts_of_test_sets(json_object_get(run, "progress")) : NULL;
    json_auto_t *reports = json_array();
    SCOPED(arena_free) struct arena arena = {0};
    const char *folders = "";
    json_each_item (stated, sets) {
        struct facts test = facts_read(stated);
        print_test_notes(stream, &test);
        json_array_append(reports, test.outputs);
        folders = arena_printf(&arena, "%s  %-22s what was recognised, its times and its errors\n",
                               folders, output_decode_folder(test.test_set, &arena));
    }
    print_outputs_notes(stream, run, &facts, reports);
    terminal_print(stream, "The outputs are in %s:\n%s%s%s", json_get_text(run, "out"),
                   aligned
                       ? "  textgrids/             a TextGrid for each utterance\n"
                         "  words.tsv, phones.tsv  all times, as tables\n"
                         "  words.ctm, phones.ctm  the same, for Kaldi and sclite\n"
                         "  utterances.tsv         status and scores\n"
                         "  flags.tsv              guessed, unknown, skipped and inserted words\n"
                         "  estimated/             the lexicon with estimated probabilities\n"
                         "  model.drover           for 'drover align --model' and 'drover decode'\n"
                       : "",
                   folders, backend ? "  jobs.db                jobs, failures and metrics\n" : "");
}

enum exit_status summary_status(const json_t *run, const char *how_to_resume)
{
    struct facts facts = training_facts(run);
    json_auto_t *sets = facts_of_test_sets(json_object_get(run, "progress"));
    bool is_decoded = true;
    json_each_item (stated, sets)
        is_decoded &= facts_read(stated).decoded >= facts_read(stated).utterances;
    if (strcmp(json_get_text(run, "state"), "done") == 0)
        return facts.unmatched > 0 || facts.bad_clips > 0 || facts.aligned < facts.utterances ||
                       !is_decoded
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
