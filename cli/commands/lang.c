#include "acoustic/optionals.h"
#include "base/files/file.h"
#include "base/files/reservation.h"
#include "cli/arguments.h"
#include "cli/output_notes.h"
#include "cli/run_options.h"
#include "cli/terminal.h"
#include "exchange/lang_folder.h"
#include "schemas/paths.h"
#include "schemas/recipe/optional.h"
#include "schemas/recipe/recipe.h"

#include <stdlib.h>

#define UNUSED_KEYS                                                                                \
    "!(lexicon|test.lm|input.encoding|input.lexicon_numbers|phones.*|optional.*.@(probability|"    \
    "phone|label))"

static int reserve(const struct manifest *m, const struct folder_files *files, const json_t *recipe,
                   bool overwrites, struct error *err)
{
    SCOPED(buffer_free) struct buffer entries = {0};
    json_auto_t *paths = json_array();
    recipe_add_paths(recipe, paths);
    json_each_item (path, paths)
        reservation_add(&entries, RESERVE_INPUT, json_string_value(path));
    for (size_t i = 0; i < files->all.count; i++) {
        const struct folder_file *file = &files->all.items[i];
        struct digest digest = digest_of(file->bytes.data, file->bytes.size);
        reservation_add(&entries, RESERVE_OUTPUT, file->name);
        /* Nothing is lost by replacing a file with the same bytes, whoever wrote it. */
        if (manifest_ownership(m, file->name, &digest) == OWNERSHIP_OWN &&
            manifest_record(m, file->name, &digest, NOT_DURABLE, err))
            return -1;
    }
    json_auto_t *terms = json_pack("{s:s#,s:b}", "groups", m->stamp, 1, "overwrite", overwrites);
    json_auto_t *granted = reservation_make(m, terms, &entries, err);
    return granted ? 0 : -1;
}

/* Returns what manifest_prune() does, or NULL. */
static json_t *store_files(const struct folder_files *files, const json_t *recipe,
                           const char *folder, bool overwrites, struct error *err)
{
    struct manifest m = manifest_begin(folder, GROUP_LANG);
    int status = reserve(&m, files, recipe, overwrites, err);
    for (size_t i = 0; i < files->all.count && status == 0; i++)
        status = manifest_write(&m, files->all.items[i].name, &files->all.items[i].bytes,
                                NOT_DURABLE, err);
    return status ? NULL
                  : manifest_prune(&m, (char[]){GROUP_LANG, '\0'}, "", "", MANIFEST_WHOLE, err);
}

static int make_files(const json_t *recipe, struct folder_files *files, struct lang_report *report,
                      struct error *err)
{
    json_auto_t *optional = optional_resolve(recipe, NULL, "lang", err);
    if (!optional)
        return -1;
    SCOPED(arena_free) struct arena arena = {0};
    struct lang_options options = {
        lexicon_source_of(recipe),
        optionals_from_json(optional, json_get_text(recipe, "phones.unknown"), &arena),
        json_get_bool(recipe, "phones.word_position"), json_get_text(recipe, "test.lm")};
    return lang_folder_make(&options, files, report, err);
}

static void print_report(const struct lang_report *report, json_t *outputs, const char *out)
{
    terminal_print(stdout, "Wrote %s: %d words and %d phones.\n", out, report->words,
                   report->phones);
    if (report->reserved > 0)
        terminal_print(stdout,
                       "Entries left out because words.txt reserves <eps>, #0, <s> and </s>: %d.\n",
                       report->reserved);
    if (report->lm_words.dropped > 0)
        terminal_print(
            stdout,
            "Words of the language model that the lexicon lacks, left out of G: %d (first: %s).\n",
            report->lm_words.dropped, report->lm_words.first_dropped);
    output_notes_print(stdout, outputs, NULL);

    if (report->lm_words.kept == 0 && path_exists(out, "G.fst"))
        terminal_print(stderr,
                       "note: %s/G.fst is older than words.txt and may not match it; give --lm to "
                       "make it again\n",
                       out);
}

static int run_lang(int argc, char **argv, struct error *err)
{
    struct lang_report report = {0};
    json_auto_t *recipe = recipe_defaults();
    SCOPED(run_options_free) struct run_options options = {0};
    SCOPED(folder_files_free) struct folder_files files = {0};
    bool failed = parse_options(argc, argv, err, OPTION("lm", .text = &options.lm),
                                OPTION("encoding", .text = &options.encoding),
                                OPTION("set", .list = &options.assignments),
                                OPTION("overwrite", .flag = &options.overwrites)) ||
                  run_options_assign(&options, recipe, err) ||
                  refuse_keys(recipe, UNUSED_KEYS, "a lang folder", err) ||
                  expect_operands(argc, argv, 2, "LEXICON OUT", err) ||
                  recipe_set(recipe, "lexicon", argv[optind], "lang", err) ||
                  (!*argv[optind + 1] && fail(err, FAULT_INPUT, "name the output folder")) ||
                  make_files(recipe, &files, &report, err);
    json_auto_t *outputs =
        failed ? NULL : store_files(&files, recipe, argv[optind + 1], options.overwrites, err);
    if (!outputs)
        return -1;
    print_report(&report, outputs, argv[optind + 1]);
    return STATUS_DONE;
}

const struct command LANG_COMMAND = {
    "lang", "write a lang folder for Kaldi and OpenFst",
    "usage: drover lang LEXICON OUT [--lm ARPA] [--set KEY=VALUE]...\n\n"
    "Writes words.txt, phones.txt, L.fst, L_disambig.fst, topo, oov.txt and phones/.\n\n"
    "  --lm ARPA        also write G.fst, from a plain or gzipped language model\n"
    "  --encoding NAME  of a lexicon that is not UTF-8 or UTF-16, such as latin1\n"
    "  --overwrite      also replace files that drover did not write, or that were changed since\n"
    "  --set KEY=VALUE  set a recipe key under 'input', 'optional' or 'phones'; may be repeated\n\n"
    "example: drover lang english.dict lang/ --set optional.noise.probability=0\n",
    run_lang};
