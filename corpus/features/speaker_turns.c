/* Frames are summed in blocks of a second or two, which end at quiet moments. A change is looked
 * for between the blocks of a sliding window, whose first block has all of the turn before it. */
#include "corpus/features/speaker_turns.h"

#include "base/memory.h"
#include "corpus/features/cmvn.h"

#include <math.h>
#include <string.h>

/* Neighbouring frames are not independent, so the criterion's usual weight of 1 is too low. */
#define PENALTY_WEIGHT 4.0
#define VARIANCE_FLOOR 1e-4
enum { DIM_MAX = 13, BLOCK_FRAMES_MIN = 70, BLOCK_FRAMES_MAX = 220, QUIET_FRAMES = 20 };
/* A change is not settled until so many blocks follow it. */
enum { WINDOW_BLOCKS = 32, SETTLING_BLOCKS = 12 };

/* The lower triangle of the sum of x x', where x is 1 and then the cepstra of an audible frame. */
struct moments {
    double sums[DIM_MAX + 1][DIM_MAX + 1];
};

struct block {
    int32_t end;
    struct moments moments;
    double *cmvn_sums; /* the MFCC's and then the filterbank's */
};

struct turn_finder {
    int32_t cepstra, fbank_bins, dim, frames;
    enum cmvn_kind mfcc_cmvn;
    int32_t count;
    struct block blocks[WINDOW_BLOCKS];
    VECTOR(int32_t) ends;
    VECTOR(float) cmvn;
};

int32_t speaker_turn_at(struct speaker_turns turns, int32_t frame)
{
    int32_t low = 0;
    for (int32_t high = turns.count - 1; low < high;) {
        int32_t middle = (low + high) / 2;
        if (turns.ends[middle] <= frame)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct turn_finder *turn_finder_new(int32_t cepstra, int32_t fbank_bins, enum cmvn_kind mfcc_cmvn)
{
    struct turn_finder *f = mem_alloc(1, sizeof *f);
    f->cepstra = cepstra;
    f->fbank_bins = fbank_bins;
    f->mfcc_cmvn = mfcc_cmvn;
    f->dim = MIN(cepstra, DIM_MAX);
    return f;
}

void turn_finder_free(struct turn_finder *finder)
{
    if (!finder)
        return;
    for (int32_t i = 0; i < finder->count; i++)
        free(finder->blocks[i].cmvn_sums);
    free(finder->ends.items);
    free(finder->cmvn.items);
    free(finder);
}

static size_t sums_length(const struct turn_finder *f)
{
    return cmvn_sums_length(f->cepstra) + cmvn_sums_length(f->fbank_bins);
}

static void add_moments(struct moments *to, const struct moments *from, double weight)
{
    for (int i = 0; i <= DIM_MAX; i++) {
        for (int k = 0; k <= i; k++)
            to->sums[i][k] += weight * from->sums[i][k];
    }
}

/* Minus the log likelihood of the frames under their own Gaussian, but for a constant. After the
 * first, the pivots of a Gaussian elimination multiply to the determinant of the covariance. */
static double gaussian_cost(struct moments m, int32_t dim)
{
    double frames = m.sums[0][0];
    double determinant = 1;
    for (int32_t p = 0; p <= dim; p++) {
        double pivot = MAX(m.sums[p][p], VARIANCE_FLOOR * frames);
        determinant *= pivot / frames;
        for (int32_t i = p + 1; i <= dim; i++) {
            double factor = m.sums[i][p] / pivot;
            for (int32_t k = p + 1; k <= i; k++)
                m.sums[i][k] -= factor * m.sums[k][p];
        }
    }
    return frames * log(determinant) / 2;
}

/* The number of blocks before the clearest change among the first `count`, or else `count`. */
static int32_t best_change(const struct turn_finder *f, int32_t count)
{
    struct moments before = {0};
    struct moments after = {0};
    for (int32_t i = 0; i < count; i++)
        add_moments(&after, &f->blocks[i].moments, 1);
    double frames = after.sums[0][0];
    if (frames < 2 * TURN_FRAMES_MIN)
        return count;
    double parameters = f->dim * (f->dim + 3) / 2.0;
    double least = gaussian_cost(after, f->dim) - PENALTY_WEIGHT * parameters * log(frames) / 2;
    int32_t best = count;
    for (int32_t i = 1; i < count; i++) {
        add_moments(&before, &f->blocks[i - 1].moments, 1);
        add_moments(&after, &f->blocks[i - 1].moments, -1);
        if (MIN(before.sums[0][0], after.sums[0][0]) < TURN_FRAMES_MIN)
            continue;
        double cost = gaussian_cost(before, f->dim) + gaussian_cost(after, f->dim);
        best = cost <= least ? i : best;
        least = MIN(cost, least);
    }
    return best;
}

static int32_t first_change(const struct turn_finder *f)
{
    int32_t count = f->count;
    for (int32_t earlier; (earlier = best_change(f, count)) < count;)
        count = earlier;
    return count;
}

static void drop_blocks(struct turn_finder *f, int32_t first, int32_t end)
{
    for (int32_t i = first; i < end; i++)
        free(f->blocks[i].cmvn_sums);
    memmove(f->blocks + first, f->blocks + end, (size_t)(f->count - end) * sizeof *f->blocks);
    f->count -= end - first;
}

static void merge_first_blocks(struct turn_finder *f, int32_t count)
{
    struct block *first = f->blocks;
    for (const struct block *b = first + 1; b < first + count; b++) {
        add_moments(&first->moments, &b->moments, 1);
        for (size_t i = 0; i < sums_length(f); i++)
            first->cmvn_sums[i] += b->cmvn_sums[i];
        first->end = b->end;
    }
    drop_blocks(f, 1, count);
}

static void end_turn(struct turn_finder *f, int32_t count)
{
    merge_first_blocks(f, count);
    size_t at = f->cmvn.count;
    f->cmvn.count += 2 * (size_t)(f->cepstra + f->fbank_bins);
    float *cmvn = vector_reserve(&f->cmvn, f->cmvn.count) + at;
    const double *sums = f->blocks->cmvn_sums;
    cmvn_from_sums(sums, sums, f->cepstra, cmvn);
    sums += cmvn_sums_length(f->cepstra);
    cmvn_from_sums(sums, sums, f->fbank_bins, cmvn + 2 * (size_t)f->cepstra);
    vector_push(&f->ends, f->blocks->end);

    drop_blocks(f, 0, 1);
}

/* Ends a block in the middle of the stretch with the least C0. */
static int32_t block_length(const float *mfcc, int32_t cepstra, int32_t frames)
{
    if (frames < BLOCK_FRAMES_MAX + QUIET_FRAMES)
        return frames;
    int32_t best = BLOCK_FRAMES_MIN;
    float least = INFINITY;
    for (int32_t end = BLOCK_FRAMES_MIN; end <= BLOCK_FRAMES_MAX; end++) {
        float level = 0;
        for (int32_t t = end - QUIET_FRAMES / 2; t < end + QUIET_FRAMES / 2; t++)
            level += mfcc[(size_t)t * (size_t)cepstra];
        best = level < least ? end : best;
        least = MIN(level, least);
    }
    return best;
}

static void add_block(struct turn_finder *f, const float *mfcc, const float *fbank,
                      const uint8_t *loudness, int32_t frames)
{
    struct block *b = &f->blocks[f->count++];
    f->frames += frames;
    *b = (struct block){f->frames, .cmvn_sums = mem_alloc(sums_length(f), sizeof(double))};
    cmvn_sums_add_kind(b->cmvn_sums, mfcc, frames, f->cepstra, loudness, f->mfcc_cmvn);
    cmvn_sums_add(b->cmvn_sums + cmvn_sums_length(f->cepstra), fbank, frames, f->fbank_bins,
                  loudness, true);
    for (int32_t t = 0; t < frames; t++, mfcc += f->cepstra) {
        double x[DIM_MAX + 1] = {1};
        for (int32_t i = 0; i < f->dim; i++)
            x[i + 1] = mfcc[i];
        for (int32_t i = 0; i <= f->dim && loudness[t] > QUIET; i++) {
            for (int32_t k = 0; k <= i; k++)
                b->moments.sums[i][k] += x[i] * x[k];
        }
    }
    /* A long pause would otherwise push the speech before it out of the window. */
    if (b->moments.sums[0][0] == 0 && f->count > 1) {
        b[-1].end = b->end;
        drop_blocks(f, f->count - 1, f->count);
    }
}

void turn_finder_add(struct turn_finder *finder, const float *mfcc, const float *fbank,
                     const uint8_t *loudness, int32_t frames)
{
    struct turn_finder *f = finder;
    for (int32_t t = 0, length = 0; t < frames; t += length) {
        const float *first = mfcc + (size_t)t * (size_t)f->cepstra;
        length = block_length(first, f->cepstra, frames - t);
        add_block(f, first, f->fbank_bins ? fbank + (size_t)t * (size_t)f->fbank_bins : NULL,
                  loudness + t, length);
        if (f->count < WINDOW_BLOCKS)
            continue;
        int32_t change = first_change(f);
        if (change <= f->count - SETTLING_BLOCKS)
            end_turn(f, change);
        else
            merge_first_blocks(f, 1 + SETTLING_BLOCKS / 3);
    }
}

struct speaker_turns turn_finder_finish(struct turn_finder *finder)
{
    while (finder->count > 0)
        end_turn(finder, first_change(finder));
    bool has_change = finder->ends.count > 1 && finder->frames >= TURNS_RECORDING_FRAMES_MIN;
    return (struct speaker_turns){has_change ? (int32_t)finder->ends.count : 0, finder->ends.items,
                                  finder->cmvn.items};
}
