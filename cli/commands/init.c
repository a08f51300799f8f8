/* The commands that help to write a recipe. */
#include "base/files/file.h"
#include "base/files/inputs.h"
#include "base/memory.h"
#include "base/system/process.h"
#include "cli/arguments.h"
#include "cli/terminal.h"
#include "schemas/recipe/recipe_schema.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SCHEMA_FILE "recipe.schema.json"

enum { LINE_WIDTH = 100, RECIPE_BYTES_MAX = 1 << 20 };

static void add_comment(struct buffer *out, int indent, const char *text)
{
    while (*text) {
        size_t length = strnlen(text, (size_t)(LINE_WIDTH - indent - 3));
        while (text[length] && text[length] != ' ' && length > 1)
            length--;
        buffer_printf(out, "%*s## %.*s\n", indent, "", (int)length, text);
        text += length + (text[length] == ' ');
    }
}

static const char *sample_of(const struct recipe_key *key)
{
    if (key->type == KEY_LANGUAGE)
        return "en";
    if (key->type == KEY_ENCODING && !key->fallback)
        return "latin1";
    if (key->fallback)
        return key->fallback;
    return key->type == KEY_PATH    ? "PATH"
           : key->type == KEY_BOOL  ? "false"
           : key->type == KEY_REAL  ? "0.02"
           : key->type == KEY_LABEL ? "NAME"
                                    : "[]";
}

static void add_key(struct buffer *out, const struct recipe_key *key, const char *below)
{
    static const char hole[] = "NAME";
    int indent = below == key->name ? 0 : 2;
    bool has_hole = strncmp(below, hole, strlen(hole)) == 0;
    SCOPED_FREE char *meaning = recipe_key_meaning(key);
    add_comment(out, indent, meaning);
    if (strcmp(key->name, "corpus") == 0 || strcmp(key->name, "lexicon") == 0)
        buffer_printf(out, "%s: %s\n", key->name, *key->name == 'c' ? "corpus" : "lexicon.txt");
    else
        buffer_printf(out, "%*s# %s%s: %s\n", indent, "", has_hole ? "noise" : "",
                      below + (has_hole ? strlen(hole) : 0), sample_of(key));
}

static void write_template(struct buffer *out)
{
    buffer_add_text(
        out, "# yaml-language-server: $schema=" SCHEMA_FILE "\n"
             "## Name your corpus and lexicon; paths are relative to this file. Every other key is "
             "shown with\n"
             "## its default, or with a sample value. To set one, take away its \"# \".\n\n");
    const char *section = "";
    for (const struct recipe_key *key = RECIPE_KEYS; key->name; key++) {
        const char *dot = strchr(key->name, '.');
        if (dot && strncmp(section, key->name, (size_t)(dot + 1 - key->name)) != 0)
            buffer_printf(out, "\n%.*s:\n", (int)(dot - key->name), section = key->name);
        if (strcmp(key->name, RECIPE_FLAG_KEY) != 0)
            add_key(out, key, dot ? dot + 1 : key->name);
    }
}

static int expect_free(const char *path, struct error *err)
{
    return path_is_taken(path)
               ? fail(err, FAULT_INPUT, "%s is already there; move it away, or name another place",
                      path)
               : 0;
}

static int write_new(const char *path, const struct buffer *text, struct error *err)
{
    bool failed = folder_make(path_parent(path).text, err) ||
                  file_write(path, text->data, text->size, DURABLE, err);
    if (!failed)
        terminal_print(stdout, "Wrote %s.\n", path);
    return failed ? -1 : 0;
}

static char *schema_text(void)
{
    json_auto_t *schema = recipe_schema();
    return json_dumps(schema, JSON_INDENT(1) | JSON_REAL_PRECISION(12));
}

/* Several recipes in one folder share the schema. */
static int write_schema(const char *path, struct error *err)
{
    SCOPED_FREE char *schema = schema_text();
    SCOPED(buffer_free) struct buffer found = {0};
    if (!path_is_taken(path))
        return file_write(path, schema, strlen(schema), DURABLE, err);
    if (file_read(path, RECIPE_BYTES_MAX, &found, err) ||
        strncmp(buffer_text(&found), schema, strlen(schema)) != 0)
        terminal_print(stderr,
                       "note: %s is kept, and is not this release's; 'drover schema' prints that\n",
                       path);
    return 0;
}

static int write_blank(const char *path, struct error *err)
{
    SCOPED(buffer_free) struct buffer text = {0};
    write_template(&text);
    bool failed = expect_free(path, err) || write_new(path, &text, err) ||
                  write_schema(path_printf("%s/" SCHEMA_FILE, path_parent(path).text).text, err);
    return failed ? -1 : 0;
}

/* `path` is for its recipe.yaml, and its other files go beside that. */
static int copy_ready(const char *name, const char *path, struct arena *arena, struct error *err)
{
    const char *recipes = arena_adopt(arena, process_companion("recipes", "share/drover"));
    const char *source = arena_printf(arena, "%s/%s", recipes, name);
    if (strpbrk(name, "./") || !path_exists(source, "recipe.yaml"))
        return fail(err, FAULT_INPUT, "there is no recipe '%s' in %s; see 'drover init --help'",
                    name, recipes);
    SCOPED(buffer_free) struct buffer files = {0};
    SCOPED(buffer_free) struct buffer text = {0};
    const char *folder = arena_strdup(arena, path_parent(path).text);
    bool failed = input_list(source, "", &files, err);
    for (int writes = 0; writes <= 1; writes++) {
        for (size_t at = 0; at < files.size && !failed; at += strlen(files.data + at) + 1) {
            const char *file = strrchr(files.data + at, '/');
            const char *target = strcmp(file, "/recipe.yaml") == 0
                                     ? path
                                     : arena_printf(arena, "%s%s", folder, file);
            failed = expect_free(target, err) ||
                     (writes && (file_read(files.data + at, RECIPE_BYTES_MAX, &text, err) ||
                                 write_new(target, &text, err)));
            if (writes && !failed && access(files.data + at, X_OK) == 0)
                chmod(target, 0755);
        }
    }
    return failed ? -1 : 0;
}

static int run_init(int argc, char **argv, struct error *err)
{
    const char *ready = NULL;
    if (parse_options(argc, argv, err, OPTION("from", .text = &ready)) ||
        (optind < argc && expect_operands(argc, argv, 1, "one FILE or FOLDER", err)))
        return -1;
    SCOPED(arena_free) struct arena arena = {0};
    const char *path = optind < argc && *argv[optind] ? argv[optind] : "recipe.yaml";
    if (fnmatch("*.y?(a)ml", path, FNM_EXTMATCH) != 0)
        path =
            arena_printf(&arena, "%s%srecipe.yaml", path, path[strlen(path) - 1] == '/' ? "" : "/");
    return ready ? copy_ready(ready, path, &arena, err) : write_blank(path, err);
}

static int run_schema(int argc, char **argv, struct error *err)
{
    if (parse_option_table(argc, argv, &OPTION(0), err) ||
        expect_operands(argc, argv, 0, "no operands", err))
        return -1;
    SCOPED_FREE char *text = schema_text();
    puts(text);
    return STATUS_DONE;
}

const struct command INIT_COMMAND = {
    "init", "write a recipe to start from",
    "usage: drover init [FILE.yaml | FOLDER] [OPTIONS]\n\n"
    "Writes a recipe with every key in comments, by default recipe.yaml, and beside it a JSON "
    "Schema\n"
    "for editors. It replaces no recipe.\n\n"
    "  --from NAME  copy a ready recipe instead: demo, an4, librispeech, english, slurm or "
    "kaldi\n\n"
    "example: drover init experiment/\n",
    run_init};

const struct command SCHEMA_COMMAND = {
    "schema", "print the JSON Schema of recipes",
    "usage: drover schema\n\nWith it, an editor can check and complete a recipe.\n\n"
    "example: drover schema >recipe.schema.json\n",
    run_schema};
