/* What all the alignments say of the lexicon. estimate gives the probabilities back to the
 * training; an export job writes them for the whole dictionary, with the list of unknown words. Of
 * a large corpus, count jobs first count runs of shards, and add up such counts. */
#include "acoustic/optionals.h"
#include "corpus/labels/tiers.h"
#include "graph/lexicon_counts.h"
#include "lexicon/g2p/guesses.h"
#include "lexicon/lexicon_file.h"
#include "lexicon/unknown.h"
#include "worker/jobs/jobs.h"

#include <string.h>

struct corpus_counts {
    struct job *job;
    const struct model *model;
    struct lexicon vocabulary;
    struct optionals optionals;
    struct lexicon_counts counts;
    struct unknown_words unknown;
};

static void free_counts(struct corpus_counts *c)
{
    lexicon_free(&c->vocabulary);
    pair_counts_free(&c->counts.pairs);
    unknown_words_free(&c->unknown);
}

static int count_corpus(struct job *job, struct corpus_counts *c)
{
    *c = (struct corpus_counts){.job = job, .model = warm_model(job)};
    if (!c->model || job_vocabulary(job, &c->vocabulary))
        return -1;
    c->optionals = optionals_from_json(job_params(job, optional)->optional,
                                       c->model->hmm.phones.names[PHONE_UNKNOWN], &job->arena);
    c->counts = lexicon_counts_start(&c->vocabulary, &c->model->hmm, &c->optionals, &job->arena);
    for (size_t index = 0; index < job_input_count(job, FORMAT_TRANSCRIPTS); index++) {
        struct shard shard;
        if (shard_load(job, index, &c->model->hmm, &shard))
            return -1;
        for (const struct utterance *u = shard.utterances; u < shard.utterances + shard.count;
             u++) {
            unknown_words_add(&c->unknown, &u->transcript);
            if (!*u->problem && u->role != ROLE_EXAMPLE)
                lexicon_counts_add(&c->counts, &u->transcript, &u->alignment);
        }
        job_release_inputs(job);
    }
    struct input_cursor in = {.format = FORMAT_COUNTS};
    while (job_next_input(job, &in)) {
        lexicon_counts_add_stored(&c->counts, &in.reader);
        unknown_words_add_stored(&c->unknown, &in.reader);
    }
    return in.failed ? -1 : 0;
}

int run_count(struct job *job)
{
    struct corpus_counts c;
    int status = count_corpus(job, &c);
    if (status == 0) {
        struct buffer out = job_begin_output(FORMAT_COUNTS);
        lexicon_counts_write(&c.counts, &out);
        unknown_words_write(&c.unknown, &out);
        status = job_put(job, FORMAT_COUNTS, &out);
    }
    free_counts(&c);
    return status;
}

static void estimate_for_training(struct job *job, struct corpus_counts *c)
{
    if (job_params(job, estimate)->pronunciations)
        estimates_make(&c->vocabulary, &c->counts.pairs);
    optionals_estimate(&c->optionals, c->counts.taken, c->counts.ended);
    json_auto_t *optional = optionals_to_json(job_params(job, optional)->optional, &c->optionals);
    facts_state(job->facts, optional, optional);
}

/* For a finished LF-MMI model's tests, the optional symbols keep their weights. */
int run_estimate(struct job *job)
{
    struct corpus_counts c;
    int status = count_corpus(job, &c);
    if (status == 0) {
        if (c.model->is_lfmmi)
            estimates_weigh_variants(&c.vocabulary, &c.counts.pairs);
        else
            estimate_for_training(job, &c);
        struct buffer out = job_begin_output(FORMAT_VOCABULARY);
        lexicon_write(&c.vocabulary, &out);
        status = job_put(job, FORMAT_VOCABULARY, &out);
    }
    free_counts(&c);
    return status;
}

static int write_unknown(struct corpus_counts *c)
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

/* A model's own dictionary is large, and not the user's to edit, so only the words used are taken.
 * With no dictionary at all, they are the words that were made of letters. */
static int read_dictionary(struct corpus_counts *c, struct lexicon *dictionary)
{
    const json_t *recipe = job_params(c->job, recipe)->recipe;
    if (*json_get_text(recipe, "lexicon") && !c->model->lexicon)
        return lexicon_read_file(dictionary, lexicon_source_of(recipe), &c->optionals, NULL,
                                 c->job->err);
    const struct lexicon *used = &c->vocabulary;
    lexicon_start(dictionary, &used->phones, used->first_speech_phone);
    for (size_t i = 0; i < used->pronunciations.count; i++) {
        const struct pronunciation *entry = &used->pronunciations.items[i];
        SCOPED_FREE char *word = mem_strdup(used->words.names[entry->word]);
        char *suffix = c->model->lexicon ? NULL : strstr(word, GUESSED_SUFFIX);
        if (suffix)
            *suffix = '\0';
        if (!strchr(word, ' '))
            lexicon_copy_entry(dictionary, symbols_add(&dictionary->words, word), used, entry);
    }
    return 0;
}

static int write_dictionary(struct corpus_counts *c)
{
    /* With nothing aligned, there is nothing to estimate from. */
    if (c->counts.pairs.counts.count == 0)
        return 0;
    struct overall_silence overall = estimates_make(&c->vocabulary, &c->counts.pairs);
    SCOPED(lexicon_free) struct lexicon dictionary = {0};
    if (read_dictionary(c, &dictionary))
        return -1;
    estimates_apply(&dictionary, &c->vocabulary, overall.silence);
    struct buffer text = {0};
    guesses_write(&c->vocabulary, &text);
    if (text.size > 0 && job_write_file(c->job, "guessed_words.txt", &text))
        return -1;
    lexicon_write_text(&dictionary, COLUMNS_PROBABILITY, &text);
    if (job_write_file(c->job, "estimated/lexiconp.txt", &text))
        return -1;
    lexicon_write_text(&dictionary, COLUMNS_WITH_SILENCE, &text);
    if (job_write_file(c->job, "estimated/lexiconp_silprob.txt", &text))
        return -1;
    estimates_write_silprob(&overall, &text);
    return job_write_file(c->job, "estimated/silprob.txt", &text);
}

int job_export_lexicon(struct job *job)
{
    struct corpus_counts c;
    bool failed = count_corpus(job, &c) || write_unknown(&c) || write_dictionary(&c);
    free_counts(&c);
    return failed ? -1 : 0;
}
