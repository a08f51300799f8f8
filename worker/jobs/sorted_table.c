#include "worker/jobs/sorted_table.h"

#include "base/progress.h"
#include "base/text.h"

#include <string.h>
#include <unistd.h>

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

void sorted_table_add(struct sorted_table *table, const char *text)
{
    fputs(text, table->file.stream);
    const char *before = NULL;
    for (const char *line = text, *end = NULL; table->order != ORDER_AS_ADDED && *line;
         before = line, line = end) {
        size_t length = strcspn(line, " \n");
        end = strchrnul(line, '\n');
        end += *end == '\n';
        if (!before || strncmp(before, line, length + 1) != 0 ||
            (table->order == ORDER_OF_CTM &&
             compare_channel_and_start(before + length, line + length) > 0)) {
            const char *key = arena_strndup(&table->keys, line, length);
            table->is_disordered |=
                table->blocks.count > 0 &&
                strcmp(table->blocks.items[table->blocks.count - 1].key, key) >= 0;
            vector_push(&table->blocks, (struct line_block){key, table->bytes, 0});
        }
        table->blocks.items[table->blocks.count - 1].bytes += end - line;
        table->bytes += end - line;
    }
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
static int copy_in_order(struct sorted_table *table, int fd, FILE *out)
{
    const struct line_block *blocks = table->blocks.items;
    qsort(table->blocks.items, table->blocks.count, sizeof *blocks, compare_blocks);
    struct buffer text = {0};
    int status = 0;
    for (size_t i = 0; i < table->blocks.count && status == 0; i++, progress_tick()) {
        size_t bytes = (size_t)blocks[i].bytes;
        if (file_read_at(fd, blocks[i].offset, buffer_extend(&text, bytes), bytes) !=
            (int64_t)bytes)
            status = -1;
        if (status ||
            (i + 1 < table->blocks.count && strcmp(blocks[i].key, blocks[i + 1].key) == 0))
            continue;
        if (table->order == ORDER_OF_CTM && text.size > bytes)
            write_by_time(text.data, out);
        else
            fwrite(text.data, 1, text.size, out);
        buffer_clear(&text);
    }
    buffer_free(&text);
    return status;
}

static int sort_file(struct sorted_table *table, struct job *job)
{
    /* The sorted file may take the same temporary name. */
    struct atomic_file gathered = table->file;
    unlink(gathered.temporary.text);
    gathered.temporary.text[0] = '\0';
    table->file = (struct atomic_file){0};
    int status = output_open(job, table->name, &table->file);
    if (status == 0 && (fflush(gathered.stream) != 0 || ferror(gathered.stream) ||
                        copy_in_order(table, fileno(gathered.stream), table->file.stream)))
        status = fail_errno(job->err, FAULT_SYSTEM, "cannot write %s", gathered.path.text);
    atomic_abandon(&gathered);
    return status;
}

int sorted_table_close(struct sorted_table *table, struct job *job, int status)
{
    if (status == 0 && table->is_disordered)
        status = sort_file(table, job);
    if (status == 0 && table->file.stream)
        status = output_commit(job, table->name, &table->file);
    atomic_abandon(&table->file);
    free(table->blocks.items);
    arena_free(&table->keys);
    return status;
}
