#include "cli/arguments.h"
#include "cli/single_output.h"
#include "corpus/kaldi/table.h"

#include <fnmatch.h>
#include <string.h>
#include <strings.h>

/* One of Kaldi's specifiers, such as "ark,t,scp:a.ark,a.scp". */
struct specifier {
    bool has_ark, has_scp, is_text;
    const char *ark, *scp;
};

static int parse_specifier(const char *text, struct arena *arena, struct specifier *s,
                           struct error *err)
{
    char *rest = arena_strdup(arena, text);
    bool has_options = fnmatch("*ark*:*", text, 0) == 0 || fnmatch("*scp*:*", text, 0) == 0;
    char *options = has_options ? strsep(&rest, ":") : NULL;
    *s = (struct specifier){.has_scp = !has_options && fnmatch("*.scp", text, 0) == 0};
    s->has_ark = !has_options && !s->has_scp;
    for (char *option = strsep(&options, ","); option; option = strsep(&options, ",")) {
        s->has_ark |= strcmp(option, "ark") == 0;
        s->has_scp |= strcmp(option, "scp") == 0;
        s->is_text |= strcmp(option, "t") == 0;
    }
    s->ark = s->has_ark && s->has_scp ? strsep(&rest, ",") : rest;
    s->scp = rest;
    if (!(s->has_ark || s->has_scp) || !rest || !*rest || *rest == '|' ||
        rxfilename_is_command(rest))
        return fail(
            err, FAULT_INPUT,
            "'%s' is not a table; write ark:FILE, scp:FILE or ark,scp:FILE,FILE, with - for a pipe",
            text);
    return 0;
}

static int check_not_input(const struct specifier *to, const char *input, struct error *err)
{
    bool failed = single_output_spare(to->ark, input, err) ||
                  (to->has_scp && single_output_spare(to->scp, input, err));
    return failed ? -1 : 0;
}

static int copy_entries(struct kaldi_table *table, const struct specifier *to,
                        enum matrix_form form, FILE *ark, FILE *scp, struct error *err)
{
    SCOPED(matrix_free) struct matrix matrix = {0};
    SCOPED_FREE integers vector = {0};
    SCOPED(buffer_free) struct buffer entry = {0};
    SCOPED(symbols_free) struct symbols archives = {0};
    int status = 0;
    for (size_t offset = 0; status == 0 && kaldi_table_next(table); offset += entry.size) {
        int32_t known = archives.count;
        if (table->is_listed && symbols_add(&archives, table->place.path) == known)
            status = check_not_input(to, table->place.path, err);
        buffer_clear(&entry);
        buffer_printf(&entry, "%s ", buffer_text(&table->ark.key));
        if (scp)
            fprintf(scp, "%s%s:%zu\n", entry.data, to->ark, offset + entry.size);
        if (ark_holds_matrix(&table->ark)) {
            matrix_read_part(&table->ark, &table->place, &matrix);
            matrix_write(&entry, matrix.values.items, matrix.rows, matrix.columns, form);
        } else {
            integers_read(&table->ark, &vector);
            integers_write(&entry, vector.items, (int32_t)vector.count, form);
        }
        if (!table->ark.failed)
            fwrite(entry.data, 1, entry.size, ark);
    }
    return status ? -1 : ark_check(&table->ark, err);
}

static int copy(const struct specifier *from, const struct specifier *to, enum matrix_form form,
                bool overwrites, struct error *err)
{
    if (!to->has_ark || (from->has_ark && from->has_scp))
        return fail(err, FAULT_INPUT, "read from ark: or scp:, and write to ark: or ark,scp:");
    if (to->has_scp && strcmp(to->ark, to->scp) == 0 && strcmp(to->ark, "-") != 0)
        return fail(err, FAULT_INPUT, "%s is named for both the ark and the scp; name two files",
                    to->ark);
    struct kaldi_table table = {0};
    struct atomic_file ark = {0};
    struct atomic_file scp = {0};
    kaldi_table_open(&table, from->ark, from->has_scp, "");
    bool failed =
        ark_check(&table.ark, err) || check_not_input(to, from->ark, err) ||
        single_output_open(&ark, to->ark, overwrites, err) ||
        (to->has_scp && single_output_open(&scp, to->scp, overwrites, err)) ||
        copy_entries(&table, to, to->is_text ? FORM_TEXT : form, ark.stream, scp.stream, err);
    kaldi_table_close(&table);
    return single_output_close(&scp, single_output_close(&ark, failed ? -1 : 0, err), err);
}

static int run_copy_table(int argc, char **argv, struct error *err)
{
    static const char *const kinds[] = {"CM", "CM2", "CM3", NULL};
    SCOPED(arena_free) struct arena arena = {0};
    struct specifier from;
    struct specifier to;
    int32_t kind = -1;
    bool overwrites = false;
    bool failed = parse_options(argc, argv, err, OPTION("overwrite", .flag = &overwrites),
                                OPTION("compress", .number = &kind, .choices = kinds)) ||
                  expect_operands(argc, argv, 2, "FROM TO", err) ||
                  parse_specifier(argv[optind], &arena, &from, err) ||
                  parse_specifier(argv[optind + 1], &arena, &to, err) ||
                  copy(&from, &to, kind < 0 ? FORM_BINARY : FORM_CM + kind, overwrites, err);
    return failed ? -1 : 0;
}

const struct command COPY_TABLE_COMMAND = {
    "copy-table", "convert a Kaldi table of matrices or of integers",
    "usage: drover copy-table FROM TO [OPTIONS]\n\n"
    "FROM is ark:FILE or scp:FILE: binary or text, plain or gzipped. TO is ark:FILE, ark,t:FILE "
    "for\n"
    "text, or ark,scp:FILE,FILE. A FILE of - is a pipe. If FROM is cut short, no file is "
    "written.\n\n"
    "  --compress KIND  write matrices as CM, CM2 or CM3\n"
    "  --overwrite      replace a file that drover did not write, or that was changed since\n\n"
    "example: drover copy-table scp:data/train/feats.scp ark,t:-\n",
    run_copy_table};
