/* hclg: builds the decoding graph from the grammar that test-check has stored.
 *
 * grammar: a lexicon of the words that model and dictionary share, spelled as in the model; then G,
 *          and the count and the first of the words that were dropped.
 * hclg:    those words, then the network. */
#include "graph/lm/grammar.h"
#include "acoustic/optionals.h"
#include "base/files/user_cache.h"
#include "base/progress.h"
#include "base/system/bounded.h"
#include "graph/decoding_graph.h"
#include "lexicon/estimates.h"
#include "worker/jobs/jobs.h"

struct parts {
    struct model model;
    struct lexicon lexicon; /* with the model's phones */
    struct optionals optionals;
    struct arc_list g;
};

/* Runs in a process of its own, whose end frees everything. */
static int build_hclg(void *context, struct buffer *out, struct error *err)
{
    const struct parts *parts = context;
    struct decoding_graph hclg = {0};
    (void)err;
    decoding_graph_compile(&hclg, &parts->lexicon, &parts->optionals, &parts->g, &parts->model.hmm);
    decoding_graph_write(&hclg, out);
    return 0;
}

/* A pronunciation with a phone that the model lacks is left out, and counted. */
static int load_parts(struct job *job, struct parts *parts)
{
    struct reader in;
    if (model_load(job, &parts->model) || job_open(job, FORMAT_GRAMMAR, 0, &in))
        return -1;
    struct lexicon listed = {0};
    lexicon_read(&listed, &in);
    parts->g = arcs_read(&in);
    parts->optionals = optionals_from_json(job_params(job, optional)->optional, "", &job->arena);
    const struct hmm *hmm = &parts->model.hmm;
    const char *lacking = "";
    bool failed = job_check(job, FORMAT_GRAMMAR, &in) ||
                  grammar_keep_phones(&listed, &hmm->phones, hmm->first_speech_phone,
                                      &parts->lexicon, &lacking, job->err);
    facts_state(job->facts, pronunciations_dropped,
                (int32_t)(listed.pronunciations.count - parts->lexicon.pronunciations.count));
    facts_state(job->facts, lacking_phone, lacking);
    lexicon_free(&listed);
    return failed ? -1 : 0;
}

static int take_estimates(struct job *job, struct parts *parts)
{
    struct lexicon estimated = {0};
    int status = job_vocabulary(job, &estimated);
    if (status == 0)
        estimates_apply(&parts->lexicon, &estimated, 0);
    lexicon_free(&estimated);
    return status;
}

static int build_within_limits(struct job *job, struct parts *parts, struct buffer *out)
{
    struct usage limits = {job_params(job, hclg)->seconds_max,
                           job_params(job, hclg)->megabytes_max};
    struct usage used = {0};
    buffer_free(out);
    *out = job_begin_output(FORMAT_HCLG);
    hclg_write_words(&parts->lexicon.words, out);
    enum bounded_outcome outcome = bounded_run(build_hclg, parts, limits, out, &used, job->err);
    progress_begin_part(0, 0);
    if (outcome == BOUNDED_OUT_OF_TIME || outcome == BOUNDED_OUT_OF_MEMORY) {
        bool late = outcome == BOUNDED_OUT_OF_TIME;
        error_set(job->err, FAULT_INPUT,
                  "the decoding graph was not done within its limit of %g %s; raise graph.%s, or "
                  "prune the language model",
                  late ? limits.seconds : limits.megabytes, late ? "s" : "MB",
                  late ? "seconds" : "megabytes");
    }
    json_set_real(job->metrics, "seconds", used.seconds);
    json_set_real(job->metrics, "megabytes", used.megabytes);
    return outcome == BOUNDED_DONE ? 0 : -1;
}

static int put_hclg(struct job *job, struct parts *parts)
{
    struct digest key = user_cache_key(
        decoding_graph_key(&parts->lexicon, &parts->optionals, &parts->g, &parts->model.hmm));
    SCOPED(buffer_free) struct buffer out = {0};
    bool is_cached = user_cache_get(&key, &out);
    if (!is_cached) {
        if (build_within_limits(job, parts, &out))
            return -1;
        user_cache_put(&key, &out, USER_CACHE_BYTES_MAX);
    }
    json_set_real(job->metrics, "cached", is_cached);
    json_set_real(job->metrics, "stored_megabytes", (double)out.size / 1e6);
    return job_put(job, FORMAT_HCLG, &out);
}

int run_hclg(struct job *job)
{
    struct parts parts = {0};
    bool failed = load_parts(job, &parts) ||
                  (job_input_count(job, FORMAT_VOCABULARY) > 0 && take_estimates(job, &parts)) ||
                  put_hclg(job, &parts);
    lexicon_free(&parts.lexicon);
    model_free(&parts.model);
    return failed ? -1 : 0;
}
