#include "corpus/kaldi/given.h"

#include "base/files/inputs.h"

#include <math.h>

/* C0 is on a scale of its own. It is brought within this range, in natural logs of energy. */
#define ENERGY_RANGE 13.0F
/* Logarithms and their cepstra stay far below this. One matrix beyond it would swamp the mean and
 * variance of its speaker. */
#define MAGNITUDE_MAX 1e4F

void given_reader_close(struct given_reader *reader)
{
    ark_close(&reader->ark);
    matrix_free(&reader->matrix);
}

int given_read(struct given_reader *reader, const struct rxfilename *place, const char *id,
               int32_t dim, struct error *err)
{
    struct ark *ark = &reader->ark;
    struct matrix *m = &reader->matrix;
    struct input_info info;
    /* A named pipe would never open. */
    if (input_inspect(place->path, &info) == 0 && info.bytes == 0)
        return fail(err, FAULT_INPUT, "%s is empty or is not a plain file; make the features again",
                    place->path);
    ark_seek_object(ark, place, id);
    matrix_read_part(ark, place, m);
    if (m->rows == 0 || !matrix_is_finite(m))
        ark_fail(ark, "is empty, or has values that are not numbers; make the features again");
    float largest = 0;
    for (size_t i = 0; i < m->values.count; i++)
        largest = MAX(largest, fabsf(m->values.items[i]));
    if (largest > MAGNITUDE_MAX)
        ark_fail(ark, "has a value of %g, which no MFCC or log filterbank has; make it again",
                 (double)largest);
    if (dim > 0 && m->columns != dim)
        ark_fail(ark, "has %d columns where %d are needed; make all features in one way",
                 m->columns, dim);
    if (m->columns < GIVEN_DIM_MIN || m->columns > GIVEN_DIM_MAX)
        ark_fail(ark, "has %d columns; give MFCC or a filterbank, with %d to %d", m->columns,
                 GIVEN_DIM_MIN, GIVEN_DIM_MAX);
    return ark_check(ark, err);
}

void given_convert(const struct matrix *matrix, bool is_filterbank, int32_t cepstra, float *mfcc,
                   float *log_energy)
{
    size_t dim = (size_t)matrix->columns;
    SCOPED_FREE float *basis = mem_alloc((size_t)cepstra * dim, sizeof *basis);
    for (size_t k = 0; k < (size_t)cepstra; k++) {
        for (size_t i = 0; i < dim; i++)
            basis[k * dim + i] =
                (float)(is_filterbank
                            ? cos(M_PI * (double)k * ((double)i + 0.5) / (double)dim) / (double)dim
                            : i == k);
    }
    float least = INFINITY;
    float most = -INFINITY;
    for (size_t t = 0; t < (size_t)matrix->rows; t++, mfcc += cepstra) {
        for (size_t k = 0; k < (size_t)cepstra; k++) {
            mfcc[k] = 0;
            for (size_t i = 0; i < dim; i++)
                mfcc[k] += basis[k * dim + i] * matrix->values.items[t * dim + i];
        }
        log_energy[t] = mfcc[0];
        least = MIN(least, mfcc[0]);
        most = MAX(most, mfcc[0]);
    }
    for (int32_t t = 0; most - least > ENERGY_RANGE && t < matrix->rows; t++)
        log_energy[t] *= ENERGY_RANGE / (most - least);
}
