/* The tables of a long corpus come in parts that add up to the whole. The plan is walked with real
 * jobs on a few recordings, and is told that they last thousands of hours when it comes to reserve
 * or to write. */
#include "base/files/store.h"
#include "compute/cpu/vector.h"
#include "coordinator/plan/phases.h"
#include "schemas/paths.h"
#include "schemas/recipe/recipe.h"
#include "tests/support/scripts.h"
#include "tests/support/testing.h"
#include "worker/jobs/jobs.h"
#include "worker/warm.h"

static struct store_client store_client;
static struct backend *backend;

static const char *refusal; /* of a reservation */

/* NULL for a refusal. */
static json_t *run_job(json_t *spec)
{
    struct cache cache = {.store_client = &store_client};
    struct warm warm = {0};
    json_auto_t *lease = json_pack("{s:O}", "spec", spec);
    json_auto_t *outcome = job_execute(
        lease,
        &(struct job){.runners = JOB_RUNNERS, .backend = backend, .cache = &cache, .warm = &warm});
    warm_clear(&warm);
    cache_free(&cache);
    const char *message = json_get_text(json_object_get(outcome, "failure"), "message");
    if (*message && strcmp(json_get_text(spec, "kind"), "reserve") != 0)
        fail_test("%s", message);
    refusal = arena_strdup(&test_arena, message);
    return json_incref(json_object_get(outcome, "result"));
}

static void set_hours(struct corpus_state *corpus, double hours)
{
    facts_state(corpus->stated, seconds, hours * 3600);
    corpus->facts = facts_read(corpus->stated);
}

/* Returns the number of steps. */
static int run_as_hours(double hours)
{
    json_auto_t *recipe = recipe_defaults();
    assert_ok(recipe_read_file(recipe, scratch("parts/r.yaml"), &test_error));
    struct plan plan = {.submitted = recipe, .out = scratch("parts/out")};
    int steps = 0;
    for (plan_rewind(&plan); !plan_is_finished(&plan); steps++) {
        enum job_kind kind = PHASES[plan.phase].kind;
        if (kind == JOB_RESERVE || kind == JOB_TEXTGRIDS || kind == JOB_SCORE)
            set_hours(PHASES[plan.phase].on_test_set ? &plan.test : &plan.training, hours);
        json_auto_t *specs = plan_jobs(&plan, &(unsigned){0});
        json_auto_t *results = json_array();
        json_auto_t *freed = json_array();
        json_each_item (spec, specs)
            json_array_append_new(results, run_job(spec));
        if (*refusal)
            break;
        plan_advance(&plan, results, freed);
    }
    plan_free(&plan);
    return steps;
}

/* The recording of s3 is left out, and s2 has a word wrong. */
static void parts_add_up_and_replace_the_whole(void **state)
{
    in_folder("parts",
              "cat c/s0/*.lab >said; exits 0 lm said lm.arpa; mkdir out c/s3\n"
              "for s in s1 s2; do cp -r c/s0 c/$s; done; echo x >c/s3/u.wav; echo le >c/s3/u.lab\n"
              "sed -i 's/^[^ ]* //' c/s2/u00.lab\n"
              "echo '{corpus: c, lexicon: lex, model: m, jobs: {shard_seconds: 1}, export: {kaldi: "
              "binary}, tests: {t: {corpus: c}}, test: {lm: lm.arpa, nbest: 2, lattices: true}}' "
              ">r.yaml\n");
    int steps = run_as_hours(1000);
    in_folder("parts", "cp -r out whole; grep s3/u out/decode_t/wer.json\n"
                       "grep lm_weights out/decode_t/wer.json; grep insertion "
                       "out/decode_t/confusions.tsv\n");
    assert_int_equal(run_as_hours(2500), steps + 1);
    in_folder(
        "parts",
        "joins() { test -s whole/$1; test ! -e out/$1; w=whole/$1; shift; test $# = 3; sort -s -m "
        "-k1,1 \"$@\" | cmp - $w; }\n"
        "for f in text utt2spk; do joins kaldi/$f out/kaldi/*/$f; done\n"
        "test \"$(echo $(ls out/kaldi out/decode_t/lattices))\" = \\\n"
        "  'out/decode_t/lattices: 1 2 3 words.txt out/kaldi: 1 2 3 phones.txt'\n"
        "for f in feats fbank pdfs phones; do for n in 1 2 3; do\n"
        "  sed -n \"s,/kaldi/$n/,/kaldi/,p\" out/kaldi/$n/$f.scp >$f.$n; done\n"
        "  joins kaldi/$f.scp $f.[123]; done\n"
        "for f in whole/kaldi/*.ark; do cmp $f out/kaldi/*/${f##*/}; done\n"
        "for n in 1 2 3; do for f in out/decode_t/lattices/$n/*; do\n"
        "  cmp $f whole/decode_t/lattices/${f##*/}; done\n"
        "  for id in $(cut -d' ' -f1 out/decode_t/hyp.$n.txt); do\n"
        "    zcat out/decode_t/lattices/$n/* | grep -ac \"$id \"; done; done\n"
        "for d in out/kaldi/*/; do awk '{ for (i = 2; i <= NF; i++) print $i, $1 }' $d/spk2utt |\n"
        "  cmp - $d/utt2spk; done\n"
        "for f in hyp ref nbest; do joins decode_t/$f.txt out/decode_t/$f.*.txt; done\n"
        "for d in . decode_t; do cat out/$d/.[123].sources | cmp - whole/$d/.sources; done\n"
        "for f in wer.json speakers.tsv confusions.tsv; do cmp out/decode_t/$f whole/decode_t/$f; "
        "done\n"
        "test -e out/flags.3.tsv\n");
    run_as_hours(1);
    in_folder("parts", "diff -r -x .drover-outputs out whole\n");
}

static void the_archives_of_parts_are_reserved(void **state)
{
    const char *const names[] = {"kaldi/1/mfcc.1.ark", "decode_t/lattices/1/lat.1.gz"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        write_text(scratch("parts/out/%s", names[i]), "mine");
        run_as_hours(2500);
        assert_contains(refusal, names[i]);
    }
}

static void no_name_of_a_part_leaves_its_folder(void **state)
{
    const char *const names[] = {"decode/.1/../../.sources", "decode/.1/x.sources",
                                 "kaldi/1/../text",          "kaldi/1/.scp",
                                 "decode/hyp.1/../a.txt",    "exports/..",
                                 "kaldi/1/../a.ark",         "decode/lattices/1/../lat.1.gz"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        require(!output_name_is_valid(names[i]));
}

int main(void)
{
    vector_prepare_process();
    backend = backend_open_cpu();
    store_client.store = scratch("store");
    assert_ok(store_prepare(store_client.store, &test_error));
    const struct CMUnitTest tests[] = {cmocka_unit_test(parts_add_up_and_replace_the_whole),
                                       cmocka_unit_test(the_archives_of_parts_are_reserved),
                                       cmocka_unit_test(no_name_of_a_part_leaves_its_folder)};
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    backend_close(backend);
    return failures;
}
