/* import: stores Kaldi's features and pdf alignments, or its egs, in artifacts of bounded size.
 *
 * Of large tables it only stores the parts (exchange/kaldi_import.h). import-index then finds the
 * keys in each part's share of any alignments, import-part reads each part, and import-merge adds
 * their sums up to the outline. */
#include "exchange/kaldi_import.h"
#include "schemas/recipe/recipe.h"
#include "worker/jobs/jobs.h"
#include "worker/prepare/parts.h"

enum { BLOCK_FRAMES = 90000 };

struct block {
    struct job *job;
    struct buffer bytes;
    int64_t frames;
};

static int put_block(struct block *block)
{
    block->frames = 0;
    return job_put(block->job, FORMAT_LABELLED, &block->bytes);
}

static int add_sequence(void *context, const struct sequence *sequence, int32_t inputs)
{
    struct block *block = context;
    if (block->frames == 0)
        block->bytes = job_begin_output(FORMAT_LABELLED);
    sequence_write(sequence, inputs, &block->bytes);
    block->frames += sequence->frames;
    return block->frames >= BLOCK_FRAMES ? put_block(block) : 0;
}

static struct import_options options_of(const struct job *job)
{
    const json_t *recipe = job_params(job, recipe)->recipe;
    return (struct import_options){.egs = json_string_value(json_object_get(recipe, "kaldi.egs")),
                                   .features = json_get_text(recipe, "kaldi.features"),
                                   .alignments = json_get_text(recipe, "kaldi.alignments"),
                                   .folder = json_get_text(recipe, "input.folder"),
                                   .pdfs = (int32_t)recipe_number(recipe, "kaldi.pdfs", 0),
                                   .left_out = job->left_out};
}

static int put_frames(struct job *job, const struct import_part *part,
                      struct import_summary *summary)
{
    struct block block = {.job = job};
    struct import_options options = options_of(job);
    options.take = add_sequence;
    options.context = &block;
    bool failed = kaldi_import(&options, part, summary, &job->arena, job->err) ||
                  (block.frames > 0 && put_block(&block));
    buffer_free(&block.bytes);
    return failed ? -1 : 0;
}

static int put_outline(struct job *job, const struct import_summary *whole)
{
    struct import_options options = options_of(job);
    struct outline outline;
    if (import_summary_outline(whole, &options, &job->arena, &outline, job->err))
        return -1;
    if (options.egs) {
        facts_state(job->facts, egs_left, whole->left);
        facts_state(job->facts, egs_right, whole->right);
        facts_state(job->facts, egs_frames, whole->longest);
    } else {
        facts_state(job->facts, unmatched, (int32_t)whole->unmatched);
    }
    facts_state(job->facts, training_frames, (double)whole->labelled);
    facts_state(job->facts, inputs, outline.inputs);
    facts_state(job->facts, classes, outline.classes);
    struct buffer out = job_begin_output(FORMAT_OUTLINE);
    outline_write(&outline, &out);
    return job_put(job, FORMAT_OUTLINE, &out);
}

static int put_part(struct job *job, const struct import_part *part)
{
    struct buffer out = job_begin_output(FORMAT_IMPORT_PART);
    put_string(&out, part->keys.from);
    put_string(&out, part->keys.to);
    put_i32(&out, (int32_t)part->file_count);
    for (const struct import_file *f = part->files; f < part->files + part->file_count; f++) {
        put_string(&out, f->path);
        put_string(&out, f->least_key);
        put_string(&out, f->greatest_key);
    }
    return job_put(job, FORMAT_IMPORT_PART, &out);
}

/* The keys of one of the job's parts, and the files of all. It points into the job's inputs. */
static int load_part(struct job *job, size_t own, struct import_part *part)
{
    SCOPED_FREE VECTOR(struct import_file) files = {0};
    *part = (struct import_part){.keys = {"", ""}};
    for (size_t i = 0; i < job_input_count(job, FORMAT_IMPORT_PART); i++) {
        struct reader in;
        if (job_open(job, FORMAT_IMPORT_PART, i, &in))
            return -1;
        struct key_range keys = {.from = get_string(&in)};
        keys.to = get_string(&in);
        part->keys = i == own ? keys : part->keys;
        for (int32_t left = get_count(&in); left > 0; left--) {
            struct import_file file = {.path = get_string(&in)};
            file.least_key = get_string(&in);
            file.greatest_key = get_string(&in);
            vector_push(&files, file);
        }
        if (job_check(job, FORMAT_IMPORT_PART, &in))
            return -1;
    }
    part->files = arena_copy(&job->arena, files.items, files.count, sizeof *files.items);
    part->file_count = files.count;
    return 0;
}

int run_import(struct job *job)
{
    struct import_options options = options_of(job);
    struct import_part *parts = NULL;
    size_t count = 0;
    if (kaldi_import_split(&options, parts_files_max(job_params(job, recipe)->recipe), &job->arena,
                           &parts, &count, job->err))
        return -1;
    struct import_summary whole;
    if (count == 1)
        return put_frames(job, parts, &whole) || put_outline(job, &whole);
    for (size_t i = 0; i < count; i++) {
        if (put_part(job, &parts[i]))
            return -1;
    }
    return 0;
}

int run_import_index(struct job *job)
{
    struct import_part part;
    if (load_part(job, 0, &part))
        return -1;
    for (size_t i = 0; i < part.file_count; i++) {
        if (kaldi_import_index(&part.files[i], &job->arena, job->err))
            return -1;
    }
    return put_part(job, &part);
}

int run_import_part(struct job *job)
{
    struct import_part part;
    struct import_summary summary;
    if (load_part(job, (size_t)job_params(job, import_part)->own_input, &part) ||
        put_frames(job, &part, &summary))
        return -1;
    struct buffer out = job_begin_output(FORMAT_IMPORT_SUMS);
    import_summary_write(&summary, &out);
    return job_put(job, FORMAT_IMPORT_SUMS, &out);
}

int run_import_merge(struct job *job)
{
    struct import_summary whole = import_summary_new(&job->arena);
    struct input_cursor in = {.format = FORMAT_IMPORT_SUMS};
    while (job_next_input(job, &in)) {
        if (import_summary_add_stored(&whole, &in.reader, &job->arena, job->err))
            return -1;
    }
    return in.failed ? -1 : put_outline(job, &whole);
}

int outline_load(struct job *job, struct outline *outline)
{
    struct reader in;
    if (job_open(job, FORMAT_OUTLINE, 0, &in))
        return -1;
    outline_read(outline, &in);
    return job_check(job, FORMAT_OUTLINE, &in);
}
