#include "exchange/kaldi_import.h"

#include "base/files/inputs.h"
#include "base/text.h"
#include "corpus/features/cmvn.h"
#include "corpus/kaldi/example.h"
#include "corpus/kaldi/table.h"
#include "nnet/nnet.h"

#include <fnmatch.h>
#include <string.h>

/* Frame counts differ by up to this with the way in which the edges are treated. */
enum { FRAMES_APART_MAX = 2, UNMATCHED_LISTED = 1000, INPUTS_MAX = 4096 };

struct label_run {
    int32_t label, frames;
};

struct import {
    const struct import_options *options;
    struct import_summary *summary;
    double *sums, *counts; /* of the rows, and of each class's frames */
    struct arena *arena;
    struct error *err;
    struct kaldi_table table;
    struct matrix matrix;
    struct example example;
    integers labels;

    /* The alignments. Those of the i-th key are the runs from starts[i] to starts[i + 1]. */
    struct symbols keys;
    VECTOR(size_t) starts;
    VECTOR(struct label_run) runs;
    bool *is_used;
};

static int compare_paths(const void *left, const void *right)
{
    return strverscmp(*(const char *const *)left, *(const char *const *)right);
}

/* `named`, the value of the recipe's `key`, is one table, or a folder with some that match. */
static int for_each_entry(struct import *m, const char *named, const char *key, const char *pattern,
                          int (*take)(struct import *m))
{
    SCOPED(buffer_free) struct buffer listed = {0};
    SCOPED_FREE VECTOR(const char *) paths = {0};
    struct input_info info;
    input_inspect(named, &info);
    int status = info.is_folder ? input_list(named, "", &listed, m->err) : 0;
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
        status = fail(m->err, FAULT_INPUT, "%s has no file named %s; name an ark or scp file in %s",
                      named, pattern, key);
    for (size_t i = 0; i < paths.count && status == 0; i++) {
        kaldi_table_open(&m->table, paths.items[i], fnmatch("*.scp", paths.items[i], 0) == 0,
                         m->options->folder);
        while (status == 0 && kaldi_table_next(&m->table))
            status = take(m);
        status = status ? -1 : ark_check(&m->table.ark, m->err);
        kaldi_table_close(&m->table);
    }
    return status;
}

static int take_alignment(struct import *m)
{
    struct ark *ark = &m->table.ark;
    integers_read(ark, &m->labels);
    if (symbols_add(&m->keys, buffer_text(&ark->key)) + 1 < (int32_t)m->starts.count)
        ark_fail(ark, "is there twice; drop one");
    for (size_t t = 0; t < m->labels.count && !ark->failed; t++) {
        int32_t label = m->labels.items[t];
        if (label < -1 || label >= (m->options->pdfs ? m->options->pdfs : NNET_DIM_MAX))
            ark_fail(ark,
                     "has %d, which is not a pdf; if these are transition ids, convert them with "
                     "ali-to-pdf",
                     label);
        if (t == 0 || label != m->labels.items[t - 1])
            vector_push(&m->runs, (struct label_run){label, 0});
        m->runs.items[m->runs.count - 1].frames++;
    }
    vector_push(&m->starts, m->runs.count);
    return 0;
}

static int leave_out(struct import *m, const char *key, const char *why)
{
    SCOPED(buffer_free) struct buffer name = {0};
    text_add_repaired(&name, key);
    if (m->summary->unmatched++ < UNMATCHED_LISTED)
        json_set_text(m->options->left_out, buffer_text(&name), why);
    return 0;
}

static int add_rows(struct import *m, const struct matrix *rows, const int32_t *labels)
{
    struct ark *ark = &m->table.ark;
    struct outline *outline = &m->summary->outline;
    if (outline->inputs ? rows->columns != outline->inputs : rows->columns > INPUTS_MAX)
        ark_fail(ark,
                 "has %d columns, which is over %d or not as in those before it; make all "
                 "features in one way",
                 rows->columns, INPUTS_MAX);
    if (!matrix_is_finite(rows))
        ark_fail(ark, "has values that are not numbers; make the features again");
    if (ark->failed)
        return 0;
    outline->inputs = rows->columns;
    m->sums = m->sums ? m->sums : arena_new(m->arena, double, cmvn_sums_length(outline->inputs));
    SCOPED_FREE uint8_t *all_alike = mem_alloc((size_t)rows->rows, 1);
    cmvn_sums_add(m->sums, rows->values.items, rows->rows, outline->inputs, all_alike, false);
    for (int32_t t = 0; t < rows->rows; t++) {
        outline->classes = MAX(outline->classes, labels[t] + 1);
        m->summary->labelled += labels[t] >= 0;
        m->counts[MAX(labels[t], 0)] += labels[t] >= 0;
    }
    struct sequence sequence = {rows->rows, rows->values.items, labels};
    return m->options->take(m->options->context, &sequence, outline->inputs);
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
        for (int32_t t = 0; t < m->runs.items[i].frames; t++)
            vector_push(&m->labels, m->runs.items[i].label);
    }
    if (m->matrix.rows == 0 ||
        llabs((long long)m->labels.count - m->matrix.rows) > FRAMES_APART_MAX)
        return leave_out(
            m, key,
            arena_printf(m->arena,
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
    if (m->options->pdfs && e->classes > m->options->pdfs)
        ark_fail(&m->table.ark, "has %d pdfs; correct or drop kaldi.pdfs", e->classes);
    if (m->table.ark.failed)
        return 0;
    struct sequence whole = {e->input.rows, NULL, e->labels.items};
    int32_t first = 0;
    int32_t end = sequence_labelled_end(&whole, &first);
    if (first == end)
        return 0;
    m->summary->left = MIN(m->summary->left, first);
    m->summary->right = MIN(m->summary->right, e->input.rows - end);
    m->summary->longest = MAX(m->summary->longest, end - first);
    m->summary->outline.classes = MAX(m->summary->outline.classes, e->classes);
    return add_rows(m, &e->input, e->labels.items);
}

static int import_pairs(struct import *m)
{
    vector_push(&m->starts, 0);
    if (for_each_entry(m, m->options->alignments, "kaldi.alignments", "pdf?(s).+([0-9]).@(ark|gz)",
                       take_alignment))
        return -1;
    m->is_used = arena_new(m->arena, bool, m->keys.count);
    if (for_each_entry(m, m->options->features, "kaldi.features", "feats.scp", take_features))
        return -1;
    for (int32_t i = 0; i < m->keys.count; i++) {
        if (!m->is_used[i])
            leave_out(m, m->keys.names[i], "it has an alignment and no features");
    }
    return 0;
}

int kaldi_import(const struct import_options *options, struct import_summary *summary,
                 struct arena *arena, struct error *err)
{
    struct import m = {.options = options, .summary = summary, .arena = arena, .err = err};
    m.counts = arena_new(arena, double, NNET_DIM_MAX);
    *summary = (struct import_summary){.outline = {.classes = options->pdfs, .counts = m.counts},
                                       .left = INT32_MAX,
                                       .right = INT32_MAX};
    const char *egs = options->egs;
    int status = egs ? for_each_entry(&m, egs, "kaldi.egs", "egs.+([0-9]).ark", take_example)
                     : import_pairs(&m);
    if (status == 0 && summary->labelled == 0)
        status = fail(err, FAULT_INPUT, "%s has no frames with labels; check that %s",
                      egs ? egs : options->features,
                      egs ? "it holds egs" : "kaldi.alignments has the same keys and lengths");
    if (status == 0) {
        float *transform = arena_new(arena, float, 2 * summary->outline.inputs);
        cmvn_from_sums(m.sums, m.sums, summary->outline.inputs, transform);
        summary->outline.transform = transform;
    }
    matrix_free(&m.matrix);
    example_free(&m.example);
    symbols_free(&m.keys);
    free(m.labels.items);
    free(m.starts.items);
    free(m.runs.items);
    return status;
}
