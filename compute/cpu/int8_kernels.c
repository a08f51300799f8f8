/* The tile of compute/cpu/int8.h, for each kind of processor. A step multiplies four neighbouring
 * inputs of each row by their weights for all the tile's columns. */
#include "compute/cpu/int8.h"

#include <string.h>
#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__) &&                                                                      \
    !defined(__clang__) /* Clang 14 has no dot products for one function */
#include <arm_neon.h>
#include <sys/auxv.h>
#endif

/* With 16 columns, six rows of sums fill the registers of AVX2 and of NEON. */
enum { PART_ROWS = 6, STEP_BYTES = 4 * INT8_TILE_COLUMNS };

#define INLINE static inline __attribute__((always_inline))

/* One group of neighbouring output rows' inputs. */
struct group {
    uint8_t (*values)[INT8_GROUP_MAX];
    const float *scales;
    size_t size;
};

INLINE struct group group_at(const struct int8_product *op, int32_t row, int32_t tap, int32_t group)
{
    size_t at = (size_t)group * op->input.capacity + (size_t)(row + op->shifts[tap]);
    return (struct group){op->input.values + at, op->input.scales + at,
                          (size_t)op->layer->group_size};
}

INLINE int32_t four_inputs(const struct group *g, size_t row, size_t first)
{
    int32_t four = 0;
    memcpy(&four, g->values[row] + first, sizeof four);
    return four;
}

/* Defines a kernel from a function that adds one group's products to so many rows of sums. */
#define KERNEL(name, instructions, add_group, rows)                                                \
    __attribute__((target(instructions))) static void name(                                        \
        const struct int8_product *op, int32_t first_row, const int8_t *weights,                   \
        float sums[INT8_TILE_ROWS][INT8_TILE_COLUMNS])                                             \
    {                                                                                              \
        for (int32_t tap = 0; tap < op->layer->taps; tap++) {                                      \
            for (int32_t group = 0; group < op->layer->groups; group++) {                          \
                for (int32_t r = 0; r < INT8_TILE_ROWS; r += (rows))                               \
                    add_group(group_at(op, first_row + r, tap, group), weights, sums + r);         \
                weights += (size_t)op->layer->group_size * INT8_TILE_COLUMNS;                      \
            }                                                                                      \
        }                                                                                          \
    }

#if defined(__x86_64__)

/* In assembly, since a compiler that reorders these needs more registers than there are. */
__attribute__((target("avx2"))) INLINE void add_pairs(__m256i inputs, __m256i weights, __m256i *sum)
{
    __m256i pairs;
    __asm__("vpmaddubsw %3, %2, %1\n\tvpaddw %1, %0, %0"
            : "+x"(*sum), "=&x"(pairs)
            : "x"(inputs), "x"(weights));
}

__attribute__((target("avx2,fma"))) INLINE void add_avx2(struct group g, const int8_t *weights,
                                                         float (*sums)[INT8_TILE_COLUMNS])
{
    __m256i halves[PART_ROWS][2] = {0};
    for (size_t i = 0; i < g.size; i += 4, weights += STEP_BYTES) {
        __m256i left = _mm256_load_si256((const __m256i *)weights);
        __m256i right = _mm256_load_si256((const __m256i *)weights + 1);
#pragma GCC unroll 6
        for (size_t r = 0; r < PART_ROWS; r++) {
            __m256i inputs = _mm256_set1_epi32(four_inputs(&g, r, i));
            add_pairs(inputs, left, &halves[r][0]);
            add_pairs(inputs, right, &halves[r][1]);
        }
    }
#pragma GCC unroll 12
    for (size_t i = 0; i < (size_t)2 * PART_ROWS; i++) {
        __m256 whole =
            _mm256_cvtepi32_ps(_mm256_madd_epi16(halves[i / 2][i % 2], _mm256_set1_epi16(1)));
        float *sum = sums[i / 2] + i % 2 * 8;
        __m256 scale = _mm256_set1_ps(g.scales[i / 2]);
        _mm256_storeu_ps(sum, _mm256_fmadd_ps(whole, scale, _mm256_loadu_ps(sum)));
    }
}

__attribute__((target("avx512f,avx512vnni"))) INLINE void
add_vnni(struct group g, const int8_t *weights, float (*sums)[INT8_TILE_COLUMNS])
{
    __m512i wholes[INT8_TILE_ROWS] = {0};
    for (size_t i = 0; i < g.size; i += 4, weights += STEP_BYTES) {
        __m512i all = _mm512_load_si512(weights);
#pragma GCC unroll 12
        for (size_t r = 0; r < INT8_TILE_ROWS; r++)
            wholes[r] =
                _mm512_dpbusd_epi32(wholes[r], _mm512_set1_epi32(four_inputs(&g, r, i)), all);
    }
#pragma GCC unroll 12
    for (size_t r = 0; r < INT8_TILE_ROWS; r++)
        _mm512_storeu_ps(sums[r],
                         _mm512_fmadd_ps(_mm512_cvtepi32_ps(wholes[r]), _mm512_set1_ps(g.scales[r]),
                                         _mm512_loadu_ps(sums[r])));
}

KERNEL(tile_avx2, "avx2,fma", add_avx2, PART_ROWS)
KERNEL(tile_vnni, "avx512f,avx512vnni", add_vnni, INT8_TILE_ROWS)

#elif defined(__aarch64__) && !defined(__clang__)

#define DOT_PRODUCTS "arch=armv8.2-a+dotprod"

__attribute__((target(DOT_PRODUCTS))) INLINE void add_neon(struct group g, const int8_t *weights,
                                                           float (*sums)[INT8_TILE_COLUMNS])
{
    int32x4_t wholes[PART_ROWS][4] = {0};
    for (size_t i = 0; i < g.size; i += 4, weights += STEP_BYTES) {
#pragma GCC unroll 24
        for (size_t j = 0; j < (size_t)4 * PART_ROWS; j++)
            wholes[j / 4][j % 4] =
                vdotq_s32(wholes[j / 4][j % 4], vld1q_s8(weights + j % 4 * 16),
                          vreinterpretq_s8_s32(vdupq_n_s32(four_inputs(&g, j / 4, i))));
    }
#pragma GCC unroll 24
    for (size_t j = 0; j < (size_t)4 * PART_ROWS; j++) {
        float *sum = sums[j / 4] + j % 4 * 4;
        vst1q_f32(
            sum, vfmaq_n_f32(vld1q_f32(sum), vcvtq_f32_s32(wholes[j / 4][j % 4]), g.scales[j / 4]));
    }
}

KERNEL(tile_neon, DOT_PRODUCTS, add_neon, PART_ROWS)

#endif

int8_kernel *int8_kernel_at(int32_t rank)
{
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx512vnni") && rank-- == 0)
        return tile_vnni;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && rank-- == 0)
        return tile_avx2;
#elif defined(__aarch64__) && !defined(__clang__)
    if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP && rank-- == 0)
        return tile_neon;
#endif
    (void)rank;
    return NULL;
}
