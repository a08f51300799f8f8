#include "corpus/kaldi/example.h"

#include "base/text.h"

#include <string.h>

enum { PARTS_MAX = 16, ROWS_MAX = 1 << 20, TIME_MAX = 1 << 29 };

/* In binary, a time is a byte's step from the one before, or else this byte and a whole index. */
enum { WHOLE_INDEX = 127 };

static void read_times(struct ark *ark, integers *times)
{
    ark_expect(ark, "<I1V>");
    times->count = 0;
    for (int32_t left = ark_int(ark, 1, ROWS_MAX), time = 0; left > 0 && !ark->failed; left--) {
        int step = ark->is_binary ? ark_byte(ark) : WHOLE_INDEX;
        if (!ark->is_binary)
            ark_expect(ark, "<I1>");
        if (step != WHOLE_INDEX) {
            time += step > INT8_MAX ? step - UINT8_MAX - 1 : step;
        } else {
            if (ark_int(ark, INT32_MIN, INT32_MAX) != 0)
                ark_fail(ark, "is a merged minibatch; name the egs from before nnet3-merge-egs");
            time = ark_int(ark, -TIME_MAX, TIME_MAX);
            ark_int(ark, INT32_MIN, INT32_MAX);
        }
        vector_push(times, time);
    }
}

/* A number that in text comes as NAME=NUMBER, and in binary after a token. */
static int32_t read_size(struct ark *ark, const char *token, const char *name, int32_t high)
{
    if (ark->is_binary) {
        ark_expect(ark, token);
        return ark_int(ark, 1, high);
    }
    const char *text = ark_token(ark);
    return ark_parse_int(ark, strncmp(text, name, strlen(name)) == 0 ? text + strlen(name) : text,
                         1, high);
}

static int32_t read_label(struct ark *ark, int32_t *classes)
{
    int32_t dim = read_size(ark, "SV", "dim=", MATRIX_COLUMNS_MAX);
    int32_t left = ark->is_binary ? ark_int(ark, 0, dim) : dim;
    int32_t label = -1;
    float most = 0;
    if (!ark->is_binary)
        ark_expect(ark, "[");
    for (; left > 0 && !ark->failed && (ark->is_binary || ark_peek(ark) != ']'); left--) {
        int32_t index = ark_int(ark, 0, dim - 1);
        float weight = ark_float(ark);
        label = weight > most ? index : label;
        most = MAX(most, weight);
    }
    if (!ark->is_binary)
        ark_expect(ark, "]");
    *classes = MAX(*classes, dim);
    return label;
}

static void read_labels(struct ark *ark, struct example *e, int32_t first_time)
{
    if (ark_peek(ark) != (ark->is_binary ? 'S' : 'r'))
        ark_fail(ark, "has targets that are not labels; drover trains on pdfs alone");
    if ((size_t)read_size(ark, "SM", "rows=", ROWS_MAX) != e->times.count)
        ark_fail(ark, "has more or fewer labels than times; write the egs again");
    for (size_t i = 0; i < e->times.count && !ark->failed; i++) {
        int32_t label = read_label(ark, &e->classes);
        int64_t row = (int64_t)e->times.items[i] - first_time;
        if (row < 0 || row >= (int64_t)e->labels.count)
            ark_fail(ark, "has a label with no frame of input; write the egs again");
        else
            e->labels.items[row] = label;
    }
}

static void read_input(struct ark *ark, struct example *e)
{
    matrix_read(ark, &e->input);
    bool is_even = (size_t)e->input.rows == e->times.count;
    e->labels.count = 0;
    for (size_t i = 0; i < e->times.count && is_even; i++) {
        is_even = e->times.items[i] == e->times.items[0] + (int32_t)i;
        vector_push(&e->labels, -1);
    }
    if (!is_even)
        ark_fail(ark, "has input frames that do not follow one another; write the egs again");
}

static void append_ivector(struct example *e)
{
    struct matrix *joined = &e->part;
    size_t left = (size_t)e->input.columns;
    size_t width = left + (size_t)e->ivector.columns;
    joined->rows = e->input.rows;
    joined->columns = (int32_t)width;
    joined->values.count = (size_t)joined->rows * width;
    float *out = vector_reserve(&joined->values, joined->values.count);
    for (size_t row = 0; row < (size_t)joined->rows; row++, out += width) {
        memcpy(out, e->input.values.items + row * left, left * sizeof *out);
        memcpy(out + left, e->ivector.values.items, (width - left) * sizeof *out);
    }
    struct matrix spare = e->input;
    e->input = *joined;
    *joined = spare;
}

void example_read(struct ark *ark, struct example *example)
{
    enum { IVECTOR_DIM_MAX = 1024 };
    struct example *e = example;
    e->labels.count = 0;
    e->classes = e->ivector.rows = 0;
    if (strcmp(ark_token(ark), "<Nnet3Eg>") != 0)
        ark_fail(ark, "is not an example of nnet3-get-egs; chain and nnet2 egs cannot be used");
    ark_expect(ark, "<NumIo>");
    int32_t first_time = 0;
    for (int32_t left = ark_int(ark, 1, PARTS_MAX); left > 0 && !ark->failed; left--) {
        ark_expect(ark, "<NnetIo>");
        SCOPED_FREE char *name = mem_strdup(ark_token(ark));
        read_times(ark, &e->times);
        if (strcmp(name, "input") == 0 && !ark->failed && e->classes == 0) {
            first_time = e->times.items[0];
            read_input(ark, e);
        } else if (strcmp(name, "output") == 0) {
            read_labels(ark, e, first_time);
        } else if (strcmp(name, "ivector") == 0) {
            matrix_read(ark, &e->ivector);
        } else {
            ark_fail(ark, "has a part '%.*s'; drover takes input, ivector and output alone",
                     text_fit(name, 40), name);
        }
        ark_expect(ark, "</NnetIo>");
    }
    ark_expect(ark, "</Nnet3Eg>");
    if (e->classes == 0 || (e->ivector.rows > 0 && e->ivector.columns > IVECTOR_DIM_MAX))
        ark_fail(ark, "has no output, or an i-vector of over %d values; write the egs again",
                 IVECTOR_DIM_MAX);
    if (!ark->failed && e->ivector.rows > 0)
        append_ivector(e);
}

void example_free(struct example *example)
{
    matrix_free(&example->input);
    matrix_free(&example->part);
    matrix_free(&example->ivector);
    free(example->labels.items);
    free(example->times.items);
    *example = (struct example){0};
}
