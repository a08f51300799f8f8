#include "graph/lm/sorter.h"

#include "base/fd.h"
#include "base/files/file.h"
#include "base/memory.h"
#include "base/progress.h"
#include "base/random.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { VALUE_LENGTH = 2, RECORDS_MIN = 16, READ_RECORDS_MAX = 1 << 14, TICK_RECORDS = 1 << 16 };
enum { RECENT_BITS = 14, FEW_RECORDS = 8 };

/* A sorted run: the records that have been read, and the place of the rest in the file. */
struct run {
    uint32_t *buffer;
    const uint32_t *next, *end;
    int64_t offset, end_offset;
};

struct sorter {
    size_t key_length, length; /* the latter of a whole record */
    const char *folder;
    uint32_t *records;
    size_t count, capacity, count_max;
    /* By the hash of a key, where a record with it may lie. Common keys are summed as they come. */
    struct recent {
        uint32_t check, place; /* more bits of the hash, which spare most looks at the record */
    } recent[1 << RECENT_BITS];
    struct rng pivots;
    int fd;
    int failure;             /* an errno */
    VECTOR(struct run) runs; /* while reading, a heap by the next key */
    size_t read_records;     /* the size of each run's buffer */
    uint32_t *key;           /* the last one returned; NULL until reading starts */
};

struct sorter *sorter_new(int32_t key_length, struct sorter_limits limits)
{
    struct sorter *s = mem_alloc(1, sizeof *s);
    s->key_length = (size_t)key_length;
    s->length = s->key_length + VALUE_LENGTH;
    s->folder = limits.folder;
    s->count_max = MAX(limits.bytes / (s->length * sizeof(uint32_t)), (size_t)RECORDS_MIN);
    s->fd = -1;
    return s;
}

void sorter_free(struct sorter *s)
{
    if (!s)
        return;
    if (s->fd >= 0)
        close(s->fd);
    free(s->records);
    free(s->runs.items);
    free(s->key);
    free(s);
}

static uint32_t *record_at(const struct sorter *s, size_t index)
{
    return s->records + index * s->length;
}

static uint64_t value_of(const struct sorter *s, const uint32_t *record)
{
    return (uint64_t)record[s->key_length] << 32 | record[s->key_length + 1];
}

static void set_value(const struct sorter *s, uint32_t *record, uint64_t value)
{
    record[s->key_length] = (uint32_t)(value >> 32);
    record[s->key_length + 1] = (uint32_t)value;
}

static int compare_keys(const struct sorter *s, const uint32_t *a, const uint32_t *b)
{
    for (size_t i = 0; i < s->key_length; i++) {
        if (a[i] != b[i])
            return a[i] < b[i] ? -1 : 1;
    }
    return 0;
}

static void swap_records(uint32_t *a, uint32_t *b, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        uint32_t held = a[i];
        a[i] = b[i];
        b[i] = held;
    }
}

static void sort_few(struct sorter *s, size_t first, size_t end)
{
    for (size_t next = first + 1; next < end; next++) {
        for (size_t at = next;
             at > first && compare_keys(s, record_at(s, at - 1), record_at(s, at)) > 0; at--)
            swap_records(record_at(s, at - 1), record_at(s, at), s->length);
    }
}

/* Multikey quicksort (Bentley and Sedgewick), which needs no second buffer and is quick where keys
 * repeat. The records agree before `column`. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void sort_range(struct sorter *s, size_t first, size_t end, size_t column)
{
    const size_t length = s->length;
    for (; end - first > FEW_RECORDS && column < s->key_length; column++) {
        uint32_t pivot = record_at(s, first + rng_next(&s->pivots) % (end - first))[column];
        size_t less = first;
        size_t greater = end;
        uint32_t *records = s->records;
        for (size_t at = first; at < greater;) {
            uint32_t *record = records + at * length;
            if (record[column] > pivot) {
                swap_records(record, records + --greater * length, length);
                continue;
            }
            if (record[column] < pivot)
                swap_records(record, records + less++ * length, length);
            at++;
        }
        if (end - first >= TICK_RECORDS)
            progress_tick();
        sort_range(s, first, less, column);
        sort_range(s, greater, end, column);
        first = less;
        end = greater;
    }
    if (column < s->key_length)
        sort_few(s, first, end);
}

static void sort_and_sum(struct sorter *s)
{
    sort_range(s, 0, s->count, 0);
    size_t kept = 0;
    for (size_t i = 0; i < s->count; i++) {
        const uint32_t *record = record_at(s, i);
        uint32_t *last = kept ? record_at(s, kept - 1) : NULL;
        if (last && compare_keys(s, last, record) == 0)
            set_value(s, last, value_of(s, last) + value_of(s, record));
        else
            memmove(record_at(s, kept++), record, s->length * sizeof *record);
    }
    s->count = kept;
}

static void spill(struct sorter *s)
{
    size_t bytes = s->count * s->length * sizeof(uint32_t);
    s->count = 0;
    if (s->fd < 0 && !s->failure) {
        struct file_path path = path_printf("%s/.drover-sort-XXXXXX", s->folder);
        s->fd = mkostemp(path.text, O_CLOEXEC);
        if (s->fd < 0 || unlink(path.text))
            s->failure = errno;
    }
    int64_t start = s->runs.count ? s->runs.items[s->runs.count - 1].end_offset : 0;
    if (!s->failure && file_write_at(s->fd, start, s->records, bytes))
        s->failure = errno;
    if (!s->failure)
        vector_push(&s->runs, (struct run){.offset = start, .end_offset = start + (int64_t)bytes});
}

static void make_room(struct sorter *s)
{
    if (s->folder && s->capacity == s->count_max) {
        sort_and_sum(s);
        if (s->count > s->capacity / 2)
            spill(s);
        return;
    }
    s->capacity = 2 * s->capacity + RECORDS_MIN;
    s->capacity = s->folder ? MIN(s->capacity, s->count_max) : s->capacity;
    s->records = mem_resize(s->records, s->capacity, s->length * sizeof(uint32_t));
}

void sorter_add(struct sorter *s, const uint32_t *key, uint64_t value)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < s->key_length; i++)
        hash = (hash + key[i]) * RNG_STRIDE;
    struct recent *recent = &s->recent[hash >> (64 - RECENT_BITS)];
    uint32_t check = (uint32_t)(hash >> RECENT_BITS);
    if (recent->check == check && recent->place < s->count &&
        compare_keys(s, record_at(s, recent->place), key) == 0) {
        uint32_t *same = record_at(s, recent->place);
        set_value(s, same, value_of(s, same) + value);
        return;
    }
    if (s->count == s->capacity)
        make_room(s);
    *recent = (struct recent){check, (uint32_t)s->count};
    uint32_t *record = record_at(s, s->count++);
    memcpy(record, key, s->key_length * sizeof *key);
    set_value(s, record, value);
}

/* Returns false at the end of the run. */
static bool refill(struct sorter *s, struct run *run)
{
    size_t bytes = MIN((size_t)(run->end_offset - run->offset),
                       s->read_records * s->length * sizeof(uint32_t));
    if (bytes == 0)
        return false;
    errno = EIO;
    if (file_read_at(s->fd, run->offset, run->buffer, bytes) != (int64_t)bytes) {
        s->failure = errno;
        return false;
    }
    run->offset += (int64_t)bytes;
    run->next = run->buffer;
    run->end = run->buffer + bytes / sizeof(uint32_t);
    progress_tick();
    return true;
}

static void sift_down(struct sorter *s, size_t at)
{
    struct run *heap = s->runs.items;
    for (size_t child; (child = 2 * at + 1) < s->runs.count; at = child) {
        if (child + 1 < s->runs.count &&
            compare_keys(s, heap[child + 1].next, heap[child].next) < 0)
            child++;
        if (compare_keys(s, heap[at].next, heap[child].next) <= 0)
            break;
        struct run held = heap[at];
        heap[at] = heap[child];
        heap[child] = held;
    }
}

static void start_reading(struct sorter *s)
{
    s->key = mem_alloc(s->key_length, sizeof *s->key);
    sort_and_sum(s);
    if (s->count > 0 && s->runs.count == 0) {
        vector_push(&s->runs, (struct run){.next = s->records, .end = record_at(s, s->count)});
        return;
    }
    if (s->count > 0)
        spill(s);
    if (s->runs.count == 0)
        return;
    s->read_records = CLAMP(s->capacity / s->runs.count, 1U, (size_t)READ_RECORDS_MAX);
    s->records =
        mem_resize(s->records, s->runs.count * s->read_records, s->length * sizeof(uint32_t));
    for (size_t i = s->runs.count; i-- > 0 && !s->failure;) {
        s->runs.items[i].buffer = record_at(s, i * s->read_records);
        if (refill(s, &s->runs.items[i]))
            sift_down(s, i);
    }
}

const uint32_t *sorter_next(struct sorter *s, uint64_t *value)
{
    if (!s->key)
        start_reading(s);
    if (s->runs.count == 0 || s->failure)
        return NULL;
    struct run *top = s->runs.items;
    memcpy(s->key, top->next, s->key_length * sizeof *s->key);
    *value = 0;
    while (s->runs.count > 0 && compare_keys(s, top->next, s->key) == 0) {
        *value += value_of(s, top->next);
        top->next += s->length;
        if (top->next == top->end && !refill(s, top))
            *top = s->runs.items[--s->runs.count];
        sift_down(s, 0);
    }
    return s->key;
}

int sorter_check(const struct sorter *s, struct error *err)
{
    errno = s->failure;
    return s->failure
               ? fail_errno(err, FAULT_SYSTEM, "cannot keep a temporary file in %s", s->folder)
               : 0;
}
