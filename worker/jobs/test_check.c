/* test-check reads the language models, and reads a test set and cuts it into shards.
 *
 * Of a large set it only makes the parts, as check does (worker/prepare/parts.h). test-part then
 * reads and cuts each, and test-merge adds up what they found.
 *
 * test-check runs at every start, so the parsed language models are kept in the user's cache. */
#include "base/files/inputs.h"
#include "base/files/user_cache.h"
#include "graph/lattice/rescore.h"
#include "graph/lm/grammar.h"
#include "worker/jobs/jobs.h"
#include "worker/prepare/parts.h"
#include "worker/prepare/sharding.h"

#include <fcntl.h>
#include <unistd.h>

/* The key of what is made from an ARPA file and `inputs`. Returns false for a file that cannot be
 * read, which its parser will report. */
static bool cache_key(const char *path, const struct buffer *inputs, struct digest *key)
{
    const char *local = input_local(path);
    int fd = local ? open(local, O_RDONLY | O_CLOEXEC) : -1;
    struct digest parts[2] = {digest_of(inputs->data, inputs->size)};
    bool is_read = fd >= 0 && digest_of_file(fd, &parts[1]);
    if (fd >= 0)
        close(fd);
    *key = user_cache_key(digest_of(parts, sizeof parts));
    return is_read;
}

static int put_rescorer(struct job *job, const struct grammar *grammar, const struct buffer *stored)
{
    const char *path = json_get_text(job_params(job, recipe)->recipe, "test.rescore_lm");
    if (!*path)
        return 0;
    struct digest key;
    SCOPED(buffer_free) struct buffer out = {0};
    bool has_key = cache_key(path, stored, &key);
    bool is_cached = has_key && user_cache_get(&key, &out);
    if (!is_cached) {
        buffer_free(&out);
        out = job_begin_output(FORMAT_RESCORER);
        if (rescorer_write(&grammar->g, &grammar->lexicon.words, path, &out, job->err))
            return -1;
        if (has_key)
            user_cache_put(&key, &out, USER_CACHE_BYTES_MAX);
    }
    struct reader in;
    if (artifact_open(&out, &FORMATS[FORMAT_RESCORER].header, path, &in, job->err))
        return -1;
    struct rescorer rescorer = rescorer_read(&in);
    facts_state(job->facts, words_not_rescored, rescorer.lacking_count);
    facts_state(job->facts, first_not_rescored, rescorer.first_lacking);
    json_set_real(job->metrics, "rescorer_cached", is_cached);
    return job_put(job, FORMAT_RESCORER, &out);
}

/* Beside the ARPA file, a grammar depends on all that vocabulary_new() is given. */
static bool grammar_key(const json_t *recipe, const struct validated_inputs *validation,
                        struct digest *key)
{
    SCOPED(buffer_free) struct buffer inputs = {0};
    lexicon_write(&validation->dictionary, &inputs);
    put_string(&inputs, json_digest(validation->optional).hex);
    put_string(&inputs, json_get_text(recipe, "language"));
    return cache_key(json_get_text(recipe, "test.lm"), &inputs, key);
}

static int parse_grammar(const char *path, struct vocabulary *dictionary, struct buffer *out,
                         struct error *err)
{
    SCOPED(arena_free) struct arena arena = {0};
    struct grammar grammar = {0};
    struct arpa_words words = {0};
    int status = grammar_from_arpa(&grammar, path, dictionary, &words, &arena, err);
    if (status == 0) {
        buffer_free(out);
        *out = job_begin_output(FORMAT_GRAMMAR);
        lexicon_write(&grammar.lexicon, out);
        arcs_write(&grammar.g, out);
        put_i32(out, words.dropped);
        put_string(out, words.first_dropped);
    }
    lexicon_free(&grammar.lexicon);
    return status;
}

static int put_grammar(struct job *job, const struct validated_inputs *validation)
{
    const json_t *recipe = job_params(job, recipe)->recipe;
    const char *path = json_get_text(recipe, "test.lm");
    struct digest key;
    SCOPED(buffer_free) struct buffer out = {0};
    bool has_key = grammar_key(recipe, validation, &key);
    bool is_cached = has_key && user_cache_get(&key, &out);
    if (!is_cached && parse_grammar(path, validation->words, &out, job->err))
        return -1;
    if (!is_cached && has_key)
        user_cache_put(&key, &out, USER_CACHE_BYTES_MAX);
    json_set_real(job->metrics, "grammar_cached", is_cached);
    struct reader in;
    if (artifact_open(&out, &FORMATS[FORMAT_GRAMMAR].header, path, &in, job->err))
        return -1;
    struct grammar grammar = {0};
    lexicon_read(&grammar.lexicon, &in);
    grammar.g = arcs_read(&in);
    facts_state(job->facts, words_dropped, get_i32(&in));
    facts_state(job->facts, first_dropped, get_string(&in));
    bool failed = put_rescorer(job, &grammar, &out) || job_put(job, FORMAT_GRAMMAR, &out);
    lexicon_free(&grammar.lexicon);
    return failed ? -1 : 0;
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
    SCOPED(validated_inputs_free)
    struct validated_inputs validation = {.names_max = parts_files_max(recipe)};
    if (validate_test_begin(recipe, &validation, job->err) ||
        validate_test_list(recipe, &validation, job->err))
        return -1;
    bool in_parts = parts_are_needed(recipe, &validation.listed);
    facts_state(job->facts, in_parts, in_parts);
    if (in_parts)
        return put_grammar(job, &validation) || parts_split(job, &validation);
    validate_test_listed(recipe, &validation);
    validate_note_unscored(&validation, validation.usable);
    /* Parsing the grammar numbers words too, so it comes last: the transcripts must not depend on
     * the cache. */
    return put_grammar(job, &validation) || sharding_put(job, &validation) ||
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
