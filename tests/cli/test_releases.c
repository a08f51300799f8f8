/* What each release stored must open in all later ones. Each numbered folder of tests/fixtures/
 * holds a release's jobs.db and model.drover, and a few recordings with the alignment that it gave
 * them. In unfinished/ is a run on those recordings that crashed. `test_releases FOLDER` writes
 * such a folder. They are added to, and never changed. */
#include <glob.h>
#include <stdlib.h>

#include "tests/support/program.h"
#include "tests/support/testing.h"

static const char *new_fixture;
static glob_t fixtures;

/* The documented columns, which docs/database.md promises to keep. */
static const struct table {
    const char *name, *key, *columns;
} TABLES[] = {
    {"runs", "id",
     "id, state, stage, iteration, out, starts, error, error_class, created_at, "
     "started_at, finished_at, collected_at"},
    {"jobs", "id",
     "id, run, stage, iteration, shard, kind, state, attempts, backend, megabytes, key"},
    {"attempts", "id", "id, job, worker, slot, backend, outcome, log, started_at, ended_at"},
    {"failures", "id",
     "id, run, start, job, attempt, class, utterance, host, gpu, message, remedy, "
     "log_tail, at"},
    {"workers", "id",
     "id, name, host, pid, slurm_job, cpu_slots, gpu_slots, megabytes, allows_shell, "
     "joined_at"},
    {"metrics", "run", "run, stage, iteration, name, value"},
};

static void shell(const char *script)
{
    struct outcome outcome = script_run(script);
    if (outcome.status != 0)
        fail_test("%s: %s", script, outcome.output);
}

/* A run that crashed, was resumed and left an utterance out, so that the tables are filled. */
static void write_fixture(void **state)
{
    struct speech speech = speech_make("train", 3, 12, 1);
    struct speech heard = speech_make("heard", 1, 2, 2);
    const char *recipe = small_recipe(&speech);
    const char *out = scratch("out");
    write_text(output_file(speech.corpus, "s0/u00.wav"), "no sound");
    setenv("DROVER_FAULT", "crashed@nnet:1", 1);
    drover_exits(1, "run", recipe, "--out", out, "--gpu", "no");
    unsetenv("DROVER_FAULT");
    drover_exits(3, "resume", out);
    drover_exits(0, "align", heard.corpus, heard.lexicon, scratch("aligned"), "--gpu", "no",
                 "--model", output_file(out, "model.drover"));
    setenv("DROVER_FAULT", "crashed@mono:3", 1);
    drover_exits(1, "align", heard.corpus, heard.lexicon, scratch("heard/unfinished"), "--gpu",
                 "no", "--set", "jobs.attempts=1", "--set", "nnet.epochs=6");
    setenv("FIXTURE", new_fixture, 1);
    shell("test ! -s $1/out/jobs.db-wal; mkdir \"$FIXTURE\"; cp -r $1/out/jobs.db "
          "$1/out/model.drover $1/heard/* $1/aligned/*.ctm \"$FIXTURE\"");
}

static int find_fixtures(void **state)
{
    require(getenv("DROVER_DOCS"));
    return glob(output_file(getenv("DROVER_DOCS"), "../tests/fixtures/[0-9]*"), 0, NULL, &fixtures);
}

static int forget_fixtures(void **state)
{
    globfree(&fixtures);
    return 0;
}

static const char *copy_of(const char *fixture, const char *name)
{
    setenv("FIXTURE", fixture, 1);
    shell(arena_printf(&test_arena, "rm -rf $1/%s; cp -r \"$FIXTURE\" $1/%s", name, name));
    return scratch("%s", name);
}

static void align_with(const char *fixture, const char *out, const char *setting)
{
    drover_exits(0, "align", output_file(fixture, "corpus"), output_file(fixture, "lexicon.txt"),
                 out, "--model", output_file(fixture, "model.drover"), "--set", setting);
}

/* Those whose key is at most `last`. */
static const char *rows_of(const char *out, const struct table *table, int64_t last)
{
    return query_text(out, arena_printf(&test_arena,
                                        "SELECT json_group_array(json_array(%s)) FROM (SELECT * "
                                        "FROM %s WHERE %s <= %lld ORDER BY %s)",
                                        table->columns, table->name, table->key, (long long)last,
                                        table->columns));
}

static void stored_models_align_as_they_did(void **state)
{
    static const char *const settings[] = {"final_model=auto", "final_model=gmm",
                                           "final_model=nnet"};
    for (size_t i = 0; i < fixtures.gl_pathc; i++) {
        for (size_t k = 0; k < COUNT_OF(settings); k++) {
            const char *out = scratch("aligned-%zu-%zu", i, k);
            align_with(fixtures.gl_pathv[i], out, settings[k]);
            const char *report = drover_exits(0, "evaluate", fixtures.gl_pathv[i], out, "--json");
            assert_int_equal(count_of(report, "\"paired\": 100.0"), 2);
            assert_int_equal(count_of(report, "\"within_20ms\": 100.0"), 2);
        }
    }
}

static void stored_databases_are_listed_and_added_to_with_no_row_lost(void **state)
{
    for (size_t i = 0; i < fixtures.gl_pathc; i++) {
        const char *before = copy_of(fixtures.gl_pathv[i], "before");
        const char *after = copy_of(fixtures.gl_pathv[i], "after");
        /* A fixture has no record of having written these, so a run would not replace them. */
        shell("rm $1/after/*.ctm $1/after/model.drover");
        assert_contains(drover_exits(0, "status", after), "done");
        assert_contains(drover_exits(0, "jobs", after), "nnet");
        assert_contains(drover_exits(0, "failures", after), "crashed");
        align_with(before, after, "final_model=auto");
        assert_int_equal(query_number(after, "SELECT count(*) FROM runs WHERE state = 'done'"), 2);
        for (const struct table *table = TABLES; table < TABLES + COUNT_OF(TABLES); table++) {
            int64_t last = query_number(before, arena_printf(&test_arena, "SELECT max(%s) FROM %s",
                                                             table->key, table->name));
            require(last > 0);
            assert_string_equal(rows_of(after, table, last), rows_of(before, table, last));
        }
    }
}

static void unfinished_runs_resume(void **state)
{
    for (size_t i = 0; i < fixtures.gl_pathc; i++) {
        const char *fixture = fixtures.gl_pathv[i];
        const char *out = copy_of(output_file(fixture, "unfinished"), "unfinished");
        assert_contains(drover_exits(0, "status", out), "failed");
        assert_contains(drover_exits(0, "resume", out, "--gpu", "no", "--set",
                                     arena_printf(&test_arena, "corpus=%s/corpus", fixture),
                                     "--set",
                                     arena_printf(&test_arena, "lexicon=%s/lexicon.txt", fixture)),
                        "Aligned 2 of 2");
        assert_string_equal(query_text(out, "SELECT group_concat(state) FROM runs"), "done");
    }
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        const struct CMUnitTest writing[] = {cmocka_unit_test(write_fixture)};
        new_fixture = argv[1];
        return cmocka_run_group_tests(writing, NULL, NULL);
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stored_models_align_as_they_did),
        cmocka_unit_test(unfinished_runs_resume),
        cmocka_unit_test(stored_databases_are_listed_and_added_to_with_no_row_lost),
    };
    return cmocka_run_group_tests(tests, find_fixtures, forget_fixtures);
}
