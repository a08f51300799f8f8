#include "corpus/kaldi/example.h"
#include "corpus/kaldi/table.h"
#include "tests/support/testing.h"

enum { ROWS = 30, COLUMNS = 5 };

/* "key:rows x columns:values" or "key:values" for each entry, or the error. */
static const char *entries_of(const char *path, bool is_scp)
{
    struct kaldi_table table = {0};
    struct matrix m = {0};
    integers vector = {0};
    const char *out = "";
    for (kaldi_table_open(&table, path, is_scp, ""); kaldi_table_next(&table);) {
        out = arena_printf(&test_arena, "%s|%s:", out, table.ark.key.data);
        vector.count = m.values.count = 0;
        if (ark_holds_matrix(&table.ark)) {
            matrix_read_part(&table.ark, &table.place, &m);
            out = arena_printf(&test_arena, "%s%dx%d", out, m.rows, m.columns);
        } else {
            integers_read(&table.ark, &vector);
        }
        for (size_t i = 0; i < m.values.count + vector.count; i++)
            out = arena_printf(&test_arena, "%s %g", out,
                               vector.count ? (double)vector.items[i] : m.values.items[i]);
    }
    out = ark_check(&table.ark, &test_error) ? test_error.message : out;
    kaldi_table_close(&table);
    matrix_free(&m);
    free(vector.items);
    return out;
}

#define ARCHIVE(literal) write_bytes(scratch("a.ark"), literal, sizeof(literal) - 1)

static void archives_are_read_as_the_format_says(void **state)
{
    assert_string_equal(
        entries_of(ARCHIVE("a  [\r\n 1 2\r\n 3 4e1 ]\r\nb [ ]\nc [1 2]\nd 7 -1 \ne \n"), false),
        "|a:2x2 1 2 3 40|b:0x0|c:1x2 1 2|d: 7 -1|e:");
    assert_string_equal(entries_of(ARCHIVE("a [\r 1 2\r 3 4 ]\rd 7\re 8\r"), false),
                        "|a:2x2 1 2 3 4|d: 7|e: 8");
    assert_string_equal(
        entries_of(ARCHIVE("a \0BFM \4\1\0\0\0\4\1\0\0\0\0\0\x20\x41"
                           "b \0BDV \4\1\0\0\0\0\0\0\0\0\0\xf0\xbf"
                           "c \0B\4\2\0\0\0\4\7\0\0\0\4\0\1\0\0"
                           "d \0BCM3 \0\0\x80\x3f\0\0\x7f\x43\1\0\0\0\2\0\0\0\0\x09"),
                   false),
        "|a:1x1 10|b:1x1 -1|c: 7 256|d:1x2 1 10");
    /* A range of 65535, so that the percentiles are 0, 64, 320 and 383. */
    assert_string_equal(entries_of(ARCHIVE("a \0BCM \0\0\0\0\0\xff\x7f\x47\3\0\0\0\1\0\0\0"
                                           "\0\0\x40\0\x40\1\x7f\1\x20\x80\xff"),
                                   false),
                        "|a:3x1 32 192 383");
    assert_contains(entries_of(ARCHIVE("a [ 1 2\n 3 ]\n"), false),
                    "the entry 'a' has a row of 1 values");
    assert_contains(entries_of(ARCHIVE("a \0BFM \4\xff\xff\xff\x7f\4\xff\0\0\0"), false),
                    "beyond the limit");
    assert_contains(entries_of(ARCHIVE("a \0BFM \4\xff\xff\x0f\0\4\xff\0\0\0"), false),
                    "cut short");
}

static void every_form_returns_its_values_and_fails_when_cut(void **state)
{
    static const double tolerances[] = {[FORM_CM] = 0.08, [FORM_CM2] = 2e-4, [FORM_CM3] = 0.04};
    float values[ROWS * COLUMNS];
    for (int i = 0; i < ROWS * COLUMNS; i++)
        values[i] = i % COLUMNS ? 10 * sinf((float)(i * i)) : 3;
    for (enum matrix_form form = FORM_BINARY; form <= FORM_CM3; form++) {
        struct buffer out = {0};
        buffer_add_text(&out, "k ");
        matrix_write(&out, values, ROWS, COLUMNS, form);
        size_t first_end = out.size;
        buffer_add_text(&out, "v ");
        integers_write(&out, (int32_t[]){5, 1000}, 2, form);
        struct ark ark = {0};
        struct matrix m = {0};
        ark_seek_object(&ark,
                        &(struct rxfilename){
                            .path = write_bytes(scratch("a.ark"), out.data, out.size), .offset = 2},
                        "k");
        matrix_read(&ark, &m);
        require(m.rows == ROWS && m.columns == COLUMNS);
        for (int i = 0; i < ROWS * COLUMNS; i++)
            assert_near(m.values.items[i], values[i], tolerances[form]);
        assert_contains(entries_of(scratch("a.ark"), false), "|v: 5 1000");
        for (size_t size = 1; size < out.size; size += size < 40 || size + 40 > out.size ? 1 : 37) {
            if (size != first_end && (form != FORM_TEXT || size + 1 != first_end))
                assert_contains(entries_of(write_bytes(scratch("cut.ark"), out.data, size), false),
                                "cut short");
        }
        ark_close(&ark);
        matrix_free(&m);
        buffer_free(&out);
    }
}

static void an_scp_file_gives_places_and_ranges(void **state)
{
    write_text(scratch("feats/a.ark"), "a [ 1 2 3\n 4 5 6\n 7 8 9 ]\n");
    assert_string_equal(entries_of(write_text(scratch("data/feats.scp"),
                                              "x feats/a.ark:2[1:4]\r\ny feats/a.ark:2[:,1:1]\n"),
                                   true),
                        "|x:2x3 4 5 6 7 8 9|y:3x1 2 5 8");
    assert_contains(entries_of(write_text(scratch("b.scp"), "x feats/a.ark:2[0:9]\n"), true),
                    "its range lies outside");
    assert_contains(entries_of(write_text(scratch("b.scp"), "x feats/a.ark:900\n"), true),
                    "cut short");
    assert_contains(entries_of(write_text(scratch("b.scp"), "\nx cat a |\n"), true),
                    "b.scp:2: 'x' is a command");
}

static void a_gzipped_archive_fails_when_cut_between_entries(void **state)
{
    gzFile file = gzopen(scratch("a.gz"), "w");
    gzputs(file, "a 1 2\n");
    gzflush(file, Z_SYNC_FLUSH);
    size_t cut = (size_t)gzoffset(file);
    gzputs(file, "b 3\n");
    gzclose(file);
    assert_string_equal(entries_of(scratch("a.gz"), false), "|a: 1 2|b: 3");
    assert_contains(
        entries_of(write_bytes(scratch("b.gz"), read_text(scratch("a.gz")), cut), false),
        "cut short");
}

static void an_example_gives_its_frames_with_their_labels(void **state)
{
    const char *paths[] = {
        write_text(scratch("t.ark"), "e <Nnet3Eg> <NumIo> 3 <NnetIo> input <I1V> 2 <I1> 0 -1 0 "
                                     "<I1> 0 0 0  [\n 0\n 10 ]\n</NnetIo> "
                                     "<NnetIo> ivector <I1V> 1 <I1> 0 0 0  [ 10 ]\n</NnetIo> "
                                     "<NnetIo> output <I1V> 1 <I1> 0 0 0 rows=1 dim=9 [ 2 0.1 4 "
                                     "0.9 ] \n</NnetIo> </Nnet3Eg> "),
        ARCHIVE(
            "e \0B<Nnet3Eg> <NumIo> \4\2\0\0\0<NnetIo> input <I1V> \4\2\0\0\0\xff\1"
            "FM \4\2\0\0\0\4\2\0\0\0\0\0\0\0\0\0\x20\x41\0\0\x20\x41\0\0\x20\x41</NnetIo> "
            "<NnetIo> output <I1V> \4\1\0\0\0\x7f\4\0\0\0\0\4\0\0\0\0\4\0\0\0\0"
            "SM \4\1\0\0\0SV \4\x09\0\0\0\4\1\0\0\0\4\4\0\0\0\4\0\0\x80\x3f</NnetIo> </Nnet3Eg> ")};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        struct kaldi_table table = {0};
        struct example e = {0};
        kaldi_table_open(&table, paths[i], false, "");
        require(kaldi_table_next(&table));
        example_read(&table.ark, &e);
        require(!kaldi_table_next(&table));
        assert_ok(ark_check(&table.ark, &test_error));
        require(e.classes == 9 && e.input.rows == 2 && e.input.columns == 2);
        assert_memory_equal(e.input.values.items, ((float[]){0, 10, 10, 10}), 4 * sizeof(float));
        assert_memory_equal(e.labels.items, ((int32_t[]){-1, 4}), 2 * sizeof(int32_t));
        example_free(&e);
        kaldi_table_close(&table);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(archives_are_read_as_the_format_says),
        cmocka_unit_test(every_form_returns_its_values_and_fails_when_cut),
        cmocka_unit_test(an_scp_file_gives_places_and_ranges),
        cmocka_unit_test(a_gzipped_archive_fails_when_cut_between_entries),
        cmocka_unit_test(an_example_gives_its_frames_with_their_labels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
