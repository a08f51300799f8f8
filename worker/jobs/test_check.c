/* test-check reads the language model, and reads a test set and cuts it into shards.
 *
 * Of a large set it only lists the parts (worker/prepare/parts.h). test-part then reads and cuts
 * each, and test-merge adds up what they found. */
#include "graph/lm/grammar.h"
#include "worker/jobs/jobs.h"
#include "worker/prepare/parts.h"
#include "worker/prepare/sharding.h"

static int put_grammar(struct job *job, const struct validated_inputs *validation)
{
    struct grammar grammar = {0};
    struct arpa_words words = {0};
    int status =
        grammar_from_arpa(&grammar, json_get_text(job_params(job, recipe)->recipe, "test.lm"),
                          validation->words, &words, &job->arena, job->err);
    if (status == 0) {
        struct buffer out = job_begin_output(FORMAT_GRAMMAR);
        lexicon_write(&grammar.lexicon, &out);
        arcs_write(&grammar.g, &out);
        facts_state(job->facts, words_dropped, words.dropped);
        facts_state(job->facts, first_dropped, words.first_dropped);
        status = job_put(job, FORMAT_GRAMMAR, &out);
    }
    lexicon_free(&grammar.lexicon);
    return status;
}

static int conclude(struct job *job, const struct validated_inputs *validation, const char *problem)
{
    job_state_corpus(job, validation, false);
    if (validation->usable > 0)
        return 0;
    return fail(job->err, FAULT_INPUT, "nothing in %s can be decoded: %s",
                json_get_text(job_params(job, recipe)->recipe, "test.corpus"), problem);
}

int run_test_check(struct job *job)
{
    const json_t *recipe = job_params(job, recipe)->recipe;
    SCOPED(validated_inputs_free) struct validated_inputs validation = {0};
    if (validate_test_begin(recipe, &validation, job->err) ||
        validate_test_list(recipe, &validation, job->err) || put_grammar(job, &validation))
        return -1;
    bool in_parts = parts_are_needed(recipe, &validation.listed);
    facts_state(job->facts, in_parts, in_parts);
    if (in_parts)
        return parts_put_listings(job, &validation.listed, validation.listed.items.count);
    validate_test_listed(recipe, &validation);
    validate_note_unscored(&validation, validation.usable);
    return sharding_put(job, &validation) ||
           conclude(job, &validation,
                    validation.usable ? "" : validation.utterances.items[0].problem);
}

/* The parts are alike in size, so one's length stands for the set's in choosing that of a shard. */
int run_test_part(struct job *job)
{
    const json_t *recipe = job_params(job, recipe)->recipe;
    SCOPED(validated_inputs_free) struct validated_inputs part = {0};
    if (parts_load_listing(job, 0, &part.listed) || validate_test_begin(recipe, &part, job->err))
        return -1;
    validate_test_listed(recipe, &part);
    if (part.count > 0 && part.usable == 0)
        facts_state(job->facts, first_problem, part.utterances.items[0].problem);
    lexicon_start(&part.vocabulary, &part.dictionary.phones, part.dictionary.first_speech_phone);
    return sharding_put_part(job, &part, part.seconds * job_params(job, part)->parts) ||
           parts_put_summary(job, &part, 0);
}

int run_test_merge(struct job *job)
{
    SCOPED(validated_inputs_free) struct validated_inputs whole = {0};
    size_t utterances = 0;
    if (parts_merge(job, &whole, &utterances) ||
        conclude(job, &whole, job_params(job, test_merge)->problem))
        return -1;
    facts_state(job->facts, utterances, (int32_t)utterances);
    return 0;
}
