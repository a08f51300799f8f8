#include "exchange/imported_frames.h"

#include "corpus/features/cmvn.h"
#include "nnet/nnet.h"

enum { BLOCK_FRAMES = 90000 };

int outline_load(struct job *job, struct outline *outline)
{
    struct reader in;
    if (job_open(job, FORMAT_OUTLINE, 0, &in))
        return -1;
    outline->inputs = get_bounded(&in, 1, NNET_DIM_MAX);
    outline->classes = get_bounded(&in, 1, NNET_DIM_MAX);
    outline->transform = get_array(&in, 2 * (size_t)outline->inputs, sizeof(float));
    outline->counts = get_array(&in, (size_t)outline->classes, sizeof(double));
    return job_check(job, FORMAT_OUTLINE, &in);
}

bool sequence_read(struct reader *in, const struct outline *outline, struct sequence *sequence)
{
    if (in->failed || in->position == in->size)
        return false;
    sequence->frames = get_count(in);
    sequence->rows =
        get_array(in, (size_t)sequence->frames, (size_t)outline->inputs * sizeof(float));
    sequence->labels = get_array(in, (size_t)sequence->frames, sizeof(int32_t));
    for (int32_t t = 0; t < sequence->frames && !in->failed; t++)
        reader_require(in, sequence->labels[t] >= -1 && sequence->labels[t] < outline->classes);
    return !in->failed;
}

int32_t sequence_labelled_end(const struct sequence *sequence, int32_t *first)
{
    int32_t end = sequence->frames;
    while (end > 0 && sequence->labels[end - 1] < 0)
        end--;
    for (*first = 0; *first < end && sequence->labels[*first] < 0;)
        ++*first;
    return end;
}

static int put_block(struct importer *importer)
{
    importer->block_frames = 0;
    return job_put(importer->job, FORMAT_LABELLED, &importer->block);
}

int importer_add(struct importer *importer, const struct matrix *rows, const int32_t *labels)
{
    struct importer *m = importer;
    if (!m->sums) {
        m->inputs = rows->columns;
        m->sums = mem_alloc(sums_length(m->inputs), sizeof *m->sums);
        m->counts = mem_alloc(NNET_DIM_MAX, sizeof *m->counts);
    }
    uint8_t *all_alike = mem_alloc((size_t)rows->rows, 1);
    sums_add_frames(m->sums, rows->values.items, rows->rows, m->inputs, all_alike, false);
    free(all_alike);
    for (int32_t t = 0; t < rows->rows; t++) {
        m->classes = MAX(m->classes, labels[t] + 1);
        m->labelled += labels[t] >= 0;
        m->counts[MAX(labels[t], 0)] += labels[t] >= 0;
    }
    if (m->block_frames == 0)
        m->block = job_begin_output(FORMAT_LABELLED);
    put_i32(&m->block, rows->rows);
    put_array(&m->block, rows->values.items, rows->values.count, sizeof(float));
    put_array(&m->block, labels, (size_t)rows->rows, sizeof *labels);
    m->block_frames += rows->rows;
    return m->block_frames >= BLOCK_FRAMES ? put_block(m) : 0;
}

int importer_finish(struct importer *importer)
{
    struct importer *m = importer;
    if (m->block_frames > 0 && put_block(m))
        return -1;
    float *transform = arena_new(&m->job->arena, float, 2 * m->inputs);
    transform_from_sums(m->sums, m->sums, m->inputs, transform);
    struct buffer out = job_begin_output(FORMAT_OUTLINE);
    put_i32(&out, m->inputs);
    put_i32(&out, m->classes);
    put_array(&out, transform, 2 * (size_t)m->inputs, sizeof *transform);
    put_array(&out, m->counts, (size_t)m->classes, sizeof *m->counts);
    json_set_int(m->job->facts, "training_frames", m->labelled);
    json_set_int(m->job->facts, "inputs", m->inputs);
    json_set_int(m->job->facts, "classes", m->classes);
    return job_put(m->job, FORMAT_OUTLINE, &out);
}

void importer_free(struct importer *importer)
{
    buffer_free(&importer->block);
    free(importer->sums);
    free(importer->counts);
}
