/* --corrected, with the corrections of someone who puts every boundary later than drover does. */
#include <unistd.h>

#include "corpus/labels/textgrid.h"
#include "corpus/labels/timed_labels.h"
#include "tests/support/program.h"
#include "tests/support/service.h"

#define LATE 0.0253
#define RUN(out, ...)                                                                              \
    drover_exits(0, "align", speech.corpus, speech.lexicon, out, "--gpu", "no", "--workers", "1",  \
                 __VA_ARGS__)
#define TRAINING                                                                                   \
    "--set", "final_model=gmm", "--set", "mono.iterations=12", "--set", "tri.iterations=2",        \
        "--set", "sat.iterations=1"

enum { EACH = 12 };

static struct speech speech;
static const char *plain, *model, *corrected;

static struct textgrid grid_of(const char *path)
{
    struct textgrid grid;
    assert_ok(textgrid_parse(read_text(path), path, &test_arena, &grid, &test_error));
    return grid;
}

static struct textgrid moved(struct textgrid grid, int32_t first_tier)
{
    for (struct tier *tier = grid.tiers + first_tier; tier < grid.tiers + grid.count; tier++) {
        for (int32_t i = 0; i + 1 < tier->count; i++)
            tier->intervals[i + 1].start = tier->intervals[i].end += LATE;
    }
    return grid;
}

static const char *grid_path(const char *out, int speaker, int utterance)
{
    return arena_printf(&test_arena, "%s/textgrids/s%d/u%02d.TextGrid", out, speaker, utterance);
}

static struct textgrid late_grid(int speaker, int utterance)
{
    return moved(grid_of(grid_path(plain, speaker, utterance)), 0);
}

/* In another form than drover's own. */
static const char *save(struct textgrid grid, const char *path)
{
    SCOPED(buffer_free) struct buffer text = {0};
    textgrid_write_short(&grid, &text);
    return write_text(path, text.data);
}

static int train_once(void **state)
{
    speech = speech_make("main", 3, EACH, 1);
    plain = scratch("plain");
    model = output_file(plain, "model.drover");
    corrected = scratch("corrected");
    RUN(plain, TRAINING);
    for (int i = 0; i < 2 * EACH; i++)
        save(late_grid(i / EACH, i % EACH),
             scratch("corrected/s%d/u%02d.TextGrid", i / EACH, i % EACH));
    return 0;
}

/* How much later than the truth the words start, for the speaker who was not corrected. */
static double lateness(const char *out)
{
    double sum = 0;
    int count = 0;
    const struct timed_word *truth = speech.words;
    while (strncmp(truth->id, "s2/", 3) != 0)
        truth++;
    for (int i = 0; i < EACH; i++) {
        const struct tier *words = grid_of(grid_path(out, 2, i)).tiers;
        for (const struct interval *at = words->intervals; at < words->intervals + words->count;
             at++) {
            if (label_is_speech(at->label, TIER_WORDS))
                sum += at->start - truth[count++].start;
        }
    }
    return sum / count;
}

/* Each label of the file's tier must be a line of the CTM and a row of the table. */
static void expect_in_tables(const char *out, const char *id, const struct tier *tier,
                             const char *kind)
{
    const char *ctm = read_text(arena_printf(&test_arena, "%s/%s.ctm", out, kind));
    const char *table = read_text(arena_printf(&test_arena, "%s/%s.tsv", out, kind));
    for (const struct interval *at = tier->intervals; at < tier->intervals + tier->count; at++) {
        double start = (double)whole_ms(at->start) / 1000;
        double end = (double)whole_ms(at->end) / 1000;
        if (!*at->label)
            continue;
        assert_contains(ctm, arena_printf(&test_arena, "%s 1 %.3f %.3f %s 1.000\n", id, start,
                                          end - start, at->label));
        assert_contains(
            table, arena_printf(&test_arena, "\t%s\t%.3f\t%.3f\t1.000\n", at->label, start, end));
    }
}

static void corrections_come_out_as_they_went_in_and_the_model_keeps_their_lesson(void **state)
{
    const char *out = scratch("taught");
    assert_contains(RUN(out, "--model", model, "--corrected", corrected),
                    "Corrected TextGrids, kept as they are: 24.");
    const char *given = scratch("corrected/s1/u03.TextGrid");
    assert_string_equal(read_text(grid_path(out, 1, 3)), read_text(given));
    expect_in_tables(out, "s1/u03", &grid_of(given).tiers[0], "words");
    expect_in_tables(out, "s1/u03", &grid_of(given).tiers[1], "phones");
    assert_near(lateness(out) - lateness(plain), LATE, 0.006);
    const char *taught = output_file(out, "model.drover");
    RUN(scratch("reused"), "--model", taught);
    assert_string_equal(read_text(grid_path(scratch("reused"), 2, 0)),
                        read_text(grid_path(out, 2, 0)));
    RUN(scratch("adapted"), "--start-from", taught);
    RUN(scratch("untaught"), "--start-from", model);
    require(lateness(scratch("adapted")) > lateness(scratch("untaught")) + LATE / 2);
}

static void training_holds_to_the_corrected_boundaries(void **state)
{
    RUN(scratch("free"), "--model", model, "--set", "boundaries.refine=false");
    RUN(scratch("held"), TRAINING, "--corrected", corrected, "--set", "boundaries.refine=false");
    require(lateness(scratch("held")) > lateness(scratch("free")) + LATE / 3);
}

static void edited_outputs_serve_where_they_lie(void **state)
{
    const char *out = scratch("edited");
    const char *folder = output_file(out, "textgrids");
    RUN(out, "--model", model);
    const char *edited = save(late_grid(0, 1), grid_path(out, 0, 1));
    const char *text = read_text(edited);
    const char *beside = arena_printf(&test_arena, "%s.new", edited);
    assert_contains(RUN(out, "--model", model),
                    arena_printf(&test_arena, "--corrected %s\n", folder));
    require(access(beside, F_OK) == 0);
    for (int i = 0; i < 2; i++) {
        const char *summary = RUN(out, "--model", model, "--corrected", folder);
        assert_contains(summary, "Corrected TextGrids, kept as they are: 1.");
        assert_null(strstr(summary, "Edited outputs"));
        expect_in_tables(out, "s0/u01", &grid_of(edited).tiers[1], "phones");
    }
    require(access(beside, F_OK) != 0);
    assert_contains(drover_exits(2, "align", speech.corpus, speech.lexicon, out, "--model", model,
                                 "--corrected", folder, "--overwrite"),
                    "--overwrite would replace the corrections");
    assert_contains(RUN(out, "--model", model), "Edited outputs, kept as they are: 1");
    assert_string_equal(read_text(edited), text);
}

static void a_worker_that_fetches_its_files_finds_the_edited_outputs(void **state)
{
    const char *out = scratch("served");
    const char *recipe =
        write_text(scratch("main/saved.yaml"), "corpus: corpus\nlexicon: lexicon.txt\n");
    struct service s = service_start("state");
    pid_t worker = worker_start(&s, "worker.log", "--slots", "1", "--files", "fetch");
    drover_exits(0, "submit", recipe, "--out", out, "--model", model, "--wait");
    const char *edited = save(late_grid(1, 2), grid_path(out, 1, 2));
    assert_contains(drover_exits(0, "submit", recipe, "--out", out, "--model", model, "--wait",
                                 "--corrected", output_file(out, "textgrids"), "--set",
                                 "jobs.files=20"),
                    "Corrected TextGrids, kept as they are: 1.");
    require(query_number(scratch("state"),
                         "SELECT max(shard) FROM jobs WHERE kind = 'corrections-list'") > 0);
    assert_null(
        strstr(query_text(scratch("state"),
                          "SELECT group_concat(result) FROM jobs WHERE kind = 'corrections'"),
               "same recording"));
    expect_in_tables(out, "s1/u02", grid_of(edited).tiers, "words");
    stop_cleanly(worker);
    service_stop(&s);
}

static void partial_files_are_used_and_mistaken_ones_named(void **state)
{
    struct textgrid grids[8];
    for (int i = 0; i < 8; i++)
        grids[i] = i == 7 ? grid_of(grid_path(plain, 0, i)) : late_grid(0, i);
    grids[0].count = grids[1].count = 1;
    grids[1].tiers++;
    grids[2].tiers[1].intervals[2].label = " ʘ ";
    grids[3].end += 1;
    grids[4].tiers[0].name = grids[4].tiers[1].name = "notes";
    for (int32_t i = 3; i < grids[5].tiers[0].count; i++)
        grids[5].tiers[0].intervals[i].label = "";
    grids[5].tiers[1].count = 0;
    for (int i = 0; i < 8; i++)
        save(grids[i], scratch("mixed/deep/s0/u%02d.TextGrid", i));
    write_text(scratch("mixed/deep/s0/u06.TextGrid"), "nothing of the kind");
    save(grids[0], scratch("mixed/u00.TextGrid"));
    save(grids[0], scratch("mixed/stray.TextGrid"));
    struct textgrid reversed = late_grid(0, 8);
    reversed.tiers->intervals[1].end = 0;
    save(reversed, scratch("mixed/s0/u08.TextGrid"));
    const char *out = scratch("partial");
    const char *summary = RUN(out, "--model", model, "--corrected", scratch("mixed"), "--set",
                              "export.formats=[json, eaf, srt]");
    const char *const expected[] = {"kept as they are: 5.",
                                    "none of phones, which the tables fill in: 2",
                                    "(first: 'ʘ' in ",
                                    "u03.TextGrid runs from 0.00 to ",
                                    "u04.TextGrid has no interval tier called words or phones",
                                    "u06.TextGrid is not a TextGrid",
                                    "u08.TextGrid has an interval from ",
                                    "whole milliseconds: 1 (first: ",
                                    "mixed/u00.TextGrid has the name of several recordings",
                                    "stray.TextGrid has the name of no recording"};
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_contains(summary, expected[i]);
    expect_in_tables(out, "s0/u00", grids[0].tiers, "words");
    expect_in_tables(out, "s0/u01", grids[1].tiers, "phones");
    grids[2].tiers[1].intervals[2].label = "ʘ";
    expect_in_tables(out, "s0/u02", grids[2].tiers + 1, "phones");
    expect_in_tables(out, "s0/u05", grids[5].tiers, "words");
    /* The tier that is filled in starts its speech where the given one does. */
    assert_contains(read_text(output_file(out, "phones.ctm")),
                    arena_printf(&test_arena, "s0/u00 1 %.3f ",
                                 (double)whole_ms(grids[0].tiers->intervals[1].start) / 1000));
    assert_contains(read_text(output_file(out, "words.ctm")),
                    arena_printf(&test_arena, "s0/u01 1 %.3f ",
                                 (double)whole_ms(grids[1].tiers->intervals[1].start) / 1000));
    assert_string_equal(grid_of(grid_path(out, 0, 4)).tiers->name, "words");
}

/* Each recording is a shard. u00 is the name of three, which lie in different parts. */
static void a_large_corpus_is_matched_in_parts(void **state)
{
    const char *const outs[] = {scratch("whole"), scratch("parts")};
    const char *notes[COUNT_OF(outs)];
    save(late_grid(2, 9), scratch("mixed/s2/u09.TextGrid"));
    for (size_t i = 0; i < COUNT_OF(outs); i++) {
        const char *summary =
            RUN(outs[i], "--model", model, "--corrected", scratch("mixed"), "--set",
                "jobs.shard_seconds=1", "--set", i ? "jobs.files=20" : "jobs.files=auto");
        assert_contains(summary, "kept as they are: 6.");
        const char *first = strstr(summary, "not used as a correction");
        notes[i] = arena_strndup(&test_arena, first, (size_t)(strstr(first, "kept as") - first));
    }
    assert_string_equal(notes[0], notes[1]);
    assert_string_equal(read_text(output_file(outs[0], "phones.tsv")),
                        read_text(output_file(outs[1], "phones.tsv")));
    const char *matches = "SELECT count(*) FROM jobs WHERE kind = 'corrections-match'";
    require(query_number(outs[0], matches) == 0 && query_number(outs[1], matches) > 1);

    const char *edited = save(late_grid(2, 1), grid_path(outs[1], 2, 1));
    save(late_grid(1, 1), output_file(outs[1], "mine/s1/u01.TextGrid"));
    const char *const named[][2] = {
        {output_file(outs[1], "textgrids/s1"), "holds no corrected TextGrid"},
        {output_file(outs[1], "textgrids"), "Corrected TextGrids, kept as they are: 1."},
        {outs[1], "Corrected TextGrids, kept as they are: 2."}};
    for (size_t i = 0; i < COUNT_OF(named); i++)
        assert_contains(RUN(outs[1], "--model", model, "--corrected", named[i][0], "--set",
                            "jobs.shard_seconds=1", "--set", "jobs.files=20"),
                        named[i][1]);
    expect_in_tables(outs[1], "s2/u01", grid_of(edited).tiers, "words");
    require(query_number(outs[1], "SELECT max(shard) FROM jobs WHERE kind = 'corrections-list'") >
            0);
    /* For the one edited output, the first shard and its own were read. */
    assert_int_equal(query_number(outs[1],
                                  "SELECT count(*) FROM jobs WHERE kind = 'corrections' AND "
                                  "json_array_length(spec, '$.inputs.recordings') = 2"),
                     1);
}

/* Two speakers take turns in one recording. */
static void a_file_of_turns_is_shared_out_among_them(void **state)
{
    struct speech talk = speech_make_long("talk", 4, 0, 2);
    struct interval turns[2] = {{0}};
    size_t half = talk.word_count / 2;
    for (size_t i = 0; i < talk.word_count; i++) {
        struct interval *turn = &turns[i >= half];
        turn->start = turn->label ? turn->start : talk.words[i].start - 0.0301;
        turn->end = talk.words[i].end + 0.0301;
        turn->label =
            arena_printf(&test_arena, "%s %s", turn->label ? turn->label : "", talk.words[i].word);
    }
    struct tier tiers[] = {{"Ann", turns, 1, false}, {"Bo", turns + 1, 1, false}};
    require(unlink(output_file(talk.corpus, "long.lab")) == 0);
    save((struct textgrid){tiers, 2, 0, turns[1].end}, output_file(talk.corpus, "long.TextGrid"));
    const char *out = scratch("talk/out");
    const char *path = output_file(out, "textgrids/long.TextGrid");
    drover_exits(0, "align", talk.corpus, talk.lexicon, out, "--model", model);
    struct textgrid grid = moved(grid_of(path), 2);
    assert_int_equal(grid.count, 6);
    save(grid, path);
    assert_contains(drover_exits(0, "align", talk.corpus, talk.lexicon, out, "--model", model,
                                 "--corrected", output_file(out, "textgrids")),
                    "The refiner has learnt");
    for (int32_t i = 2; i < grid.count; i++)
        expect_in_tables(out, "long", &grid.tiers[i], i % 2 ? "phones" : "words");
    assert_int_equal(count_of(read_text(output_file(out, "words.ctm")), "\n"), talk.word_count);
    assert_int_equal(count_of(read_text(output_file(out, "words.tsv")), "\tAnn\t"), half);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(corrections_come_out_as_they_went_in_and_the_model_keeps_their_lesson),
        cmocka_unit_test(training_holds_to_the_corrected_boundaries),
        cmocka_unit_test(edited_outputs_serve_where_they_lie),
        cmocka_unit_test(a_worker_that_fetches_its_files_finds_the_edited_outputs),
        cmocka_unit_test(partial_files_are_used_and_mistaken_ones_named),
        cmocka_unit_test(a_large_corpus_is_matched_in_parts),
        cmocka_unit_test(a_file_of_turns_is_shared_out_among_them),
    };
    return cmocka_run_group_tests(tests, train_once, NULL);
}
