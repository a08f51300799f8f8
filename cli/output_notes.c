#include "cli/output_notes.h"

#include "base/files/manifest.h"
#include "cli/terminal.h"

static void print_files(FILE *stream, const json_t *report, const char *key, const char *heading,
                        const char *advice)
{
    const json_t *files = json_object_get(report, key);
    if (json_get_int(files, "count") > 0)
        terminal_print(stream, "%s: %d (first: %s).%s\n", heading, json_get_int(files, "count"),
                       json_get_text(files, "first"), advice);
}

static void print_counts(FILE *stream, const json_t *report)
{
    print_files(stream, report, "kept", "Edited outputs, kept as they are",
                " Any new version is beside it, as NAME" MANIFEST_NEW
                "; --overwrite replaces them.");
    print_files(stream, report, "removed", "Outdated outputs of an earlier run, removed", "");
    print_files(stream, report, "earlier",
                "Outputs of an earlier run, not of this one, left in place", "");
}

void output_notes_print(FILE *stream, const json_t *report, const json_t *later)
{
    print_counts(stream, report);
    const json_t *last = report;
    json_each_item (next, later)
        print_counts(stream, last = next);
    if (json_get_bool(last, "has_backups"))
        terminal_print(
            stream,
            "Files that had to give way, and may hold edits, are kept in " MANIFEST_BACKUPS "/.\n");
}
