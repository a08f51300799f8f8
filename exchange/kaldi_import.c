#include "exchange/kaldi_import.h"

#include "base/files/inputs.h"
#include "base/text.h"
#include "corpus/features/cmvn.h"
#include "corpus/kaldi/example.h"
#include "corpus/kaldi/table.h"
#include "nnet/nnet.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

/* Frame counts differ by up to this with the way in which the edges are treated. */
enum { FRAMES_APART_MAX = 2, UNMATCHED_LISTED = 1000, INPUTS_MAX = 4096 };
/* So much of an archive of egs counts as one line of a table, which is an utterance. */
#define LINE_BYTES 40000.0

struct label_run {
    int32_t label, frames;
};

struct import {
    const struct import_options *options;
    struct import_summary *summary;
    struct key_range range;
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

static int compare_files(const void *left, const void *right)
{
    return strverscmp(((const struct import_file *)left)->path,
                      ((const struct import_file *)right)->path);
}

static bool is_scp(const char *path)
{
    return fnmatch("*.scp", path, 0) == 0;
}

/* `named`, the value of the recipe's `key`, is one table, or a folder with some that match. */
static int list_files(const char *named, const char *key, const char *pattern, struct arena *arena,
                      struct import_part *all, struct error *err)
{
    SCOPED(buffer_free) struct buffer listed = {0};
    SCOPED_FREE VECTOR(struct import_file) files = {0};
    struct input_info info;
    input_inspect(named, &info);
    if (info.is_folder && input_list(named, "", &listed, err))
        return -1;
    for (size_t at = 0; at < listed.size; at += strlen(listed.data + at) + 1) {
        if (fnmatch(pattern, listed.data + at + strlen(named) + 1, FNM_PATHNAME | FNM_EXTMATCH) ==
            0)
            vector_push(&files,
                        (struct import_file){arena_strdup(arena, listed.data + at), "", ""});
    }
    if (!info.is_folder)
        vector_push(&files, (struct import_file){named, "", ""});
    if (files.count == 0)
        return fail(err, FAULT_INPUT, "%s has no file named %s; name an ark or scp file in %s",
                    named, pattern, key);
    vector_sort(&files, compare_files);
    *all = (struct import_part){
        .files = arena_copy(arena, files.items, files.count, sizeof *files.items),
        .file_count = files.count};
    return 0;
}

static int list_features(const struct import_options *options, struct arena *arena,
                         struct import_part *all, struct error *err)
{
    return list_files(options->features, "kaldi.features", "feats.scp", arena, all, err);
}

static void sample_line(void *sample, const char *key, const char *value, int32_t line)
{
    (void)value, (void)line;
    key_sample_add(sample, key);
}

static size_t count_archive_parts(const struct import_part *all, size_t lines_max)
{
    double bytes = 0;
    for (size_t i = 0; i < all->file_count; i++) {
        struct input_info info;
        bytes += input_inspect(all->files[i].path, &info) == 0 ? (double)info.bytes : 0;
    }
    return (size_t)CLAMP(ceil(bytes / LINE_BYTES / (double)lines_max), 1, (double)all->file_count);
}

int kaldi_import_split(const struct import_options *options, size_t lines_max, struct arena *arena,
                       struct import_part **parts, size_t *count, struct error *err)
{
    struct import_part all = {0};
    struct import_part features = {0};
    if (options->egs ? list_files(options->egs, "kaldi.egs", "egs.+([0-9]).ark", arena, &all, err)
                     : list_files(options->alignments, "kaldi.alignments",
                                  "pdf?(s).+([0-9]).@(ark|gz)", arena, &all, err) ||
                           list_features(options, arena, &features, err))
        return -1;
    const char *cut = options->egs ? all.files->path : features.files->path;
    SCOPED(key_sample_free) struct key_sample sample = {0};
    SCOPED_FREE key_range_list ranges = {0};
    if (is_scp(cut) && listing_scan(cut, "", sample_line, &sample, err))
        return -1;
    key_sample_cut(&sample, lines_max, arena, &ranges);
    bool by_archive = options->egs && !is_scp(cut);
    *count = by_archive ? count_archive_parts(&all, lines_max) : ranges.count;
    *parts = arena_new(arena, struct import_part, *count);
    for (size_t i = 0; i < *count; i++) {
        bool has_all = options->egs && !by_archive;
        size_t first = has_all ? 0 : i * all.file_count / *count;
        size_t end = has_all ? all.file_count : (i + 1) * all.file_count / *count;
        (*parts)[i] =
            (struct import_part){ranges.items[by_archive ? 0 : i], all.files + first, end - first};
    }
    return 0;
}

int kaldi_import_index(struct import_file *file, struct arena *arena, struct error *err)
{
    if (is_scp(file->path))
        return 0;
    SCOPED(kaldi_table_close) struct kaldi_table table = {0};
    SCOPED_FREE integers labels = {0};
    kaldi_table_open(&table, file->path, false, "");
    while (kaldi_table_next(&table)) {
        const char *key = buffer_text(&table.ark.key);
        if (!*file->least_key || strcmp(key, file->least_key) < 0)
            file->least_key = arena_strdup(arena, key);
        if (strcmp(key, file->greatest_key) > 0)
            file->greatest_key = arena_strdup(arena, key);
        integers_read(&table.ark, &labels);
    }
    return ark_check(&table.ark, err);
}

static bool may_hold(const struct import_file *file, struct key_range keys)
{
    return !*file->greatest_key ||
           (strcmp(file->greatest_key, keys.from) >= 0 &&
            key_range_holds((struct key_range){"", keys.to}, file->least_key));
}

static void keep_line(void *context, const char *key, const char *value, int32_t line)
{
    struct import *m = context;
    if (key_range_holds(m->range, key))
        listing_add(&m->table.listing, key, value, line);
}

/* As kaldi_table_open(), but of an scp file it holds only the lines in the range. */
static void open_table(struct import *m, const char *path)
{
    struct kaldi_table *t = &m->table;
    if (!is_scp(path)) {
        kaldi_table_open(t, path, false, "");
        return;
    }
    t->is_listed = true;
    t->listing.path = path;
    t->search_path = search_path_for(path, m->options->folder, &t->arena);
    t->ark.failed = listing_scan(path, "", keep_line, m, &t->ark.failure) != 0;
}

static int for_each_entry(struct import *m, const struct import_part *part,
                          int (*take)(struct import *m))
{
    int status = 0;
    for (size_t i = 0; i < part->file_count && status == 0; i++) {
        if (!may_hold(&part->files[i], m->range))
            continue;
        open_table(m, part->files[i].path);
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
    if (!key_range_holds(m->range, buffer_text(&ark->key)))
        return 0;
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
    struct import_summary *summary = m->summary;
    if (summary->inputs ? rows->columns != summary->inputs : rows->columns > INPUTS_MAX)
        ark_fail(ark,
                 "has %d columns, which is over %d or not as in those before it; make all "
                 "features in one way",
                 rows->columns, INPUTS_MAX);
    if (!matrix_is_finite(rows))
        ark_fail(ark, "has values that are not numbers; make the features again");
    if (ark->failed)
        return 0;
    if (summary->inputs == 0)
        summary->first_entry =
            arena_printf(m->arena, "the entry '%.*s' of %s", text_fit(buffer_text(&ark->key), 80),
                         buffer_text(&ark->key), ark->path);
    summary->inputs = rows->columns;
    SCOPED_FREE uint8_t *all_alike = mem_alloc((size_t)rows->rows, 1);
    cmvn_sums_add(summary->sums, rows->values.items, rows->rows, summary->inputs, all_alike, false);
    for (int32_t t = 0; t < rows->rows; t++) {
        summary->classes = MAX(summary->classes, labels[t] + 1);
        summary->labelled += labels[t] >= 0;
        summary->counts[MAX(labels[t], 0)] += labels[t] >= 0;
    }
    struct sequence sequence = {rows->rows, rows->values.items, labels};
    return m->options->take(m->options->context, &sequence, summary->inputs);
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

static void add_context(struct import_summary *summary, int32_t left, int32_t right, int32_t frames)
{
    summary->left = MIN(summary->left, left);
    summary->right = MIN(summary->right, right);
    summary->longest = MAX(summary->longest, frames);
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
    add_context(m->summary, first, e->input.rows - end, end - first);
    m->summary->classes = MAX(m->summary->classes, e->classes);
    return add_rows(m, &e->input, e->labels.items);
}

static int import_pairs(struct import *m, const struct import_part *part)
{
    struct import_part features = {0};
    vector_push(&m->starts, 0);
    if (for_each_entry(m, part, take_alignment))
        return -1;
    m->is_used = arena_new(m->arena, bool, m->keys.count);
    if (list_features(m->options, m->arena, &features, m->err) ||
        for_each_entry(m, &features, take_features))
        return -1;
    for (int32_t i = 0; i < m->keys.count; i++) {
        if (!m->is_used[i])
            leave_out(m, m->keys.names[i], "it has an alignment and no features");
    }
    return 0;
}

int kaldi_import(const struct import_options *options, const struct import_part *part,
                 struct import_summary *summary, struct arena *arena, struct error *err)
{
    struct import m = {
        .options = options, .range = part->keys, .summary = summary, .arena = arena, .err = err};
    *summary = import_summary_new(arena);
    summary->classes = options->pdfs;
    int status = options->egs ? for_each_entry(&m, part, take_example) : import_pairs(&m, part);
    matrix_free(&m.matrix);
    example_free(&m.example);
    symbols_free(&m.keys);
    free(m.labels.items);
    free(m.starts.items);
    free(m.runs.items);
    return status;
}

struct import_summary import_summary_new(struct arena *arena)
{
    return (struct import_summary){.first_entry = "",
                                   .sums = arena_new(arena, double, cmvn_sums_length(INPUTS_MAX)),
                                   .counts = arena_new(arena, double, NNET_DIM_MAX),
                                   .left = INT32_MAX,
                                   .right = INT32_MAX};
}

void import_summary_write(const struct import_summary *summary, struct buffer *out)
{
    put_i32(out, summary->inputs);
    put_i32(out, summary->classes);
    put_string(out, summary->first_entry);
    put_array(out, summary->sums, cmvn_sums_length(summary->inputs), sizeof(double));
    put_array(out, summary->counts, (size_t)summary->classes, sizeof(double));
    put_i64(out, summary->labelled);
    put_i64(out, summary->unmatched);
    put_i32(out, summary->left);
    put_i32(out, summary->right);
    put_i32(out, summary->longest);
}

int import_summary_add_stored(struct import_summary *whole, struct reader *in, struct arena *arena,
                              struct error *err)
{
    int32_t inputs = get_bounded(in, 0, INPUTS_MAX);
    int32_t classes = get_bounded(in, 0, NNET_DIM_MAX);
    const char *first_entry = get_string(in);
    if (whole->inputs == 0) {
        whole->inputs = inputs;
        whole->first_entry = arena_strdup(arena, first_entry);
    }
    if (inputs > 0 && inputs != whole->inputs)
        return fail(err, FAULT_INPUT,
                    "%s has %d columns, and %s has %d; make all features in one way", first_entry,
                    inputs, whole->first_entry, whole->inputs);
    whole->classes = MAX(whole->classes, classes);
    get_and_add(in, whole->sums, cmvn_sums_length(inputs));
    get_and_add(in, whole->counts, (size_t)classes);
    whole->labelled += get_i64(in);
    whole->unmatched += get_i64(in);
    int32_t left = get_bounded(in, 0, INT32_MAX);
    int32_t right = get_bounded(in, 0, INT32_MAX);
    int32_t longest = get_bounded(in, 0, INT32_MAX);
    add_context(whole, left, right, longest);
    return 0;
}

int import_summary_outline(const struct import_summary *whole, const struct import_options *options,
                           struct arena *arena, struct outline *outline, struct error *err)
{
    const char *egs = options->egs;
    if (whole->labelled == 0)
        return fail(err, FAULT_INPUT, "%s has no frames with labels; check that %s",
                    egs ? egs : options->features,
                    egs ? "it holds egs" : "kaldi.alignments has the same keys and lengths");
    float *transform = arena_new(arena, float, 2 * whole->inputs);
    cmvn_from_sums(whole->sums, whole->sums, whole->inputs, transform);
    *outline = (struct outline){whole->inputs, whole->classes, transform, whole->counts};
    return 0;
}
