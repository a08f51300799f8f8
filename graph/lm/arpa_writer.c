/* An n-gram's probability comes with its history's distribution, and its back-off weight with its
 * own. Each is half of a value under the key (order, symbols), and the sorter's sum joins them. */
#include "graph/lm/arpa_writer.h"

#include "base/files/file.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum { FLUSH_BYTES = 1 << 16 };

/* The format's mark for the start of a sentence, which nothing predicts. */
#define NEVER_LOG10 (-99.0)

union weights {
    uint64_t value;
    struct {
        float probability, backoff; /* as log10 */
    };
};

struct arpa_writer arpa_writer_begin(int32_t order, struct sorter_limits limits)
{
    struct arpa_writer writer = {sorter_new(order + 1, limits), order, {0, 1}};
    const uint32_t start[NGRAM_ORDER_MAX + 1] = {1, (uint32_t)NGRAM_START};
    sorter_add(writer.lines, start, (union weights){.probability = (float)NEVER_LOG10}.value);
    return writer;
}

void arpa_writer_free(struct arpa_writer *writer)
{
    sorter_free(writer->lines);
    *writer = (struct arpa_writer){0};
}

void arpa_writer_add(struct arpa_writer *writer, const struct ngram_distribution *distribution)
{
    int32_t length = distribution->length;
    uint32_t key[NGRAM_ORDER_MAX + 1] = {(uint32_t)length};
    for (int32_t i = 0; i < length; i++)
        key[length - i] = (uint32_t)distribution->history[i];
    if (length > 0)
        sorter_add(writer->lines, key,
                   (union weights){.backoff = (float)log10(distribution->backoff)}.value);
    key[0]++;
    for (int32_t i = 0; i < distribution->successor_count; i++) {
        const struct ngram_successor *next = &distribution->successors[i];
        key[length + 1] = (uint32_t)next->symbol;
        sorter_add(writer->lines, key,
                   (union weights){.probability = (float)log10(next->probability)}.value);
    }
    writer->counts[length + 1] += distribution->successor_count;
}

static void add_line(struct buffer *text, const uint32_t *key, union weights weights,
                     const char *const *names)
{
    buffer_printf(text, "%.7g", weights.probability);
    for (uint32_t i = 1; i <= key[0]; i++) {
        int32_t symbol = (int32_t)key[i];
        buffer_add_text(text, i == 1 ? "\t" : " ");
        buffer_add_text(text, symbol == NGRAM_START ? "<s>"
                              : symbol == NGRAM_END ? "</s>"
                                                    : names[symbol]);
    }
    if (weights.backoff != 0)
        buffer_printf(text, "\t%.7g", weights.backoff);
    buffer_add_text(text, "\n");
}

static bool flush(struct buffer *text, gzFile file)
{
    bool is_written = gzfwrite(text->data, 1, text->size, file) == text->size;
    buffer_clear(text);
    return is_written;
}

int arpa_writer_finish(struct arpa_writer *writer, const char *const *names, int fd,
                       const char *path, struct error *err)
{
    gzFile file = gzdopen(dup(fd), strcmp(path_extension(path), ".gz") == 0 ? "wb" : "wbT");
    SCOPED(buffer_free) struct buffer text = {0};
    buffer_add_text(&text, "\\data\\\n");
    for (int32_t order = 1; order <= writer->order && writer->counts[order] > 0; order++)
        buffer_printf(&text, "ngram %d=%" PRId64 "\n", order, writer->counts[order]);
    bool is_written = file != NULL;
    uint32_t section = 0;
    union weights weights = {0};
    for (const uint32_t *key; is_written && (key = sorter_next(writer->lines, &weights.value));) {
        if (key[0] > section)
            buffer_printf(&text, "\n\\%u-grams:\n", ++section);
        add_line(&text, key, weights, names);
        is_written = text.size < FLUSH_BYTES || flush(&text, file);
    }
    int status = is_written ? sorter_check(writer->lines, err) : 0;
    if (status == 0)
        buffer_add_text(&text, "\n\\end\\\n");
    is_written = is_written && flush(&text, file);
    if (gzclose(file) != Z_OK || !is_written)
        return fail_errno(err, FAULT_SYSTEM, "cannot write %s", path);
    return status;
}
