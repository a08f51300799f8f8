/* A data folder or a flat folder that is listed in ranges has the rows of one listing. */
#include "base/files/file.h"
#include "corpus/corpus.h"
#include "corpus/survey.h"
#include "schemas/recipe/recipe.h"
#include "tests/support/testing.h"

enum { UTTERANCES = 120 };

struct listed {
    struct buffer rows;
    size_t remarks[REMARK_KINDS], listings, most_rows;
};

static void list_into(struct corpus_options options, struct listed *out)
{
    struct corpus corpus = {0};
    assert_ok(corpus_list(&options, &test_arena, &corpus, &test_error));
    for (size_t i = 0; i < corpus.items.count; i++) {
        const struct corpus_item *row = &corpus.items.items[i];
        buffer_printf(&out->rows, "%s|%s|%s|%s|%s|%s|%s|%s|%g\n", row->speaker, row->id,
                      row->problem, row->text ? row->text : "-", row->place, row->source.audio.path,
                      row->source.note, row->source_place, row->end);
    }
    for (size_t kind = 0; kind < REMARK_KINDS; kind++)
        out->remarks[kind] += corpus.remarks.counts[kind];
    out->listings++;
    out->most_rows = MAX(out->most_rows, corpus.items.count);
    free(corpus.items.items);
}

static void expect_same(struct corpus_options options, struct listed *parts, size_t most)
{
    struct listed whole = {0};
    list_into(options, &whole);
    assert_string_equal(buffer_text(&parts->rows), buffer_text(&whole.rows));
    assert_memory_equal(parts->remarks, whole.remarks, sizeof whole.remarks);
    assert_in_range(parts->most_rows, 1, most);
    assert_in_range(whole.most_rows, UTTERANCES - 5, 3 * UTTERANCES);
    buffer_free(&whole.rows);
    buffer_free(&parts->rows);
}

/* In no order, with ids that say nothing of their speakers, and with lines lost and repeated. */
static const char *write_data_folder(bool has_segments, bool has_speakers)
{
    const char *folder = scratch("data%d%d", has_segments, has_speakers);
    static const char *const names[] = {"wav.scp", "text", "segments", "utt2spk"};
    struct buffer tables[COUNT_OF(names)] = {0};
    for (int i = 0; i < UTTERANCES + 20; i++) {
        int u = i * 37 % UTTERANCES;
        if (i % 29 != 1)
            buffer_printf(&tables[0], "%c%d w%d.wav\n", has_segments ? 'r' : 'u', u,
                          u % 110 + i / 135);
        if (i % 23 != 2)
            buffer_printf(&tables[1], "u%d word %d\n", u, i > 130 ? i : u);
        if (i % 31 != 3)
            buffer_printf(&tables[2], "u%d r%d 0 %d\n", u, u / 2 * 7 % UTTERANCES, u);
        if (i % 19 != 4)
            buffer_printf(&tables[3], "u%d s%d\n", u, i > 133 ? i : u % 11);
    }
    assert_ok(folder_make(folder, &test_error));
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (i < 2 || (i == 2 ? has_segments : has_speakers))
            write_text(path_printf("%s/%s", folder, names[i]).text, buffer_text(&tables[i]));
        buffer_free(&tables[i]);
    }
    write_text(path_printf("%s/w0.wav", folder).text, "");
    write_text(path_printf("%s/unlisted.wav", folder).text, "");
    return folder;
}

static void a_data_folder_is_joined_range_by_range(void **state)
{
    json_auto_t *recipe = recipe_defaults();
    for (int kind = 0; kind < 8; kind++) {
        size_t most = kind & 4 ? 3 : 25;
        struct corpus_options whole = {write_data_folder(kind & 1, kind & 2), recipe,
                                       .needs_text = true};
        struct corpus_options options = whole;
        SCOPED(row_choice_free) struct row_choice first = {.rows_max = most};
        struct listed parts = {0};
        options.rows = &first;
        list_into(options, &parts);
        require(row_choice_overflowed(&first) && parts.most_rows == 0);
        SCOPED_FREE key_range_list ranges = {0};
        key_sample_cut(&first.sample, most, &test_arena, &ranges);
        for (size_t i = 0; i < ranges.count; i++) {
            SCOPED(row_choice_free) struct row_choice choice = {.range = ranges.items[i]};
            options.rows = &choice;
            list_into(options, &parts);
        }
        assert_int_equal(parts.remarks[REMARK_UNLISTED_RECORDING], 1);
        require(parts.remarks[REMARK_REPEATED_RECORDING] > 0);
        expect_same(whole, &parts, 4 * most);
    }
}

static const char *write_flat_folder(void)
{
    static const char *const transcripts[] = {"lab", "wav.txt", "TextGrid", "pdf"};
    const char *folder = scratch("flat");
    SCOPED(buffer_free) struct buffer list = {0};
    assert_ok(folder_make(folder, &test_error));
    for (int i = 0; i < UTTERANCES; i++) {
        /* Some recordings have their accent apart from its letter, and no transcript has. */
        write_text(scratch("flat/%s.%03d.wav", i % 3 ? "\xc3\xa9" : "e\xcc\x81", i), "");
        if (i % 5 < 4)
            write_text(scratch("flat/\xc3\xa9.%03d.%s", i, transcripts[i % 5]), "a");
        if (i % 5 == 4 || i % 7 == 0)
            buffer_printf(&list, "\xc3\xa9.%03d word\nlost%d word\n", i, i);
    }
    write_text(scratch("flat/all.trans.txt"), buffer_text(&list));
    write_text(scratch("flat/empty.trans.txt"), "");
    write_text(scratch("flat/z.trans.wav"), "");
    write_text(scratch("flat/z.trans.txt"), "plain");
    write_text(scratch("flat/.hidden.trans.txt"), "");
    return folder;
}

static void a_flat_folder_is_paired_range_by_range(void **state)
{
    enum { NAMES_MAX = 9 };
    json_auto_t *recipe = recipe_defaults();
    struct corpus_options whole = {write_flat_folder(), recipe, .needs_text = true};
    SCOPED_FREE folder_list known = {0};
    SCOPED_FREE folder_list next = {0};
    vector_push(&next, (struct surveyed_folder){whole.folder, "", FOLDER_FOUND, .range = {"", ""}});
    while (next.count > 0) {
        for (size_t i = 0; i < next.count; i++)
            assert_ok(survey_enter(&next.items[i], NAMES_MAX, &test_arena, &known, &test_error));
        next.count = 0;
        survey_next_round(&known, &next);
    }
    survey_finish(&(struct scan_options){whole.folder, .lexicon = ""}, &known, &test_arena,
                  &(struct remarks){0});
    struct listed parts = {0};
    for (size_t i = 0; i < known.count; i++) {
        SCOPED(buffer_free) struct buffer walked = {0};
        assert_int_equal(survey_group_end(&known, i, 1000), i + 1);
        assert_ok(
            survey_walk_group(&(folder_list){known.items + i, 1, 1}, "", &walked, &test_error));
        struct corpus_options options = whole;
        options.walked = &walked;
        options.names = known.items[i].range;
        list_into(options, &parts);
    }
    require(parts.listings > 20);
    expect_same(whole, &parts, 60);
}

static void a_sample_of_many_keys_cuts_evenly_and_between_groups(void **state)
{
    enum { KEYS = 200000, GROUP = 50, WANTED = 20000 };
    SCOPED(key_sample_free) struct key_sample sample = {0};
    SCOPED_FREE key_range_list ranges = {0};
    for (int i = 0; i < KEYS; i++)
        key_sample_add(&sample, path_printf("%06d" KEY_GROUP_END "%d", i / GROUP * GROUP, i).text);
    require(sample.kept.count < KEYS / 4);
    key_sample_cut(&sample, WANTED, &test_arena, &ranges);
    assert_in_range(ranges.count, KEYS / WANTED, KEYS / WANTED + 1);
    for (size_t i = 0; i + 1 < ranges.count; i++) {
        assert_int_equal(strlen(ranges.items[i].to), 6);
        assert_near(strtod(ranges.items[i].to, NULL) - strtod(ranges.items[i].from, NULL), WANTED,
                    WANTED / 10.0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_data_folder_is_joined_range_by_range),
        cmocka_unit_test(a_flat_folder_is_paired_range_by_range),
        cmocka_unit_test(a_sample_of_many_keys_cuts_evenly_and_between_groups),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
