/* Allocation that never returns NULL, growing arrays, and arenas.
 *
 * A process that runs out of memory ends with EXIT_OUT_OF_MEMORY, which a supervisor turns into an
 * out-of-memory failure. All state is on disk, so nothing is gained by unwinding. */
#ifndef DROVER_BASE_MEMORY_H
#define DROVER_BASE_MEMORY_H

#include <stddef.h>
#include <stdlib.h>

enum { EXIT_OUT_OF_MEMORY = 71 };

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CLAMP(value, low, high) MIN(MAX(value, low), high)

/* Zeroed. Release with free(). */
void *mem_alloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *mem_resize(void *block, size_t count, size_t size) __attribute__((returns_nonnull));
void *mem_copy(const void *items, size_t count, size_t size) __attribute__((returns_nonnull));
char *mem_strdup(const char *text) __attribute__((returns_nonnull));
char *mem_printf(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* Put before a local variable, these release it at the end of its block, as json_auto_t does for
 * Jansson's values. SCOPED() takes a function such as buffer_free. SCOPED_FREE is for a block
 * from the functions above, or a vector. */
#define SCOPED(release) __attribute__((cleanup(release), unused))
#define SCOPED_FREE SCOPED(mem_free_at)
void mem_free_at(void *variable);

/* A growing array. Start from {0}; release with free(v.items). */
#define VECTOR(type)                                                                               \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }
#define vector_reserve(v, wanted)                                                                  \
    ((v)->items = mem_grow((v)->items, &(v)->capacity, (wanted), sizeof *(v)->items))
#define vector_push(v, ...)                                                                        \
    (vector_reserve(v, (v)->count + 1), (v)->items[(v)->count] = (__VA_ARGS__), (void)(v)->count++)

/* For a vector of pointers, whose item size analysers take for a slip. */
#define vector_push_pointer(v, pointer)                                                            \
    ((v)->items = mem_grow((v)->items, &(v)->capacity, (v)->count + 1, sizeof(void *)),            \
     (void)((v)->items[(v)->count++] = (pointer)))

__attribute__((returns_nonnull)) static inline void *mem_grow(void *block, size_t *capacity,
                                                              size_t wanted, size_t size)
{
    if (block && wanted <= *capacity)
        return block;
    *capacity = MAX(wanted, *capacity * 2 + 8);
    return mem_resize(block, *capacity, size);
}

/* qsort() may not be given the NULL of an empty vector. */
#define vector_sort(v, compare) qsort(vector_reserve(v, 0), (v)->count, sizeof *(v)->items, compare)
int compare_doubles(const void *left, const void *right);
int compare_strings(const void *left, const void *right);

/* Many allocations with one lifetime. Start from {0}. */
struct arena {
    struct arena_block *blocks;
    char *next;
    size_t left;
};

/* Zeroed and aligned for any type. */
void *arena_alloc(struct arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
void *arena_copy(struct arena *arena, const void *items, size_t count, size_t size)
    __attribute__((returns_nonnull));
char *arena_strndup(struct arena *arena, const char *text, size_t length)
    __attribute__((returns_nonnull));
char *arena_strdup(struct arena *arena, const char *text) __attribute__((returns_nonnull));
/* Moves a malloced string into the arena. */
char *arena_adopt(struct arena *arena, char *text) __attribute__((returns_nonnull));
char *arena_printf(struct arena *arena, const char *format, ...)
    __attribute__((format(printf, 2, 3), returns_nonnull));
/* Releases everything; the arena can be used again. */
void arena_free(struct arena *arena);

#define arena_new(arena, type, count) ((type *)arena_alloc(arena, (size_t)(count), sizeof(type)))

#endif
