#include "base/memory.h"

#include "base/fatal.h"

#include <malloc.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Under AddressSanitizer each allocation gets its own block, so that overruns are seen. */
#ifdef __SANITIZE_ADDRESS__
enum { ARENA_BLOCK_BYTES = 0 };
#else
enum { ARENA_BLOCK_BYTES = 1 << 16 };
#endif

struct arena_block {
    struct arena_block *previous;
    max_align_t data[];
};

static _Noreturn void out_of_memory(void)
{
    fatal(FAULT_OUT_OF_MEMORY, EXIT_OUT_OF_MEMORY, "out of memory");
}

static size_t total_bytes(size_t count, size_t size)
{
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
        out_of_memory();
    return bytes ? bytes : 1;
}

/* Filling a large block is mostly page faults, unless its pages are huge. The advice covers all of
 * the block's mapping, which realloc() could not move once it was split. */
static void *advise_huge_pages(void *block, size_t bytes)
{
    enum { LARGE_BYTES = 8 << 20 };
    size_t before = bytes < LARGE_BYTES ? 0 : (uintptr_t)block % (size_t)sysconf(_SC_PAGESIZE);
    if (bytes >= LARGE_BYTES)
        madvise((char *)block - before, before + malloc_usable_size(block), MADV_HUGEPAGE);
    return block;
}

void *mem_alloc(size_t count, size_t size)
{
    void *block = calloc(total_bytes(count, size), 1);
    if (!block)
        out_of_memory();
    return advise_huge_pages(block, count * size);
}

void *mem_resize(void *block, size_t count, size_t size)
{
    void *resized = realloc(block, total_bytes(count, size));
    if (!resized)
        out_of_memory();
    return advise_huge_pages(resized, count * size);
}

/* A vector starts with its pointer. */
void mem_free_at(void *variable)
{
    free(*(void **)variable);
}

void *mem_copy(const void *items, size_t count, size_t size)
{
    void *copy = mem_resize(NULL, count, size);
    return count > 0 ? memcpy(copy, items, count * size) : copy;
}

char *mem_strdup(const char *text)
{
    return mem_copy(text, strlen(text) + 1, 1);
}

__attribute__((format(printf, 1, 0))) static char *format_text(const char *format, va_list args)
{
    char *text = NULL;
    if (vasprintf(&text, format, args) < 0)
        out_of_memory();
    return text;
}

char *mem_printf(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = format_text(format, args);
    va_end(args);
    return text;
}

int compare_doubles(const void *left, const void *right)
{
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

int compare_strings(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static char *add_block(struct arena *arena, size_t bytes)
{
    struct arena_block *block = mem_alloc(sizeof *block + bytes, 1);
    block->previous = arena->blocks;
    arena->blocks = block;
    return (char *)block->data;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
    size_t bytes = total_bytes(count, size);
    if (bytes > ARENA_BLOCK_BYTES / 4)
        return add_block(arena, bytes);
    bytes = (bytes + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    if (bytes > arena->left) {
        /* Many arenas hold little, and clearing a whole block would be most of their cost. */
        arena->left = arena->blocks ? ARENA_BLOCK_BYTES : MAX(bytes, (size_t)ARENA_BLOCK_BYTES / 8);
        arena->next = add_block(arena, arena->left);
    }
    char *result = arena->next;
    arena->next += bytes;
    arena->left -= bytes;
    return result;
}

void *arena_copy(struct arena *arena, const void *items, size_t count, size_t size)
{
    void *copy = arena_alloc(arena, count, size);
    if (items)
        memcpy(copy, items, count * size);
    return copy;
}

char *arena_strndup(struct arena *arena, const char *text, size_t length)
{
    return memcpy(arena_alloc(arena, length + 1, 1), text, length);
}

char *arena_strdup(struct arena *arena, const char *text)
{
    return arena_strndup(arena, text, strlen(text));
}

char *arena_adopt(struct arena *arena, char *text)
{
    char *copy = arena_strdup(arena, text);
    free(text);
    return copy;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = format_text(format, args);
    va_end(args);
    return arena_adopt(arena, text);
}

void arena_free(struct arena *arena)
{
    while (arena->blocks) {
        struct arena_block *block = arena->blocks;
        arena->blocks = block->previous;
        free(block);
    }
    *arena = (struct arena){0};
}
