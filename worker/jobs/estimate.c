/* What all the alignments say of the lexicon. estimate gives the probabilities back to the
 * training; lexicon writes them for the whole dictionary, with the list of unknown words. */
#include "acoustic/optionals.h"
#include "acoustic/timing.h"
#include "lexicon/estimates.h"
#include "lexicon/lexicon_file.h"
#include "lexicon/unknown.h"
#include "worker/jobs/jobs.h"
#include "worker/warm.h"

struct census {
    struct job *job;
    const struct model *model;
    struct lexicon vocabulary;
    struct variants variants;
    struct optionals optionals;
    struct pair_counts pairs;
    double *taken, *ended; /* as optionals_estimate() takes them */
    struct unknown_words unknown;
};

static void free_census(struct census *c)
{

    lexicon_free(&c->vocabulary);
    pair_counts_free(&c->pairs);
    unknown_words_free(&c->unknown);
}

static int32_t variant_spoken(const struct census *c, const struct utterance *u,
                              const struct timed_token *timed)
{
    int32_t word = u->transcript.tokens[timed->token].word;
    for (int32_t at = word < c->vocabulary.words.count ? c->variants.first[word] : -1; at >= 0;
         at = c->variants.next[at]) {
        const struct pronunciation *entry = &c->vocabulary.pronunciations.items[at];
        bool same = entry->length == timed->end_segment - timed->first_segment;
        for (int32_t i = 0; same && i < entry->length; i++)
            same = lexicon_phones(&c->vocabulary, entry)[i] ==
                   label_phone(u->alignment.segments[timed->first_segment + i].label);
        if (same)
            return at;
    }
    return UTTERANCE_EDGE;
}

static void count_utterance(struct census *c, const struct utterance *u)
{
    struct arena scratch = {0};
    struct timing timing = timing_of(u, &c->model->hmm, &c->optionals, 1, &scratch);
    int32_t empty = c->optionals.count;
    int32_t last_symbol = empty;
    int32_t before = UTTERANCE_EDGE;
    for (int32_t i = 0; i <= timing.words.count; i++) {
        const struct timed_token *timed = i < timing.words.count ? &timing.tokens[i] : NULL;
        if (timed && timed->token < 0) {
            last_symbol = MAX(timed->symbol, SYMBOL_SILENCE);
            c->taken[last_symbol] += timed->symbol >= 0;
            continue;
        }
        int32_t variant = timed ? variant_spoken(c, u, timed) : UTTERANCE_EDGE;
        pair_counts_add(&c->pairs, before, variant, last_symbol != empty);
        c->ended[last_symbol]++;
        last_symbol = empty;
        before = variant;
    }
    arena_free(&scratch);
}

static int take_census(struct job *job, struct census *c)
{
    *c = (struct census){.job = job, .model = warm_model(job)};
    if (!c->model || job_vocabulary(job, &c->vocabulary))
        return -1;
    c->variants = lexicon_variants(&c->vocabulary, &job->arena);
    c->optionals = optionals_from_json(json_object_get(job->params, "optional"),
                                       c->model->hmm.phones.names[PHONE_UNKNOWN], &job->arena);
    c->taken = arena_new(&job->arena, double, c->optionals.count);
    c->ended = arena_new(&job->arena, double, c->optionals.count + 1);
    for (size_t index = 0; index < job_input_count(job, FORMAT_TRANSCRIPTS); index++) {
        struct shard shard;
        if (shard_load(job, index, &c->model->hmm, &shard))
            return -1;
        for (const struct utterance *u = shard.utterances; u < shard.utterances + shard.count;
             u++) {
            unknown_words_add(&c->unknown, &u->transcript);
            if (!*u->problem && u->role != ROLE_EXAMPLE)
                count_utterance(c, u);
        }
        job_release_inputs(job);
    }
    return 0;
}

int run_estimate(struct job *job)
{
    struct census c;
    int status = take_census(job, &c);
    if (status == 0) {
        if (json_get_bool(job->params, "pronunciations.estimate"))
            estimates_make(&c.vocabulary, &c.pairs);
        optionals_estimate(&c.optionals, c.taken, c.ended);
        json_object_set_new(
            job->facts, "optional",
            optionals_to_json(json_object_get(job->params, "optional"), &c.optionals));
        struct buffer out = job_begin_output(FORMAT_VOCABULARY);
        lexicon_write(&c.vocabulary, &out);
        status = job_put(job, FORMAT_VOCABULARY, &out);
    }
    free_census(&c);
    return status;
}

static int write_unknown(struct census *c)
{
    struct buffer text = {0};
    unknown_words_sort(&c->unknown);
    buffer_add_text(&text, "word\tcount\n");
    for (size_t i = 0; i < c->unknown.words.count; i++) {
        tsv_write_cell(&text, c->unknown.words.items[i].text);
        buffer_printf(&text, "\t%lld\n", (long long)c->unknown.words.items[i].count);
    }
    return job_write_file(c->job, "unknown_words.tsv", &text);
}

static int write_dictionary(struct census *c, struct lexicon *dictionary)
{
    /* With nothing aligned, there is nothing to estimate from. */
    if (c->pairs.counts.count == 0)
        return 0;
    struct overall_pausing overall = estimates_make(&c->vocabulary, &c->pairs);
    estimates_spread(dictionary, &c->vocabulary, overall.silence);
    struct buffer text = {0};
    lexicon_write_text(dictionary, COLUMNS_PROBABILITY, &text);
    if (job_write_file(c->job, "estimated/lexiconp.txt", &text))
        return -1;
    lexicon_write_text(dictionary, COLUMNS_WITH_SILENCE, &text);
    if (job_write_file(c->job, "estimated/lexiconp_silprob.txt", &text))
        return -1;
    buffer_printf(&text, "<s> %.3f\n</s>_s %.3f\n</s>_n %.3f\noverall %.3f\n", overall.edge.after,
                  overall.edge.before_paused, overall.edge.before_unpaused, overall.silence);
    return job_write_file(c->job, "estimated/silprob.txt", &text);
}

int run_lexicon(struct job *job)
{
    struct census c;
    struct lexicon dictionary = {0};
    bool failed = take_census(job, &c) || write_unknown(&c) ||
                  lexicon_read_file(&dictionary, lexicon_source_of(job->params), &c.optionals, NULL,
                                    job->err) ||
                  write_dictionary(&c, &dictionary);
    lexicon_free(&dictionary);
    free_census(&c);
    return failed ? -1 : 0;
}
