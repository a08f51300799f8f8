/* CMU Sphinx: etc/SET.transcription has lines "<s> WORD... </s> (NAME)", and etc/SET.fileids has
 * the path of each below wav/, in the same order and with no extension. */
#include "base/files/file.h"
#include "base/symbols.h"
#include "base/text.h"
#include "corpus/layouts/table.h"

#include <string.h>
#include <strings.h>

struct file_id {
    const char *path;
    int32_t line;
    bool is_used;
};

struct sphinx_reader {
    struct table *table;
    VECTOR(struct file_id) files;
    struct symbols names;        /* the paths' last parts */
    VECTOR(size_t) file_of_name; /* SIZE_MAX where several have it */
    size_t next;
    struct arena arena;
};

bool sphinx_recognises(struct table *table)
{
    table->audio_folder = "wav";
    if (table_name_is(table->path, "*.fileids") && table->is_named) {
        const char *transcription = table_sibling(table, ".fileids", ".transcription");
        table->path = transcription ? transcription : table->path;
    }
    table->companion = table_sibling(table, ".transcription", ".fileids");
    return table_name_is(table->path,
                         table->is_named ? "*.@(transcription|fileids)" : "*.transcription");
}

static void take_file_id(void *context, char *line, int32_t number)
{
    struct sphinx_reader *r = context;
    size_t length = strlen(line);
    while (length > 0 && strchr(" \t", line[length - 1]))
        length--;
    if (length == 0)
        return;
    const char *path = arena_strndup(&r->arena, line, length);
    size_t name = (size_t)symbols_add(&r->names, path_name(path));
    if (name < r->file_of_name.count)
        r->file_of_name.items[name] = SIZE_MAX;
    else
        vector_push(&r->file_of_name, r->files.count);
    vector_push(&r->files, (struct file_id){path, number, false});
}

/* Cuts "(NAME)" off the end. A variant's number, as in READ(2), has no space before it. */
static const char *cut_name(char *line)
{
    char *open = strrchr(line, '(');
    char *close = open ? strchr(open, ')') : NULL;
    if (!close || !line_is_blank(close + 1) || (open > line && !strchr(" \t>", open[-1])))
        return NULL;
    *open++ = *close = '\0';
    return text_next_field(&open);
}

/* Leaves out sentence marks, pauses and variants' numbers. A filler, ++NOISE++, is an event. */
static const char *words_of(char *line, struct arena *arena)
{
    SCOPED(buffer_free) struct buffer words = {0};
    for (char *word = NULL; (word = text_next_field(&line));) {
        char *variant = strrchr(word, '(');
        if (variant && variant > word &&
            strcmp(variant + 1 + strspn(variant + 1, "0123456789"), ")") == 0)
            *variant = '\0';
        int length = (int)strlen(word);
        if (length > 4 && strncmp(word, "++", 2) == 0 && strcmp(word + length - 2, "++") == 0)
            buffer_printf(&words, "%s[%.*s]", words.size ? " " : "", length - 4, word + 2);
        else if (strcasecmp(word, "<s>") != 0 && strcasecmp(word, "</s>") != 0 &&
                 strcasecmp(word, "<sil>") != 0)
            buffer_printf(&words, "%s%s", words.size ? " " : "", word);
    }
    return words.size ? arena_strdup(arena, words.data) : NULL;
}

/* The next in order, unless the name says otherwise. NULL if that is not known. */
static struct file_id *file_for(struct sphinx_reader *r, const char *name)
{
    size_t index = r->next;
    if (name && (index >= r->files.count ||
                 strcasecmp(path_name(r->files.items[index].path), path_name(name)) != 0)) {
        int32_t known = symbols_find(&r->names, path_name(name));
        index = known < 0 ? SIZE_MAX : r->file_of_name.items[known];
    }
    if (index >= r->files.count)
        return NULL;
    r->next = index + 1;
    r->files.items[index].is_used = true;
    return &r->files.items[index];
}

static void take_transcript(void *context, char *line, int32_t number)
{
    struct sphinx_reader *r = context;
    if (line_is_blank(line))
        return;
    struct table_row row = {.line = number, .problem = table_check_line(r->table, line)};
    const char *name = cut_name(line);
    const struct file_id *file = file_for(r, name);
    row.file = file ? file->path : name;
    row.text = words_of(line, &r->table->row_arena);
    table_give_row(r->table, &row);
}

int sphinx_read(struct table *table, struct error *err)
{
    struct sphinx_reader r = {.table = table};
    const char *path = table->path;
    bool has_text = table_name_is(path, "*.transcription");
    const char *ids = has_text ? table->companion : path;
    bool failed = (ids && table_each_line(table, ids, take_file_id, &r, err)) ||
                  (has_text && table_each_line(table, path, take_transcript, &r, err));
    table->path = ids;
    for (const struct file_id *file = r.files.items;
         !failed && r.files.count && file < r.files.items + r.files.count; file++) {
        if (!file->is_used)
            table_give_row(table, &(struct table_row){.line = file->line, .file = file->path});
    }
    table->path = path;
    free(r.files.items);
    free(r.file_of_name.items);
    symbols_free(&r.names);
    arena_free(&r.arena);
    return failed ? -1 : 0;
}
