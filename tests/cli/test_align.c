/* The main job, end to end, on synthetic speech. */
#include <fcntl.h>
#include <sndfile.h>
#include <unistd.h>

#include "base/text.h"
#include "compute/cpu/int8.h"
#include "tests/support/backends.h"
#include "tests/support/program.h"

/* Boundaries placed at random would be some 100 ms out. */
#define ERROR_SECONDS_MAX 0.015

static struct speech speech;
static const char *recipe, *trained, *training_output;

static int train_once(void **state)
{
    speech = speech_make("main", 3, 12, 1);
    recipe = small_recipe(&speech);
    trained = scratch("trained");
    training_output =
        drover_exits(0, "run", recipe, "--out", trained, "--gpu", "no", "--workers", "2");
    return 0;
}

static double error_of(const struct speech *truth, const char *out)
{
    return speech_boundary_error(truth, output_file(out, "words.ctm"));
}

static void all_models_find_the_true_boundaries(void **state)
{
    assert_contains(training_output, "Final model: combined");
    assert_near(error_of(&speech, trained), 0, ERROR_SECONDS_MAX);
    assert_contains(drover_exits(0, "run", recipe, "--out", scratch("nnet"), "--set",
                                 "final_model=nnet", "--model",
                                 output_file(trained, "model.drover")),
                    "Final model: nnet");
    assert_near(error_of(&speech, scratch("nnet")), 0, ERROR_SECONDS_MAX);
    assert_contains(
        drover_exits(0, "evaluate", trained, output_file(trained, "textgrids"), "--json"),
        "\"within_10ms\": 100.0");
    const char *out = scratch("default-gmm");
    assert_contains(
        drover_exits(0, "align", speech.corpus, speech.lexicon, out, "--set", "final_model=gmm"),
        "Final model: gmm");
    assert_near(error_of(&speech, out), 0, ERROR_SECONDS_MAX);
    expect_no_processes();
}

static void every_stage_ran_as_jobs_on_workers(void **state)
{
    assert_string_equal(query_text(trained,
                                   "SELECT group_concat(stage) FROM (SELECT stage FROM jobs "
                                   "GROUP BY stage ORDER BY min(id))"),
                        "check,lang,features,mono,tri,sat,egs,nnet,align,export");
    assert_int_equal(query_number(trained, "SELECT count(*) FROM jobs WHERE state != 'done'"), 0);
    assert_int_equal(query_number(trained, "SELECT count(*) FROM failures"), 0);
    assert_int_equal(query_number(trained, "SELECT count(DISTINCT worker) FROM attempts"), 2);
    assert_int_equal(query_number(trained, "SELECT max(value) > min(value) + 0.3 FROM metrics "
                                           "WHERE name = 'held_out_objective'"),
                     1);
    assert_int_equal(
        query_number(
            trained,
            "SELECT count(DISTINCT iteration) FROM jobs WHERE stage = 'nnet' AND kind = 'align'"),
        1);
    assert_contains(training_output, "Back end: cpu");
    assert_contains(training_output, "mono     iteration 3/14  objective ");
    assert_contains(training_output, " left\n");
    assert_contains(training_output, trained);
    assert_null(strpbrk(training_output, "\r\033"));
}

static void textgrid_tiers_cover_the_recording(void **state)
{
    SF_INFO info = {0};
    sf_close(sf_open(output_file(speech.corpus, "s1/u03.wav"), SFM_READ, &info));
    char *text = read_text(output_file(trained, "textgrids/s1/u03.TextGrid"));
    char *phones = strstr(text, "name = \"phones\"");
    require(phones && strstr(text, "name = \"words\""));
    *phones++ = '\0';
    char *tiers[] = {text, phones};
    for (size_t i = 0; i < COUNT_OF(tiers); i++) {
        double end = 0;
        for (char *at = strstr(tiers[i], "intervals ["); at; at = strstr(at, "intervals [")) {
            assert_near(strtod(strstr(at, "xmin = ") + 7, &at), end, 0);
            double next = strtod(strstr(at, "xmax = ") + 7, &at);
            require(next > end);
            end = next;
        }
        assert_near(end, (double)info.frames / info.samplerate, 1e-9);
    }
    assert_contains(read_text(output_file(trained, "phones.ctm")), " sil ");
    const char *table = read_text(output_file(trained, "utterances.tsv"));
    assert_memory_equal(table, "id\tstatus\treason\t", 17);
    assert_int_equal(count_of(table, "\taligned\t"), speech.utterance_count);
}

static void a_saved_model_aligns_with_no_training(void **state)
{
    const char *model = output_file(trained, "model.drover");
    const char *again = scratch("again");
    drover_exits(0, "run", recipe, "--out", again, "--model", model, "--gpu", "no");
    assert_string_equal(read_text(output_file(again, "phones.ctm")),
                        read_text(output_file(trained, "phones.ctm")));
    assert_int_equal(
        query_number(again, "SELECT count(*) FROM jobs WHERE stage IN ('mono', 'nnet')"), 0);

    /* The new lexicon has a phone that the model lacks, in a word that is not used. */
    struct speech other = speech_make("other", 2, 4, 2);
    write_text(other.lexicon, arena_printf(&test_arena, "unused A\n%s", read_text(other.lexicon)));
    drover_exits(0, "align", other.corpus, other.lexicon, scratch("new"), "--model", model);
    assert_near(error_of(&other, scratch("new")), 0, ERROR_SECONDS_MAX);
    write_text(output_file(other.corpus, "s0/u00.lab"), "unused");
    assert_contains(
        drover_exits(2, "align", other.corpus, other.lexicon, scratch("new"), "--model", model),
        "lexicon.txt:1: 'unused' has the phone 'A'");

    const char *cut = write_bytes(scratch("cut.drover"), read_text(model), 1000);
    assert_contains(drover_exits(2, "run", recipe, "--out", scratch("cut"), "--model", cut),
                    "is damaged");
}

/* Every fourth transcript gets a wrong first word. */
static void exact_scores_hardly_move_the_boundaries(void **state)
{
    const char *exact = scratch("exact");
    drover_exits(0, "run", recipe, "--out", exact, "--model", output_file(trained, "model.drover"),
                 "--gpu", "no", "--set", "exact_scores=true");
    assert_near(error_of(&speech, exact), error_of(&speech, trained), 0.001);
    bool are_same = strcmp(read_text(output_file(exact, "phones.ctm")),
                           read_text(output_file(trained, "phones.ctm"))) == 0;
    assert_int_equal(are_same, !int8_kernel_at(0));
}

static void wrong_transcripts_score_worst(void **state)
{
    struct speech wrong = speech_make("wrong", 2, 8, 7);
    for (int i = 0; i < 16; i += 4) {
        const char *path =
            arena_printf(&test_arena, "%s/s%d/u%02d.lab", wrong.corpus, i / 8, i % 8);
        const char *text = read_text(path);
        write_text(path, arena_printf(&test_arena, "%s%s", strchr("lsk", *text) ? "ame" : "silo",
                                      strchr(text, ' ')));
    }
    drover_exits(0, "align", wrong.corpus, wrong.lexicon, scratch("wrong/out"), "--model",
                 output_file(trained, "model.drover"));
    char *rows = read_text(scratch("wrong/out/utterances.tsv"));
    double best_wrong[2] = {-INFINITY, -INFINITY};
    double worst_right[2] = {INFINITY, INFINITY};
    assert_contains(text_next_line(&rows), "\tunknown_words\tscore\tconfidence\t");
    for (int i = 0; i < 16; i++) {
        char *row = text_next_line(&rows);
        for (int column = 0; column < 7; column++)
            row = strchr(row, '\t') + 1;
        for (int k = 0; k < 2; k++) {
            double value = strtod(row, &row);
            best_wrong[k] = i % 4 ? best_wrong[k] : fmax(best_wrong[k], value);
            worst_right[k] = i % 4 ? fmin(worst_right[k], value) : worst_right[k];
        }
    }
    require(best_wrong[0] < worst_right[0] && best_wrong[1] < worst_right[1]);
}

static void a_terminal_gets_lines_redrawn_in_place(void **state)
{
    int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    require(terminal >= 0 && grantpt(terminal) == 0 && unlockpt(terminal) == 0);
    setenv("TERM", "xterm", 1);
    pid_t pid = program_start(ptsname(terminal), ARGUMENTS("run", recipe, "--out", scratch("tty"),
                                                           "--set", "final_model=gmm"));
    struct buffer shown = {0};
    char block[512];
    for (ssize_t got = 1; got > 0;) {
        got = read(terminal, block, sizeof block);
        buffer_add(&shown, block, (size_t)MAX(got, 0));
    }
    close(terminal);
    assert_int_equal(program_wait(pid), 0);
    assert_contains(shown.data, "\r\033[Kmono     objective");
    assert_in_range(count_of(shown.data, "\n"), 10, 30);
    buffer_free(&shown);
}

static void the_gpu_trains_as_well_as_the_cpu(void **state)
{
    need_gpu();
    const char *out = scratch("gpu");
    assert_contains(drover_exits(0, "run", recipe, "--out", out, "--workers", "2"),
                    "Back end: cuda");
    assert_near(error_of(&speech, out) / error_of(&speech, trained), 1, 0.1);
    assert_string_equal(query_text(out,
                                   "SELECT group_concat(DISTINCT stage) FROM attempts JOIN jobs "
                                   "ON jobs.id = job WHERE attempts.backend = 'cuda'"),
                        "nnet,align");
}

static void without_a_gpu_auto_falls_back_and_yes_fails(void **state)
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    visible = visible ? arena_strdup(&test_arena, visible) : NULL;
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    assert_contains(drover_exits(0, "run", recipe, "--out", trained), "Back end: cpu (");
    assert_contains(drover_exits(1, "run", recipe, "--out", trained, "--gpu", "yes"),
                    "no GPU can be used");
    if (visible)
        setenv("CUDA_VISIBLE_DEVICES", visible, 1);
    else
        unsetenv("CUDA_VISIBLE_DEVICES");
}

static void the_benchmark_drives_the_trainer(void **state)
{
    assert_contains(drover_exits(0, "bench", "train", "--net", "tdnn-256", "--steps", "1"),
                    " frames/s ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_models_find_the_true_boundaries),
        cmocka_unit_test(every_stage_ran_as_jobs_on_workers),
        cmocka_unit_test(textgrid_tiers_cover_the_recording),
        cmocka_unit_test(a_saved_model_aligns_with_no_training),
        cmocka_unit_test(exact_scores_hardly_move_the_boundaries),
        cmocka_unit_test(wrong_transcripts_score_worst),
        cmocka_unit_test(a_terminal_gets_lines_redrawn_in_place),
        cmocka_unit_test(the_gpu_trains_as_well_as_the_cpu),
        cmocka_unit_test(without_a_gpu_auto_falls_back_and_yes_fails),
        cmocka_unit_test(the_benchmark_drives_the_trainer),
    };
    return cmocka_run_group_tests(tests, train_once, NULL);
}
