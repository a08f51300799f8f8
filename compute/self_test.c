#include "compute/backend.h"

enum { SIDE = 32, CELLS = SIDE * SIDE };

/* Small whole numbers, which are exact in every precision. */
static float entry(int row, int column)
{
    return (float)((3 * row + 5 * column + row * column) % 7 - 3);
}

int backend_self_test(struct backend *b, struct error *err)
{
    float host[CELLS];
    for (int i = 0; i < CELLS; i++)
        host[i] = entry(i / SIDE, i % SIDE);
    float *values = b->ops->alloc(b, sizeof host);
    void *operand = b->ops->alloc(b, sizeof host);
    b->ops->upload(b, values, host, sizeof host);
    b->ops->to_real(b, values, CELLS, operand);
    struct product_op square = dense_product(SIDE, SIDE, SIDE, false, false);
    square.float_result = true;
    b->ops->product(b, &square, operand, operand, values);
    b->ops->download(b, host, values, sizeof host);
    int status = b->ops->finish(b, err);
    b->ops->release(b, values);
    b->ops->release(b, operand);
    for (int i = 0; i < CELLS && status == 0; i++) {
        float sum = 0;
        for (int k = 0; k < SIDE; k++)
            sum += entry(i / SIDE, k) * entry(k, i % SIDE);
        if (host[i] != sum)
            status = fail(err, FAULT_GPU_FAULT,
                          "a small matrix product came out wrong (%g for %g); have the GPU checked",
                          host[i], sum);
    }
    return status;
}
