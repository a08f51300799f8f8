#include "worker/jobs/lattices.h"

#include "corpus/labels/tiers.h"
#include "corpus/labels/word_errors.h"
#include "exchange/kaldi_lattice.h"
#include "graph/lattice/confidences.h"
#include "worker/jobs/jobs.h"
#include "worker/jobs/sorted_table.h"

#include <string.h>
#include <zlib.h>

enum { TRIAL_WEIGHTS = 11 };
enum { GZIP_WINDOW_BITS = 16 + MAX_WBITS, GZIP_MEMORY_LEVEL = 8, GZIP_BLOCK_BYTES = 1 << 20 };

struct utterance_results {
    float *confidences;
    struct word_errors errors[TRIAL_WEIGHTS];
    struct buffer n_best;
    struct buffer entry; /* of the archive, gzipped */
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
static word_texts words_of(const struct lattice_results *r, const struct word_lattice *lattice,
                           const lattice_path *arcs)
{
    struct path path = word_lattice_spell(lattice, arcs, r->options->graph);
    int32_t finished = 0;
    for (size_t i = 0; i < path.arcs.count; i++)
        finished += path.arcs.items[i].label && label_ends_word(path.arcs.items[i].label);
    word_texts words = {0};
    for (size_t i = 0; i < path.arcs.count; i++) {
        if (path.arcs.items[i].output && finished-- > 0)
            add_word(&words, r->options->words->names[path.arcs.items[i].output - 1]);
    }
    free(path.arcs.items);
    return words;
}

static void try_weights(const struct lattice_results *r, const struct transcript *reference,
                        const struct word_lattice *lattice, struct word_errors *errors)
{
    SCOPED_FREE word_texts said = {0};
    for (int32_t i = 0; i < reference->count; i++)
        add_word(&said, reference->tokens[i].text);
    SCOPED_FREE lattice_path before = {0};
    SCOPED_FREE struct edits edits = {0};
    for (int trial = 0; trial < TRIAL_WEIGHTS; trial++) {
        lattice_path path =
            word_lattice_best_path(lattice, 1 / (float)trial_weight(r->options->lm_weight, trial));
        if (!before.items || path.count != before.count ||
            memcmp(path.items, before.items, path.count * sizeof *path.items) != 0) {
            SCOPED_FREE word_texts heard = words_of(r, lattice, &path);
            free(edits.steps.items);
            edits =
                word_edits_find(said.items, (int32_t)said.count, heard.items, (int32_t)heard.count);
        }
        word_errors_count(&errors[trial], &edits);
        free(before.items);
        before = path;
    }
}

static void add_n_best(const struct lattice_results *r, const char *id,
                       const struct word_lattice *lattice, int32_t count_max, struct buffer *out)
{
    float scale = 1 / r->options->lm_weight;
    SCOPED_FREE double *forward = word_lattice_forward(lattice, scale, LOGARITHMIC);
    SCOPED_FREE lattice_path *paths = mem_alloc((size_t)count_max, sizeof *paths);
    int32_t count = word_lattice_n_best(lattice, scale, count_max, paths);
    for (int32_t rank = 0; rank < count; rank++) {
        SCOPED_FREE lattice_path path = paths[rank];
        double graph = 0;
        double acoustic = 0;
        for (size_t i = 0; i < path.count; i++) {
            graph += lattice->arcs.items[path.items[i]].graph_cost;
            acoustic += lattice->arcs.items[path.items[i]].acoustic_cost;
        }
        ctm_write_id(out, id);
        buffer_printf(out, " %d %.4g %.3f %.3f", rank + 1,
                      exp(forward[lattice->end] - graph - scale * acoustic), graph, acoustic);
        SCOPED_FREE word_texts words = words_of(r, lattice, &path);
        for (size_t i = 0; i < words.count; i++)
            buffer_printf(out, " %s", words.items[i]);
        buffer_add_text(out, "\n");
    }
}

/* Gzipped members may follow one another in a file, so each entry is packed as it is made. With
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

static void take_lattice(void *context, size_t index, const struct word_lattice *lattice,
                         const lattice_path *best)
{
    struct lattice_results *r = context;
    const struct lattices_params *params = job_params(r->job, lattices);
    const struct utterance *u = &r->shard->utterances[index];
    struct utterance_results *own = &r->utterances[index];
    r->narrowed += lattice->has_narrowed;
    own->confidences = word_lattice_confidences(lattice, 1 / r->options->lm_weight, best);
    if (u->role != ROLE_UNLABELLED)
        try_weights(r, &u->transcript, lattice, own->errors);
    if (params->nbest > 0)
        add_n_best(r, u->id, lattice, params->nbest, &own->n_best);
    if (!params->writes_lattices)
        return;
    SCOPED(buffer_free) struct buffer entry = {0};
    ctm_write_id(&entry, u->id);
    buffer_add_text(&entry, " ");
    kaldi_lattice_write(lattice, best, r->options->graph, r->ids, u->squeeze, &entry);
    add_gzipped(&own->entry, &entry);
}

struct word_lattice_sink lattice_results_begin(struct lattice_results *results,
                                               const struct hmm *hmm)
{
    struct arena *arena = &results->job->arena;
    results->utterances = arena_new(arena, struct utterance_results, results->shard->count);
    results->ids = kaldi_lattice_ids(results->options->graph, hmm, arena);
    return (struct word_lattice_sink){take_lattice, results};
}

int lattice_results_put(struct lattice_results *results)
{
    struct job *job = results->job;
    SCOPED(buffer_free) struct buffer words = {0};
    if (job_params(job, lattices)->writes_lattices && job_params(job, lattices)->lattice_shard == 0)
        kaldi_lattice_write_words(results->options->words, &words);
    struct buffer out = job_begin_output(FORMAT_LATTICES);
    put_f64(&out, job_params(job, decode)->lm_weight);
    put_string(&out, buffer_text(&words));
    for (int32_t i = 0; i < results->shard->count; i++) {
        const struct utterance_results *own = &results->utterances[i];
        int32_t count = own->confidences ? results->shard->utterances[i].transcript.count : 0;
        put_i32(&out, count);
        put_array(&out, own->confidences, (size_t)count, sizeof(float));
        put_array(&out, own->errors, TRIAL_WEIGHTS, sizeof *own->errors);
        put_string(&out, buffer_text(&own->n_best));
        put_i64(&out, (int64_t)own->entry.size);
        put_array(&out, own->entry.data, own->entry.size, 1);
    }
    facts_state(job->facts, narrowed_lattices, results->narrowed);
    return job_put(job, FORMAT_LATTICES, &out);
}

void lattice_results_free(struct lattice_results *results)
{
    for (int32_t i = 0; results->utterances && i < results->shard->count; i++) {
        free(results->utterances[i].confidences);
        buffer_free(&results->utterances[i].n_best);
        buffer_free(&results->utterances[i].entry);
    }
}

const char *lattices_archive_name(const char *folder, int32_t shard, struct arena *arena)
{
    return arena_printf(arena, "%slattices/lat.%d.gz", folder, shard + 1);
}

static int write_archive(struct job *job, const char *words, const struct buffer *archive)
{
    const char *folder = job_params(job, output)->folder;
    const char *name =
        lattices_archive_name(folder, job_params(job, lattices)->lattice_shard, &job->arena);
    if (archive->size > 0 && output_write(job, name, archive, NOT_DURABLE))
        return -1;
    name = arena_printf(&job->arena, "%slattices/words.txt", folder);
    return *words ? output_write(job, name, &(struct buffer){(char *)words, strlen(words), 0},
                                 NOT_DURABLE)
                  : 0;
}

static void add_errors(struct word_errors *sums, const struct word_errors *errors)
{
    for (int trial = 0; errors && trial < TRIAL_WEIGHTS; trial++)
        word_errors_merge(&sums[trial], &errors[trial]);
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
    SCOPED(buffer_free) struct buffer archive = {0};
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
        buffer_add(&archive, entry, bytes);
    }
    if (job_check(job, FORMAT_LATTICES, &in) || write_archive(job, words, &archive))
        return -1;
    struct buffer out = job_begin_output(FORMAT_RANKINGS);
    put_f64(&out, lm_weight);
    put_array(&out, sums, TRIAL_WEIGHTS, sizeof *sums);
    put_string(&out, buffer_text(&n_best));
    return job_put(job, FORMAT_RANKINGS, &out);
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

int lattices_join_rankings(struct job *job, json_t *report)
{
    struct sorted_table n_best = {0};
    bool has_n_best = job_params(job, lattices)->nbest > 0;
    const char *name = arena_printf(&job->arena, "%snbest.txt", job_params(job, output)->folder);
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
    if (errors->words > 0)
        report_weights(job, lm_weight, errors, report);
    return sorted_table_close(&n_best, job, in.failed ? -1 : 0);
}
