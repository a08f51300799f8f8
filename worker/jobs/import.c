/* import: stores Kaldi's features and pdf alignments, or its egs, in artifacts of bounded size. */
#include "exchange/kaldi_import.h"
#include "schemas/recipe/recipe.h"
#include "worker/jobs/jobs.h"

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

int run_import(struct job *job)
{
    const json_t *recipe = job_params(job, recipe)->recipe;
    struct block block = {.job = job};
    struct import_options options = {.egs = json_string_value(json_object_get(recipe, "kaldi.egs")),
                                     .features = json_get_text(recipe, "kaldi.features"),
                                     .alignments = json_get_text(recipe, "kaldi.alignments"),
                                     .folder = json_get_text(recipe, "input.folder"),
                                     .pdfs = (int32_t)recipe_number(recipe, "kaldi.pdfs", 0),
                                     .left_out = job->left_out,
                                     .take = add_sequence,
                                     .context = &block};
    struct import_summary summary;
    if (kaldi_import(&options, &summary, &job->arena, job->err) ||
        (block.frames > 0 && put_block(&block))) {
        buffer_free(&block.bytes);
        return -1;
    }
    if (options.egs) {
        facts_state(job->facts, egs_left, summary.left);
        facts_state(job->facts, egs_right, summary.right);
        facts_state(job->facts, egs_frames, summary.longest);
    } else {
        facts_state(job->facts, unmatched, (int32_t)summary.unmatched);
    }
    facts_state(job->facts, training_frames, (double)summary.labelled);
    facts_state(job->facts, inputs, summary.outline.inputs);
    facts_state(job->facts, classes, summary.outline.classes);
    struct buffer out = job_begin_output(FORMAT_OUTLINE);
    outline_write(&summary.outline, &out);
    return job_put(job, FORMAT_OUTLINE, &out);
}

int outline_load(struct job *job, struct outline *outline)
{
    struct reader in;
    if (job_open(job, FORMAT_OUTLINE, 0, &in))
        return -1;
    outline_read(outline, &in);
    return job_check(job, FORMAT_OUTLINE, &in);
}
