/* TextGrids, Kaldi's folders and Kaldi's tables, in and out of whole runs. */
#include <unistd.h>

#include "corpus/labels/textgrid.h"
#include "tests/support/service.h"

static struct speech speech, talk;
static const char *trained, *model;

static int train(void **state)
{
    speech = speech_make("speech", 2, 12, 1);
    talk = speech_make_long("talk", 6, 0, 2);
    trained = scratch("trained");
    model = output_file(trained, "model.drover");
    drover_exits(0, "run", small_recipe(&speech), "--out", trained, "--set",
                 "export.kaldi=compressed");
    return 0;
}

/* The middle of the longest pause after the talk's first few words. Gives the words on either side.
 */
static double halve_talk(const char *halves[2])
{
    size_t cut = 4;
    for (size_t i = cut; i + 3 < talk.word_count; i++) {
        if (talk.words[i].start - talk.words[i - 1].end >
            talk.words[cut].start - talk.words[cut - 1].end)
            cut = i;
    }
    halves[0] = halves[1] = "";
    for (size_t i = 0; i < talk.word_count; i++)
        halves[i >= cut] = arena_printf(&test_arena, "%s %s", halves[i >= cut], talk.words[i].word);
    return round(50 * (talk.words[cut].start + talk.words[cut - 1].end)) / 100;
}

static void a_textgrid_keeps_its_tiers_and_gains_each_speakers(void **state)
{
    const char *halves[2];
    double cut = halve_talk(halves);
    double end = talk.words[talk.word_count - 1].end;
    write_text(scratch("grid.txt"),
               arena_printf(&test_arena,
                            "\"ooTextFile\"\r\n\"TextGrid\"\r\n0 %f <exists> 3\r\n"
                            "\"IntervalTier\" \"Zoë \"\"Z\"\"\" 0 9 1 %f %f \"\"\"%s\"\"\"\r\n"
                            "\"TextTier\" \"beats\" 0 9 1 1.5 \"=x\"\r\n"
                            "\"IntervalTier\" \"Ann\" 0 9 1 0 %f \"%s\"\r\n",
                            end, cut, end, halves[1], cut, halves[0]));
    assert_int_equal(script_run("cd $1; mkdir grids; cp talk/corpus/long.wav grids; iconv -f utf-8 "
                                "-t utf-16 grid.txt >grids/long.TextGrid")
                         .status,
                     0);
    const char *out = scratch("grids/out");
    for (int again = 0; again < 2; again++)
        drover_exits(0, "align", scratch("grids"), speech.lexicon, out, "--model", model);
    assert_near(speech_boundary_error(&talk, output_file(out, "words.ctm")), 0, 0.02);
    assert_contains(read_text(output_file(out, "utterances.tsv")), "long#2\taligned\t\tAnn\t");
    struct textgrid grid;
    assert_ok(textgrid_parse(read_text(output_file(out, "textgrids/long.TextGrid")), "",
                             &test_arena, &grid, &test_error));
    const char *names = "";
    for (int32_t i = 0; i < grid.count; i++)
        names = arena_printf(&test_arena, "%s%s|", names, grid.tiers[i].name);
    assert_string_equal(
        names,
        "Zoë \"Z\"|beats|Ann|Zoë \"Z\" - words|Zoë \"Z\" - phones|Ann - words|Ann - phones|");
    assert_string_equal(grid.tiers[1].intervals[0].label, "=x");
    assert_string_equal(grid.tiers[2].intervals[0].label, halves[0]);
}

static void praat_opens_what_is_written(void **state)
{
    need_program("praat");
    write_text(scratch("open.praat"),
               "Read from file: \"grids/out/textgrids/long.TextGrid\"\n"
               "name$ = Get tier name: 4\nlast = Get number of intervals: 1\nlabel$ = Get label of "
               "interval: 1, 2\n"
               "points = Get number of points: 2\nappendInfoLine: name$, \"|\", left$(label$, 1), "
               "\"|\", points\n"
               "Read from file: \"speech/corpus/s0/u00.wav\"\nsound = Get total duration\n"
               "Read from file: \"trained/textgrids/s0/u00.TextGrid\"\n"
               "last = Get number of intervals: 2\nend = Get end time of interval: 2, last\nassert "
               "abs(end - sound) < 1e-8\n");
    struct outcome praat = script_run("HOME=$1 praat --run --utf8 $1/open.praat");
    assert_contains(praat.output, "Zoë \"Z\" - words|\"|1");
    assert_int_equal(praat.status, 0);
}

static void write_segments(const char *folder, const char *recording)
{
    const char *halves[2];
    double cut = halve_talk(halves);
    write_text(scratch("%s/wav.scp", folder), arena_printf(&test_arena, "rec %s\n", recording));
    write_text(scratch("%s/segments", folder),
               arena_printf(&test_arena, "b rec %f -1\n../a rec 0 %f\n", cut, cut));
    write_text(scratch("%s/text", folder),
               arena_printf(&test_arena, "b%s\n../a%s\n", halves[1], halves[0]));
}

static void segments_give_the_same_from_a_file_and_from_a_command(void **state)
{
    write_segments("plain", "talk/corpus/long.wav");
    write_segments("piped", arena_printf(&test_arena, "cat %s/long.wav |", talk.corpus));
    /* On the CPU, as the worker is whose bytes are compared with these below. */
    drover_exits(0, "align", scratch("plain"), speech.lexicon, scratch("out1"), "--model", model,
                 "--gpu", "no");
    assert_contains(drover_exits(2, "align", scratch("piped"), speech.lexicon, scratch("out2"),
                                 "--model", model),
                    "--allow-commands");
    drover_exits(0, "align", scratch("piped"), speech.lexicon, scratch("out2"), "--model", model,
                 "--gpu", "no", "--allow-commands");
    const char *words = read_text(scratch("out1/words.ctm"));
    assert_string_equal(words, read_text(scratch("out2/words.ctm")));
    assert_int_equal(count_of(words, "\n"), talk.word_count);
    assert_contains(read_text(scratch("out1/textgrids/%%2E.%%2Fa.TextGrid")), talk.words[0].word);
    const char *recipe =
        write_text(scratch("piped.yaml"),
                   "corpus: piped\nlexicon: speech/lexicon.txt\ninput: {commands: true}\n");
    assert_contains(drover_exits(2, "run", recipe, "--out", scratch("out3")),
                    "piped.yaml:3: input.commands cannot be set in a file");
}

static void a_service_reads_what_a_data_folder_names_outside_itself(void **state)
{
    struct service service = service_start("state");
    pid_t worker = worker_start(&service, "worker.log", "--slots", "1");
    const char *recipe =
        write_text(scratch("plain.yaml"),
                   "corpus: plain\nlexicon: speech/lexicon.txt\nmodel: trained/model.drover\n");
    drover_exits(0, "submit", recipe, "--out", scratch("out4"), "--wait");
    assert_string_equal(read_text(scratch("out1/words.ctm")), read_text(scratch("out4/words.ctm")));
    stop_cleanly(worker);
    service_stop(&service);
}

static void exported_features_are_a_corpus(void **state)
{
    const char *recipe = small_recipe(&speech);
    const char *corpus = arena_printf(&test_arena, "corpus=%s/kaldi", trained);
    assert_int_equal(script_run("cd $1; mkdir banks; cp trained/kaldi/text trained/kaldi/utt2spk "
                                "banks; cp trained/kaldi/fbank.scp banks/feats.scp")
                         .status,
                     0);
    drover_exits(0, "run", recipe, "--out", scratch("given1"), "--set", corpus);
    assert_near(speech_boundary_error(&speech, scratch("given1/words.ctm")), 0, 0.02);
    drover_exits(0, "run", recipe, "--out", scratch("given2"), "--set",
                 arena_printf(&test_arena, "corpus=%s", scratch("banks")));
    assert_near(speech_boundary_error(&speech, scratch("given2/words.ctm")), 0, 0.02);
    assert_contains(drover_exits(2, "align", scratch("banks"), speech.lexicon, scratch("given3"),
                                 "--model", model),
                    "trained on audio");
}

static void a_network_trains_on_features_and_pdfs(void **state)
{
    const char *recipe = write_text(
        scratch("pairs.yaml"),
        "kaldi: {features: trained/kaldi/fbank.scp, alignments: trained/kaldi}\n"
        "egs: {held_out: 0.2}\nnnet: {epochs: 6, layers: [{offsets: [-1, 0, 1], dim: 48}]}\n");
    const char *out = scratch("pairs");
    drover_exits(0, "run", recipe, "--out", out);
    assert_in_range(
        query_number(out, "SELECT 100 * max(value) FROM metrics WHERE name = 'held_out_accuracy'"),
        45, 100);
    assert_contains(read_text(output_file(out, "final.raw")), "input-node name=input dim=40\n");

    drover_exits(0, "copy-table", output_file(trained, "kaldi/pdfs.scp"),
                 arena_printf(&test_arena, "ark,t:%s", scratch("pdfs.txt")));
    assert_int_equal(
        script_run("cd $1; tail -n +2 pdfs.txt >fewer.txt; head -c -9 pdfs.txt >cut.txt").status,
        0);
    assert_contains(
        drover_exits(3, "run", recipe, "--out", out, "--set",
                     arena_printf(&test_arena, "kaldi.alignments=%s", scratch("fewer.txt"))),
        "Left out: 1.");
    assert_contains(
        drover_exits(2, "run", recipe, "--out", out, "--set",
                     arena_printf(&test_arena, "kaldi.alignments=%s", scratch("cut.txt"))),
        "is cut short");
    assert_contains(drover_exits(2, "run", recipe, "--out", out, "--set", "kaldi.pdfs=3"),
                    "ali-to-pdf");
    assert_contains(drover_exits(2, "copy-table", scratch("cut.txt"), scratch("copy.ark")),
                    "is cut short");
    require(access(scratch("copy.ark"), F_OK) != 0);
}

static void a_network_trains_on_egs_within_their_context(void **state)
{
    /* The label is the sign of the frame before. */
    struct buffer egs = {0};
    for (int i = 0; i < 600; i++)
        buffer_printf(
            &egs,
            "e%d <Nnet3Eg> <NumIo> 2 <NnetIo> input <I1V> 2 <I1> 0 -1 0 <I1> 0 0 0 [ %f\n %f "
            "]\n</NnetIo> "
            "<NnetIo> output <I1V> 1 <I1> 0 0 0 rows=1 dim=2 [ %d 1 ] </NnetIo> </Nnet3Eg> ",
            i, sin(i), cos(i * i), sin(i) > 0);
    write_text(scratch("egs/egs.1.ark"), egs.data);
    buffer_free(&egs);
    const char *recipe =
        write_text(scratch("egs.yaml"), "kaldi: {egs: egs}\negs: {held_out: 0.2}\n");
    drover_exits(0, "run", recipe, "--out", scratch("out5"));
    assert_in_range(
        query_number(scratch("out5"),
                     "SELECT 100 * max(value) FROM metrics WHERE name = 'held_out_accuracy'"),
        90, 100);
    assert_contains(drover_exits(2, "run", recipe, "--out", scratch("out5"), "--set",
                                 "nnet.layers=[{offsets: [0, 1], dim: 8}]"),
                    "the egs have 1 and 0");
}

static void large_tables_are_imported_in_parts(void **state)
{
    const char *recipe = scratch("pairs.yaml");
    const char *out = scratch("pairs_in_parts");
    const char *fewer = arena_printf(&test_arena, "kaldi.alignments=%s", scratch("fewer.txt"));
    const char *parts = "SELECT count(*) FROM jobs WHERE kind = 'import-part'";
    drover_exits(0, "run", recipe, "--out", scratch("pairs"));
    setenv("DROVER_FAULT", "crashed@nnet:1", 1);
    drover_exits(1, "run", recipe, "--out", out, "--set", "jobs.files=7");
    unsetenv("DROVER_FAULT");
    require(query_number(out, parts) == 4 && query_number(scratch("pairs"), parts) == 0);
    drover_exits(0, "resume", out);
    assert_string_equal(read_text(output_file(out, "counts.vec")),
                        read_text(scratch("pairs/counts.vec")));
    assert_in_range(
        query_number(out, "SELECT 100 * max(value) FROM metrics WHERE name = 'held_out_accuracy'"),
        45, 100);
    assert_contains(
        drover_exits(3, "run", recipe, "--out", out, "--set", "jobs.files=7", "--set", fewer),
        "Left out: 1.");
    assert_contains(drover_exits(0, "failures", out), "it has features and no alignment");

    assert_int_equal(script_run("cd $1/egs; cp egs.1.ark egs.2.ark").status, 0);
    assert_contains(drover_exits(0, "run", scratch("egs.yaml"), "--out", scratch("out6"), "--set",
                                 "jobs.files=1"),
                    "Trained on 1200 frames");
    assert_int_equal(query_number(scratch("out6"), parts), 2);
}

static void a_rerun_with_no_export_removes_the_archives(void **state)
{
    drover_exits(0, "run", small_recipe(&speech), "--out", trained);
    require(access(output_file(trained, "kaldi"), F_OK) != 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_textgrid_keeps_its_tiers_and_gains_each_speakers),
        cmocka_unit_test(praat_opens_what_is_written),
        cmocka_unit_test(segments_give_the_same_from_a_file_and_from_a_command),
        cmocka_unit_test(a_service_reads_what_a_data_folder_names_outside_itself),
        cmocka_unit_test(exported_features_are_a_corpus),
        cmocka_unit_test(a_network_trains_on_features_and_pdfs),
        cmocka_unit_test(a_network_trains_on_egs_within_their_context),
        cmocka_unit_test(large_tables_are_imported_in_parts),
        cmocka_unit_test(a_rerun_with_no_export_removes_the_archives),
    };
    return cmocka_run_group_tests(tests, train, NULL);
}
