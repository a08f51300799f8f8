#include "corpus/labels/edits.h"

#include "base/progress.h"

#include <math.h>
#include <stdlib.h>

enum { CELLS_MAX = 400 << 20, BAND_MIN = 1000 };

struct band {
    int32_t references, hypotheses, width;
};

/* The first of the `width` columns that a row has. */
static int32_t band_start(struct band b, int32_t row)
{
    int64_t middle = (int64_t)row * b.hypotheses / MAX(b.references, 1);
    return (int32_t)CLAMP(middle - b.width / 2, 0, b.hypotheses + 1 - b.width);
}

static void fill_row(struct band b, int32_t row, const struct edit_costs *costs,
                     const double *above, double *now, uint8_t *moves)
{
    int32_t start = band_start(b, row);
    int32_t above_start = band_start(b, MAX(row - 1, 0));
    int32_t above_end = row > 0 ? above_start + b.width : 0;
    for (int32_t j = start; j < start + b.width; j++) {
        bool same = false;
        double paired = j > above_start && j <= above_end
                            ? above[j - 1] + costs->pair(costs->context, row - 1, j - 1, &same)
                            : INFINITY;
        double deleted = j < above_end ? above[j] + costs->gap : INFINITY;
        double inserted = j > start ? now[j - 1] + costs->gap : INFINITY;
        now[j] = row == 0 && j == 0 ? 0 : MIN(paired, MIN(inserted, deleted));
        moves[j - start] = now[j] == paired     ? (same ? EDIT_MATCH : EDIT_SUBSTITUTE)
                           : now[j] == inserted ? EDIT_INSERT
                                                : EDIT_DELETE;
    }
}

void edits_find(int32_t references, int32_t hypotheses, const struct edit_costs *costs,
                struct edits *out)
{
    struct band b = {references, hypotheses,
                     MIN(hypotheses + 1, MAX(CELLS_MAX / (references + 1), BAND_MIN))};
    size_t width = (size_t)b.width;
    SCOPED_FREE uint8_t *moves = mem_resize(NULL, (size_t)references + 1, width);
    double *rows[2] = {mem_alloc((size_t)hypotheses + 1, sizeof(double)),
                       mem_alloc((size_t)hypotheses + 1, sizeof(double))};
    for (int32_t i = 0; i <= references; i++) {
        fill_row(b, i, costs, rows[1 - i % 2], rows[i % 2], moves + (size_t)i * width);
        progress_tick();
    }
    out->steps.count = 0;
    for (int32_t i = references, j = hypotheses; i > 0 || j > 0;) {
        enum edit move = (enum edit)moves[(size_t)i * width + (size_t)(j - band_start(b, i))];
        vector_push(&out->steps, move);
        i -= move != EDIT_INSERT;
        j -= move != EDIT_DELETE;
    }
    for (size_t i = 0, last = out->steps.count - 1; i < out->steps.count / 2; i++, last--) {
        enum edit first = out->steps.items[i];
        out->steps.items[i] = out->steps.items[last];
        out->steps.items[last] = first;
    }
    free(rows[0]);
    free(rows[1]);
}
