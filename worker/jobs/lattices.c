#include "worker/jobs/lattices.h"

#include "base/progress.h"
#include "corpus/labels/tiers.h"
#include "corpus/labels/word_errors.h"
#include "exchange/kaldi_lattice.h"
#include "graph/lattice/confidences.h"
#include "graph/lattice/hypothesis.h"
#include "worker/jobs/jobs.h"
#include "worker/jobs/tables.h"

#include <string.h>
#include <sys/mman.h>
#include <zlib.h>

enum { TRIAL_WEIGHTS = 11 };
enum { GZIP_WINDOW_BITS = 16 + MAX_WBITS, GZIP_MEMORY_LEVEL = 8, GZIP_BLOCK_BYTES = 1 << 20 };

struct utterance_results {
    VECTOR(float) confidences;
    struct word_errors errors[TRIAL_WEIGHTS];
    struct buffer n_best_lines;
    /* Its entry in the archive, gzipped. The head is known last, since it counts the states. */
    struct buffer entry_head;
    struct spool entry_states;
    /* While its pieces come. */
    struct arena arena;
    const struct hypothesis *trials[TRIAL_WEIGHTS];
    struct n_best n_best;
    int32_t states;
    bool has_narrowed;
};

/* From 0.6 to 1.6 times the search's. */
static double trial_weight(double lm_weight, int trial)
{
    return lm_weight * (6 + trial) / 10;
}

typedef VECTOR(const char *) word_texts;

static void add_word(word_texts *words, const char *text)
{
    if (!word_is_event(text))
        vector_push_pointer(words, text);
}

/* As in hyp.txt: with no events, and no word that the recording ends inside. */
static word_texts words_of(const struct lattice_results *r, const struct hypothesis *h)
{
    SCOPED_FREE int32_t *outputs = hypothesis_words(h);
    word_texts words = {0};
    for (int32_t i = 0; i < MIN(h->word_count, h->finished_count); i++)
        add_word(&words, r->options->words->names[outputs[i] - 1]);
    return words;
}

static void extend_trials(const struct lattice_results *r, const struct word_lattice *piece,
                          struct utterance_results *own)
{
    for (int trial = 0; trial < TRIAL_WEIGHTS; trial++) {
        SCOPED_FREE lattice_path path =
            word_lattice_best_path(piece, 1 / (float)trial_weight(r->options->lm_weight, trial));
        own->trials[trial] =
            hypothesis_extend(own->trials[trial], piece, &path, r->options->graph, &own->arena);
    }
}

static void count_trial_errors(const struct lattice_results *r, const struct transcript *reference,
                               struct utterance_results *own)
{
    SCOPED_FREE word_texts said = {0};
    for (int32_t i = 0; i < reference->count; i++)
        add_word(&said, reference->tokens[i].text);
    for (int trial = 0; trial < TRIAL_WEIGHTS; trial++) {
        const struct hypothesis *h = own->trials[trial];
        if (trial > 0 && h->hash == own->trials[trial - 1]->hash &&
            h->finished_count == own->trials[trial - 1]->finished_count) {
            own->errors[trial] = own->errors[trial - 1];
            continue;
        }
        SCOPED_FREE word_texts heard = words_of(r, h);
        SCOPED_FREE struct edits edits =
            word_edits_find(said.items, (int32_t)said.count, heard.items, (int32_t)heard.count);
        word_errors_count(&own->errors[trial], &edits);
    }
}

static void write_n_best(const struct lattice_results *r, const char *id, const struct n_best *list,
                         struct buffer *out)
{
    for (int32_t rank = 0; rank < list->count; rank++) {
        const struct hypothesis *h = list->hypotheses[rank];
        ctm_write_id(out, id);
        buffer_printf(out, " %d %.4g %.3f %.3f", rank + 1,
                      exp(list->total_cost - h->graph_cost - list->scale * h->acoustic_cost),
                      h->graph_cost, h->acoustic_cost);
        SCOPED_FREE word_texts words = words_of(r, h);
        for (size_t i = 0; i < words.count; i++)
            buffer_printf(out, " %s", words.items[i]);
        buffer_add_text(out, "\n");
    }
}

/* Gzipped members may follow one another in a file, so each piece is packed as it is made. With
 * these arguments zlib can fail for want of memory alone. */
static void add_gzipped(struct buffer *out, const struct buffer *bytes)
{
    z_stream z = {.next_in = (Bytef *)bytes->data};
    if (deflateInit2(&z, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, GZIP_MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        _Exit(EXIT_OUT_OF_MEMORY);
    for (int status = Z_OK; status == Z_OK;) {
        Bytef block[BUFSIZ];
        size_t left = bytes->size - z.total_in;
        z.avail_in = (uInt)MIN(left, GZIP_BLOCK_BYTES);
        z.next_out = block;
        z.avail_out = sizeof block;
        status = deflate(&z, z.avail_in == left ? Z_FINISH : Z_NO_FLUSH);
        buffer_add(out, block, sizeof block - z.avail_out);
    }
    deflateEnd(&z);
}

static void add_to_entry(const struct lattice_results *r, const struct utterance *u,
                         const struct word_lattice *piece, const lattice_path *best,
                         struct utterance_results *own)
{
    SCOPED(buffer_free) struct buffer bytes = {0};
    kaldi_lattice_write_states(piece, best, own->states, r->options->graph, r->ids, u->squeeze,
                               &bytes);
    own->states += piece->end;
    add_gzipped(&own->entry_states.tail, &bytes);
    spool_spill(&own->entry_states);
    if (!piece->is_last)
        return;
    buffer_clear(&bytes);
    ctm_write_id(&bytes, u->id);
    buffer_add_text(&bytes, " ");
    kaldi_lattice_write_header(own->states, &bytes);
    add_gzipped(&own->entry_head, &bytes);
}

static void add_confidences(const struct lattice_results *r, const struct word_lattice *piece,
                            const lattice_path *best, struct utterance_results *own)
{
    SCOPED_FREE float *confidences =
        word_lattice_confidences(piece, 1 / r->options->lm_weight, best);
    for (size_t i = 0, word = 0; i < best->count; i++) {
        if (piece->arcs.items[best->items[i]].word)
            vector_push(&own->confidences, confidences[word++]);
    }
}

static void take_piece(void *context, size_t index, const struct word_lattice *piece,
                       const lattice_path *best)
{
    struct lattice_results *r = context;
    const struct utterance *u = &r->shard->utterances[index];
    struct utterance_results *own = &r->utterances[index];
    own->has_narrowed |= piece->has_narrowed;
    add_confidences(r, piece, best, own);
    if (u->role != ROLE_UNLABELLED)
        extend_trials(r, piece, own);
    if (own->n_best.count_max > 0)
        n_best_extend(&own->n_best, piece, r->options->graph, &own->arena);
    if (job_params(r->job, lattices)->writes_lattices)
        add_to_entry(r, u, piece, best, own);
    if (!piece->is_last)
        return;
    r->narrowed += own->has_narrowed;
    if (u->role != ROLE_UNLABELLED)
        count_trial_errors(r, &u->transcript, own);
    write_n_best(r, u->id, &own->n_best, &own->n_best_lines);
    arena_free(&own->arena);
}

struct word_lattice_sink lattice_results_begin(struct lattice_results *results,
                                               const struct hmm *hmm)
{
    struct arena *arena = &results->job->arena;
    results->utterances = arena_new(arena, struct utterance_results, results->shard->count);
    results->ids = kaldi_lattice_ids(results->options->graph, hmm, arena);
    results->out = job_begin_spool(results->job, FORMAT_LATTICES);
    for (int32_t i = 0; i < results->shard->count; i++)
        results->utterances[i] =
            (struct utterance_results){.entry_states.folder = results->out.folder,
                                       .n_best = {job_params(results->job, lattices)->nbest,
                                                  .scale = 1 / results->options->lm_weight}};
    return (struct word_lattice_sink){take_piece, results};
}

int lattice_results_put(struct lattice_results *results)
{
    struct job *job = results->job;
    SCOPED(buffer_free) struct buffer words = {0};
    if (job_params(job, lattices)->writes_lattices && job_params(job, lattices)->lattice_shard == 0)
        kaldi_lattice_write_words(results->options->words, &words);
    struct buffer *out = &results->out.tail;
    put_f64(out, job_params(job, decode)->lm_weight);
    put_string(out, buffer_text(&words));
    for (int32_t i = 0; i < results->shard->count; i++) {
        const struct utterance_results *own = &results->utterances[i];
        int32_t count = own->confidences.count ? results->shard->utterances[i].transcript.count : 0;
        put_i32(out, count);
        put_array(out, own->confidences.items, (size_t)count, sizeof(float));
        put_array(out, own->errors, TRIAL_WEIGHTS, sizeof *own->errors);
        put_string(out, buffer_text(&own->n_best_lines));
        put_i64(out, own->entry_states.spilled +
                         (int64_t)(own->entry_head.size + own->entry_states.tail.size));
        put_array(out, own->entry_head.data, own->entry_head.size, 1);
        spool_add(&results->out, &own->entry_states);
        spool_spill(&results->out);
    }
    facts_state(job->facts, narrowed_lattices, results->narrowed);
    return job_put_spool(job, FORMAT_LATTICES, &results->out);
}

void lattice_results_free(struct lattice_results *results)
{
    for (int32_t i = 0; results->utterances && i < results->shard->count; i++) {
        struct utterance_results *own = &results->utterances[i];
        free(own->confidences.items);
        buffer_free(&own->n_best_lines);
        buffer_free(&own->entry_head);
        spool_free(&own->entry_states);
        arena_free(&own->arena);
    }
    spool_free(&results->out);
}

const char *lattices_archive_name(struct job *job, int32_t shard)
{
    return arena_printf(&job->arena, "%slattices/%slat.%d.gz", job_params(job, output)->folder,
                        job_part_folder(job, shard), shard + 1);
}

typedef VECTOR(struct buffer) entry_list; /* which point into the job's input */

/* A large input is mapped, and its pages are let go as they are copied. */
static int write_archive(struct job *job, const struct reader *input, const entry_list *entries)
{
    const char *name = lattices_archive_name(job, job_params(job, lattices)->lattice_shard);
    struct atomic_file file;
    if (output_open(job, name, &file))
        return -1;
    for (const struct buffer *e = entries->items; e < entries->items + entries->count; e++) {
        for (size_t done = 0; done < e->size; done += GZIP_BLOCK_BYTES) {
            fwrite(e->data + done, 1, MIN(e->size - done, GZIP_BLOCK_BYTES), file.stream);
            if (cache_is_mapped(job->cache, input->data))
                madvise((void *)input->data, input->size, MADV_DONTNEED);
            progress_tick();
        }
    }
    return output_commit(job, name, &file, NOT_DURABLE);
}

static int write_words(struct job *job, const char *words)
{
    const char *name =
        arena_printf(&job->arena, "%slattices/words.txt", job_params(job, output)->folder);
    return *words ? output_write(job, name, &(struct buffer){(char *)words, strlen(words), 0},
                                 NOT_DURABLE)
                  : 0;
}

static void add_errors(struct word_errors *sums, const struct word_errors *errors)
{
    for (int trial = 0; errors && trial < TRIAL_WEIGHTS; trial++)
        word_errors_merge(&sums[trial], &errors[trial]);
}

static int put_rankings(struct job *job, double lm_weight, const struct word_errors *sums,
                        const char *n_best)
{
    struct buffer out = job_begin_output(FORMAT_RANKINGS);
    put_f64(&out, lm_weight);
    put_array(&out, sums, TRIAL_WEIGHTS, sizeof *sums);
    put_string(&out, n_best);
    return job_put(job, FORMAT_RANKINGS, &out);
}

/* An utterance may be left out after its search, and then has no part in any output. */
int lattices_export(struct job *job, const struct shard *shard, const float **confidences)
{
    struct reader in;
    if (job_open(job, FORMAT_LATTICES, 0, &in))
        return -1;
    double lm_weight = get_f64(&in);
    const char *words = get_string(&in);
    struct word_errors sums[TRIAL_WEIGHTS] = {0};
    SCOPED(buffer_free) struct buffer n_best = {0};
    SCOPED_FREE entry_list entries = {0};
    for (int32_t i = 0; i < shard->count; i++) {
        int32_t count = get_count(&in);
        confidences[i] = get_array(&in, (size_t)count, sizeof(float));
        const struct word_errors *errors = get_array(&in, TRIAL_WEIGHTS, sizeof *errors);
        const char *lines = get_string(&in);
        size_t bytes = (size_t)get_i64(&in);
        const char *entry = get_array(&in, bytes, 1);
        const struct utterance *u = &shard->utterances[i];
        if (*u->problem || !reader_require(&in, count == u->transcript.count))
            continue;
        add_errors(sums, errors);
        buffer_add_text(&n_best, lines);
        if (bytes > 0)
            vector_push(&entries, (struct buffer){(char *)entry, bytes, 0});
    }
    if (job_check(job, FORMAT_LATTICES, &in) ||
        (entries.count > 0 && write_archive(job, &in, &entries)) || write_words(job, words))
        return -1;
    return put_rankings(job, lm_weight, sums, buffer_text(&n_best));
}

static void report_weights(struct job *job, double lm_weight, const struct word_errors *errors,
                           json_t *report)
{
    int best = 0;
    for (int trial = 0; trial < TRIAL_WEIGHTS; trial++) {
        json_t *row = word_errors_to_json(&errors[trial]);
        json_set_real(row, "lm_weight", trial_weight(lm_weight, trial));
        json_array_append_new(json_array_at(report, "lm_weights"), row);
        best = word_errors_sum(&errors[trial]) < word_errors_sum(&errors[best]) ? trial : best;
    }
    json_t *row = json_array_get(json_object_get(report, "lm_weights"), (size_t)best);
    if (json_get_i64(row, "errors") < json_get_i64(report, "errors"))
        facts_state(job->facts, better_weight, row);
}

int lattices_join_rankings(struct job *job, bool writes_texts, json_t *report)
{
    struct sorted_table n_best = {0};
    bool has_n_best = writes_texts && job_params(job, lattices)->nbest > 0;
    const char *name = table_file_name(job, "nbest.txt");
    struct word_errors errors[TRIAL_WEIGHTS] = {0};
    double lm_weight = 0;
    struct input_cursor in = {.format = FORMAT_RANKINGS};
    if (has_n_best && sorted_table_open(&n_best, job, name, ORDER_BY_KEY))
        return sorted_table_close(&n_best, job, -1);
    while (job_next_input(job, &in)) {
        lm_weight = get_f64(&in.reader);
        add_errors(errors, get_array(&in.reader, TRIAL_WEIGHTS, sizeof *errors));
        sorted_table_add(&n_best, get_string(&in.reader));
    }
    if (report && errors->words > 0)
        report_weights(job, lm_weight, errors, report);
    return sorted_table_close(&n_best, job, in.failed ? -1 : 0) ||
           (!report && in.next > 0 && put_rankings(job, lm_weight, errors, ""));
}
