#include "worker/jobs/sorted_table.h"

#include "base/progress.h"
#include "base/text.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* Neighbouring lines with one first field. */
struct line_block {
    const char *key;
    int64_t offset, bytes;
};

typedef VECTOR(struct line_block) block_list;

int sorted_table_open(struct sorted_table *table, struct job *job, const char *name,
                      enum line_order order)
{
    *table = (struct sorted_table){.name = name, .order = order};
    return output_open(job, name, &table->file);
}

/* For two lines of one id, from its end. The channel and the start have no leading zeros and a
 * fixed number of decimals, so the longer is the larger. */
static int compare_channel_and_start(const char *a, const char *b)
{
    for (int field = 0; field < 2 && *a == ' ' && *b == ' '; field++) {
        size_t lengths[2] = {strcspn(++a, " \n"), strcspn(++b, " \n")};
        int order = lengths[0] == lengths[1]  ? memcmp(a, b, lengths[0])
                    : lengths[0] < lengths[1] ? -1
                                              : 1;
        if (order != 0)
            return order;
        a += lengths[0];
        b += lengths[1];
    }
    return 0;
}

static size_t key_length(const char *line)
{
    return strcspn(line, " \n");
}

static int compare_keys(const char *a, const char *b)
{
    size_t lengths[2] = {key_length(a), key_length(b)};
    int order = memcmp(a, b, MIN(lengths[0], lengths[1]));
    return order != 0 ? order : (lengths[0] > lengths[1]) - (lengths[0] < lengths[1]);
}

bool lines_are_ordered(const char *text, enum line_order order)
{
    for (const char *end = NULL; order != ORDER_AS_ADDED && (end = strchr(text, '\n')) && end[1];
         text = end + 1) {
        size_t length = key_length(text);
        if (strncmp(text, end + 1, length + 1) != 0
                ? compare_keys(text, end + 1) > 0
                : order == ORDER_OF_CTM &&
                      compare_channel_and_start(text + length, end + 1 + length) > 0)
            return false;
    }
    return true;
}

void sorted_table_add_judged(struct sorted_table *table, const char *text, bool is_ordered)
{
    size_t length = strlen(text);
    if (length == 0)
        return;
    fwrite(text, 1, length, table->file.stream);
    /* The disk can work on these lines while the next are read. */
    if (!table->skips_sync)
        sync_file_range(fileno(table->file.stream), 0, 0, SYNC_FILE_RANGE_WRITE);
    table->is_disordered |=
        !is_ordered || (table->order != ORDER_AS_ADDED && table->last_key.size > 0 &&
                        compare_keys(table->last_key.data, text) >= 0);
    const char *last = memrchr(text, '\n', length - 1);
    last = last ? last + 1 : text;
    buffer_clear(&table->last_key);
    buffer_add(&table->last_key, last, key_length(last));
}

void sorted_table_add(struct sorted_table *table, const char *text)
{
    sorted_table_add_judged(table, text, lines_are_ordered(text, table->order));
}

static block_list index_lines(FILE *lines, struct arena *keys)
{
    block_list blocks = {0};
    char *line = NULL;
    size_t capacity = 0;
    rewind(lines);
    for (int64_t offset = 0, bytes = 0; (bytes = getline(&line, &capacity, lines)) > 0;
         offset += bytes, progress_tick()) {
        if (blocks.count == 0 || compare_keys(blocks.items[blocks.count - 1].key, line) != 0)
            vector_push(&blocks, (struct line_block){arena_strndup(keys, line, key_length(line)),
                                                     offset, 0});
        blocks.items[blocks.count - 1].bytes += bytes;
    }
    free(line);
    return blocks;
}

static int compare_blocks(const void *left, const void *right)
{
    const struct line_block *a = left;
    const struct line_block *b = right;
    int order = strcmp(a->key, b->key);
    return order != 0 ? order : (a->offset > b->offset) - (a->offset < b->offset);
}

static int compare_lines(const void *left, const void *right)
{
    const char *a = *(const char *const *)left;
    const char *b = *(const char *const *)right;
    int order = compare_channel_and_start(strchrnul(a, ' '), strchrnul(b, ' '));
    return order != 0 ? order : (a > b) - (a < b);
}

static void write_by_time(char *text, FILE *out)
{
    VECTOR(const char *) lines = {0};
    for (const char *line = text_next_line(&text); line; line = text_next_line(&text))
        vector_push_pointer(&lines, line);
    if (lines.count > 0)
        qsort(lines.items, lines.count, sizeof *lines.items, compare_lines);
    for (size_t i = 0; i < lines.count; i++)
        fprintf(out, "%s\n", lines.items[i]);
    free(lines.items);
}

/* Returns -1 with errno set. */
static int copy_in_order(struct sorted_table *table, FILE *lines, FILE *out)
{
    struct arena keys = {0};
    block_list index = index_lines(lines, &keys);
    vector_sort(&index, compare_blocks);
    const struct line_block *blocks = index.items;
    int fd = fileno(lines);
    struct buffer text = {0};
    int status = ferror(lines) ? -1 : 0;
    for (size_t i = 0; i < index.count && status == 0; i++, progress_tick()) {
        size_t bytes = (size_t)blocks[i].bytes;
        if (file_read_at(fd, blocks[i].offset, buffer_extend(&text, bytes), bytes) !=
            (int64_t)bytes)
            status = -1;
        if (status || (i + 1 < index.count && strcmp(blocks[i].key, blocks[i + 1].key) == 0))
            continue;
        if (table->order == ORDER_OF_CTM && !lines_are_ordered(text.data, ORDER_OF_CTM))
            write_by_time(text.data, out);
        else
            fwrite(text.data, 1, text.size, out);
        buffer_clear(&text);
    }
    buffer_free(&text);
    free(index.items);
    arena_free(&keys);
    return status;
}

int sorted_table_sort(struct sorted_table *table, struct job *job)
{
    if (!table->is_disordered)
        return 0;
    table->is_disordered = false;
    /* The sorted file may take the same temporary name. */
    struct atomic_file gathered = table->file;
    unlink(gathered.temporary.text);
    gathered.temporary.text[0] = '\0';
    table->file = (struct atomic_file){0};
    int status = output_open(job, table->name, &table->file);
    if (status == 0 && (fflush(gathered.stream) != 0 || ferror(gathered.stream) ||
                        copy_in_order(table, gathered.stream, table->file.stream)))
        status = fail_errno(job->err, FAULT_SYSTEM, "cannot write %s", gathered.path.text);
    atomic_abandon(&gathered);
    return status;
}

int sorted_table_close(struct sorted_table *table, struct job *job, int status)
{
    if (status == 0)
        status = sorted_table_sort(table, job);
    if (status == 0 && table->file.stream)
        status = output_commit(job, table->name, &table->file,
                               table->skips_sync ? NOT_DURABLE : DURABLE);
    atomic_abandon(&table->file);
    buffer_free(&table->last_key);
    return status;
}
