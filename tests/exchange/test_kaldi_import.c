/* Tables that are read in parts give what they give as a whole. */
#include "exchange/kaldi_import.h"
#include "tests/support/testing.h"

#include <unistd.h>

enum { UTTERANCES = 12, ARCHIVES = 3, WHOLE = 1000 };

struct imported {
    size_t parts;
    struct import_summary whole;
    struct outline outline;
    json_t *left_out;
    struct buffer frames;
};

static void imported_free(struct imported *imported)
{
    json_decref(imported->left_out);
    buffer_free(&imported->frames);
}

static int take(void *frames, const struct sequence *sequence, int32_t inputs)
{
    sequence_write(sequence, inputs, frames);
    return 0;
}

/* u00 has no features, u05 has too few frames of them, and u11 has no alignment. The features from
 * `first_wide` on have a column more. */
static struct import_options write_pairs(int first_wide)
{
    const char *scp = "";
    const char *archives[ARCHIVES] = {"", "", ""};
    for (int i = 0; i < UTTERANCES; i++) {
        const char *more = i >= first_wide ? " 1" : "";
        write_text(scratch("pairs/%d.txt", i),
                   arena_printf(&test_arena, "[ %d 1%s\n 2 %d%s ]\n", i, more, i * i, more));
        if (i > 0)
            scp = arena_printf(&test_arena, "%su%02d %d.txt\n", scp, i, i);
        const char **archive = &archives[i * ARCHIVES / UTTERANCES];
        if (i < UTTERANCES - 1)
            *archive = arena_printf(&test_arena, "%su%02d %d 0%s\n", *archive, i, i,
                                    i == 5 ? " 0 0 0" : "");
    }
    write_text(scratch("pairs/feats.scp"), scp);
    for (int i = 0; i < ARCHIVES; i++)
        write_text(scratch("pairs/pdfs.%d.ark", i + 1), archives[i]);
    return (struct import_options){
        .features = scratch("pairs"), .alignments = scratch("pairs"), .folder = ""};
}

/* Gives every part all the files, with their keys. */
static void index_parts(struct import_part *parts, size_t count)
{
    struct import_file *files = arena_new(&test_arena, struct import_file, ARCHIVES);
    size_t found = 0;
    for (struct import_part *part = parts; part < parts + count; part++) {
        for (size_t i = 0; i < part->file_count; i++) {
            require(found < ARCHIVES);
            files[found] = part->files[i];
            assert_ok(kaldi_import_index(&files[found++], &test_arena, &test_error));
        }
        *part = (struct import_part){part->keys, files, ARCHIVES};
    }
}

static int import(struct import_options options, size_t lines_max, struct imported *out)
{
    *out = (struct imported){.whole = import_summary_new(&test_arena), .left_out = json_object()};
    options.left_out = out->left_out;
    options.take = take;
    options.context = &out->frames;
    struct import_part *parts = NULL;
    assert_ok(
        kaldi_import_split(&options, lines_max, &test_arena, &parts, &out->parts, &test_error));
    if (!options.egs)
        index_parts(parts, out->parts);
    for (size_t i = 0; i < out->parts; i++) {
        struct import_summary summary;
        SCOPED(buffer_free) struct buffer stored = {0};
        if (kaldi_import(&options, &parts[i], &summary, &test_arena, &test_error))
            return -1;
        import_summary_write(&summary, &stored);
        struct reader in = reader_of(&stored);
        if (import_summary_add_stored(&out->whole, &in, &test_arena, &test_error))
            return -1;
        require(!in.failed);
    }
    return import_summary_outline(&out->whole, &options, &test_arena, &out->outline, &test_error);
}

/* Returns the summary. */
static struct import_summary expect_same_in_parts(struct import_options options, size_t lines_max,
                                                  size_t count)
{
    SCOPED(imported_free) struct imported whole = {0};
    SCOPED(imported_free) struct imported parts = {0};
    assert_ok(import(options, WHOLE, &whole) || import(options, lines_max, &parts));
    assert_int_equal(whole.parts, 1);
    assert_int_equal(parts.parts, count);
    outline_write(&whole.outline, &whole.frames);
    outline_write(&parts.outline, &parts.frames);
    assert_int_equal(parts.frames.size, whole.frames.size);
    assert_memory_equal(parts.frames.data, whole.frames.data, whole.frames.size);
    require(json_equal(parts.left_out, whole.left_out));
    assert_int_equal(json_object_size(parts.left_out), parts.whole.unmatched);
    return parts.whole;
}

static void features_and_alignments_are_cut_by_key(void **state)
{
    struct import_summary summary = expect_same_in_parts(write_pairs(UTTERANCES), 3, 4);
    require(summary.unmatched == 3 && summary.labelled == 18 && summary.classes == 11);
    /* Some parts then have no frames. */
    expect_same_in_parts(write_pairs(UTTERANCES), 1, UTTERANCES - 1);
}

static void a_part_opens_only_the_archives_that_may_have_its_keys(void **state)
{
    struct import_options options = write_pairs(UTTERANCES);
    SCOPED(imported_free) struct imported out = {.left_out = json_object()};
    options.left_out = out.left_out;
    options.take = take;
    options.context = &out.frames;
    struct import_part *parts = NULL;
    assert_ok(kaldi_import_split(&options, 3, &test_arena, &parts, &out.parts, &test_error));
    index_parts(parts, out.parts);
    require(unlink(scratch("pairs/pdfs.2.ark")) == 0);
    for (size_t i = 0; i < out.parts; i++)
        assert_int_equal(kaldi_import(&options, &parts[i], &out.whole, &test_arena, &test_error),
                         i == 1 || i == 2 ? -1 : 0);
}

static void expect_refusal(struct import_options options, const char *message)
{
    SCOPED(imported_free) struct imported parts = {0};
    require(import(options, 3, &parts) != 0);
    assert_contains(test_error.message, message);
}

static void faults_are_found_across_parts(void **state)
{
    expect_refusal(write_pairs(7), "7.txt has 3 columns, and the entry 'u01' of ");
    struct import_options options = write_pairs(UTTERANCES);
    write_text(scratch("pairs/pdfs.3.ark"), "u01 1 1\n");
    expect_refusal(options, "'u01' is there twice");
    for (int i = 1; i <= ARCHIVES; i++)
        write_text(scratch("pairs/pdfs.%d.ark", i), "");
    expect_refusal(options, "has no frames with labels");
}

/* Only the last archive's examples have no frame on the right. */
static void egs_are_cut_by_archive_or_by_key(void **state)
{
    enum { EACH = 300 };
    SCOPED(buffer_free) struct buffer scp = {0};
    for (int archive = 1; archive <= ARCHIVES; archive++) {
        SCOPED(buffer_free) struct buffer egs = {0};
        bool is_last = archive == ARCHIVES;
        for (int i = 0; i < EACH; i++) {
            buffer_printf(&egs, "e%d-%03d ", archive, i);
            buffer_printf(&scp, "e%d-%03d egs.%d.ark:%zu\n", archive, i, archive, egs.size);
            buffer_printf(&egs,
                          "<Nnet3Eg> <NumIo> 2 <NnetIo> input <I1V> %d <I1> 0 -1 0 <I1> 0 0 0 %s[ "
                          "%d\n %d%s ]\n</NnetIo> <NnetIo> output <I1V> 1 <I1> 0 0 0 rows=1 dim=2 "
                          "[ %d 1 ] </NnetIo> </Nnet3Eg> ",
                          3 - is_last, is_last ? "" : "<I1> 0 1 0 ", i, archive,
                          is_last ? "" : "\n 1", i % 2);
        }
        write_text(scratch("egs/egs.%d.ark", archive), egs.data);
    }
    const char *named[] = {scratch("egs"), write_text(scratch("egs/egs.scp"), scp.data)};
    for (size_t i = 0; i < COUNT_OF(named); i++) {
        struct import_summary summary = expect_same_in_parts(
            (struct import_options){named[i], .folder = ""}, i == 0 ? 1 : EACH, ARCHIVES);
        require(summary.labelled == (int64_t)EACH * ARCHIVES);
        require(summary.left == 1 && summary.right == 0 && summary.longest == 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(features_and_alignments_are_cut_by_key),
        cmocka_unit_test(a_part_opens_only_the_archives_that_may_have_its_keys),
        cmocka_unit_test(faults_are_found_across_parts),
        cmocka_unit_test(egs_are_cut_by_archive_or_by_key)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
