/* import: reads Kaldi's features and pdf alignments, or its egs, for a network to train on. */
#include "base/files/inputs.h"
#include "base/text.h"
#include "corpus/kaldi/example.h"
#include "corpus/kaldi/table.h"
#include "exchange/imported_frames.h"
#include "schemas/recipe/recipe.h"
#include "worker/jobs/jobs.h"

#include <fnmatch.h>
#include <string.h>

/* Frame counts differ by up to this with the way in which the edges are treated. */
enum { FRAMES_APART_MAX = 2, UNMATCHED_LISTED = 1000, INPUTS_MAX = 4096 };

struct stretch {
    int32_t label, frames;
};

struct import {
    struct job *job;
    struct importer importer;
    struct kaldi_table table;
    struct matrix matrix;
    struct example example;
    integers labels;
    int32_t pdfs; /* as the recipe gives them, or 0 */
    int64_t unmatched;

    /* The alignments. Those of the i-th key are the stretches from starts[i] to starts[i + 1]. */
    struct symbols keys;
    VECTOR(size_t) starts;
    VECTOR(struct stretch) stretches;
    bool *is_used;

    int32_t left, right, longest; /* of the egs: the least context, and the most labelled frames */
};

static int compare_paths(const void *left, const void *right)
{
    return strverscmp(*(const char *const *)left, *(const char *const *)right);
}

/* The key names one table, or a folder with some that match the pattern. */
static int for_each_entry(struct import *m, const char *key, const char *pattern,
                          int (*take)(struct import *m))
{
    const char *named = json_get_text(m->job->params, key);
    struct buffer listed = {0};
    VECTOR(const char *) paths = {0};
    struct input_info info;
    input_inspect(named, &info);
    int status = info.is_folder ? input_list(named, "", &listed, m->job->err) : 0;
    for (size_t at = 0; at < listed.size; at += strlen(listed.data + at) + 1) {
        if (fnmatch(pattern, listed.data + at + strlen(named) + 1, FNM_PATHNAME | FNM_EXTMATCH) ==
            0)
            vector_push_pointer(&paths, listed.data + at);
    }
    if (!info.is_folder)
        vector_push_pointer(&paths, named);
    if (paths.count > 0)
        qsort(paths.items, paths.count, sizeof(const char *), compare_paths);
    else if (status == 0)
        status =
            fail(m->job->err, FAULT_INPUT, "%s has no file named %s; name an ark or scp file in %s",
                 named, pattern, key);
    for (size_t i = 0; i < paths.count && status == 0; i++) {
        kaldi_table_open(&m->table, paths.items[i], fnmatch("*.scp", paths.items[i], 0) == 0,
                         json_get_text(m->job->params, "input.folder"));
        while (status == 0 && kaldi_table_next(&m->table))
            status = take(m);
        status = status ? -1 : ark_check(&m->table.ark, m->job->err);
        kaldi_table_close(&m->table);
    }
    free(paths.items);
    buffer_free(&listed);
    return status;
}

static int take_alignment(struct import *m)
{
    struct ark *ark = &m->table.ark;
    integers_read(ark, &m->labels);
    if (symbols_add(&m->keys, buffer_text(&ark->key)) + 1 < (int32_t)m->starts.count)
        ark_refuse(ark, "is there twice; drop one");
    for (size_t t = 0; t < m->labels.count && !ark->failed; t++) {
        int32_t label = m->labels.items[t];
        if (label < -1 || label >= (m->pdfs ? m->pdfs : NNET_DIM_MAX))
            ark_refuse(ark,
                       "has %d, which is not a pdf; if these are transition ids, convert them with "
                       "ali-to-pdf",
                       label);
        if (t == 0 || label != m->labels.items[t - 1])
            vector_push(&m->stretches, (struct stretch){label, 0});
        m->stretches.items[m->stretches.count - 1].frames++;
    }
    vector_push(&m->starts, m->stretches.count);
    return 0;
}

static int leave_out(struct import *m, const char *key, const char *why)
{
    struct buffer name = {0};
    text_add_repaired(&name, key);
    if (m->unmatched++ < UNMATCHED_LISTED)
        json_set_text(m->job->left_out, buffer_text(&name), why);
    buffer_free(&name);
    return 0;
}

static int add_rows(struct import *m, const struct matrix *rows, const int32_t *labels)
{
    struct ark *ark = &m->table.ark;
    if (m->importer.inputs ? rows->columns != m->importer.inputs : rows->columns > INPUTS_MAX)
        ark_refuse(ark,
                   "has %d columns, which is over %d or not as in those before it; make all "
                   "features in one way",
                   rows->columns, INPUTS_MAX);
    if (!matrix_is_finite(rows))
        ark_refuse(ark, "has values that are not numbers; make the features again");
    return ark->failed ? 0 : importer_add(&m->importer, rows, labels);
}

static int take_features(struct import *m)
{
    const char *key = buffer_text(&m->table.ark.key);
    int32_t index = symbols_find(&m->keys, key);
    matrix_read_part(&m->table.ark, &m->table.place, &m->matrix);
    if (index < 0)
        return leave_out(m, key, "it has features and no alignment");
    m->is_used[index] = true;
    m->labels.count = 0;
    for (size_t i = m->starts.items[index]; i < m->starts.items[index + 1]; i++) {
        for (int32_t t = 0; t < m->stretches.items[i].frames; t++)
            vector_push(&m->labels, m->stretches.items[i].label);
    }
    if (m->matrix.rows == 0 ||
        llabs((long long)m->labels.count - m->matrix.rows) > FRAMES_APART_MAX)
        return leave_out(
            m, key,
            arena_printf(&m->job->arena,
                         "it has %d frames of features and %zu of alignment; align these features",
                         m->matrix.rows, m->labels.count));
    while (m->labels.count < (size_t)m->matrix.rows)
        vector_push(&m->labels, -1);
    return add_rows(m, &m->matrix, m->labels.items);
}

static int take_example(struct import *m)
{
    struct example *e = &m->example;
    example_read(&m->table.ark, e);
    if (m->pdfs && e->classes > m->pdfs)
        ark_refuse(&m->table.ark, "has %d pdfs; correct or drop kaldi.pdfs", e->classes);
    if (m->table.ark.failed)
        return 0;
    struct sequence whole = {e->input.rows, NULL, e->labels.items};
    int32_t first = 0;
    int32_t end = sequence_labelled_end(&whole, &first);
    if (first == end)
        return 0;
    m->left = MIN(m->left, first);
    m->right = MIN(m->right, e->input.rows - end);
    m->longest = MAX(m->longest, end - first);
    m->importer.classes = MAX(m->importer.classes, e->classes);
    return add_rows(m, &e->input, e->labels.items);
}

static int import_egs(struct import *m)
{
    m->left = m->right = INT32_MAX;
    if (for_each_entry(m, "kaldi.egs", "egs.+([0-9]).ark", take_example))
        return -1;
    json_set_int(m->job->facts, "egs_left", m->left);
    json_set_int(m->job->facts, "egs_right", m->right);
    json_set_int(m->job->facts, "egs_frames", m->longest);
    return 0;
}

static int import_pairs(struct import *m)
{
    vector_push(&m->starts, 0);
    if (for_each_entry(m, "kaldi.alignments", "pdf?(s).+([0-9]).@(ark|gz)", take_alignment))
        return -1;
    m->is_used = arena_new(&m->job->arena, bool, m->keys.count);
    if (for_each_entry(m, "kaldi.features", "feats.scp", take_features))
        return -1;
    for (int32_t i = 0; i < m->keys.count; i++) {
        if (!m->is_used[i])
            leave_out(m, m->keys.names[i], "it has an alignment and no features");
    }
    json_set_int(m->job->facts, "unmatched", m->unmatched);
    return 0;
}

int run_import(struct job *job)
{
    int32_t pdfs = (int32_t)recipe_number(job->params, "kaldi.pdfs", 0);
    struct import m = {.job = job, .pdfs = pdfs, .importer = {.job = job, .classes = pdfs}};
    bool has_egs = json_object_get(job->params, "kaldi.egs");
    int status = has_egs ? import_egs(&m) : import_pairs(&m);
    if (status == 0 && m.importer.labelled == 0)
        status = fail(job->err, FAULT_INPUT, "%s has no frames with labels; check that %s",
                      json_get_text(job->params, has_egs ? "kaldi.egs" : "kaldi.features"),
                      has_egs ? "it holds egs" : "kaldi.alignments has the same keys and lengths");
    status = status ? -1 : importer_finish(&m.importer);
    importer_free(&m.importer);
    matrix_free(&m.matrix);
    example_free(&m.example);
    symbols_free(&m.keys);
    free(m.labels.items);
    free(m.starts.items);
    free(m.stretches.items);
    return status;
}
