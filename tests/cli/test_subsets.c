/* Training the GMM on a part of the corpus, and summing over many shards. */
#include "tests/support/program.h"
#include "tests/support/testing.h"

#define OTHER_WORDS "lasem kamis silo alok mika esim osk"
#define SUBSETS                                                                                    \
    "--set", "mono.hours=0.015", "--set", "tri.hours=0.02", "--set", "sat.hours=0.02", "--set",    \
        "mono.iterations=14", "--set", "tri.iterations=2", "--set", "sat.iterations=1", "--set",   \
        "nnet.epochs=1", "--set", "nnet.realignments=0", "--set", "jobs.shard_seconds=15"

static double fact(const char *out, const char *stage, const char *kind, const char *name)
{
    return (double)query_number(
        out, arena_printf(&test_arena,
                          "SELECT sum(result ->> '$.facts.%s') FROM jobs WHERE stage = '%s' AND "
                          "kind = '%s'",
                          name, stage, kind));
}

static void wrong_transcripts_are_withheld_outside_the_subset_too(void **state)
{
    static const char *const wrong[] = {"s0/u03", "s1/u07", "s2/u12"};
    struct speech speech = speech_make("main", 4, 20, 1);
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        write_text(scratch("main/corpus/%s.lab", wrong[i]), OTHER_WORDS);
    const char *out = scratch("out");
    drover_exits(3, "align", speech.corpus, speech.lexicon, out, SUBSETS);
    double taken = fact(out, "mono", "subset", "subset_frames");
    require(taken > 6000 && taken < 9000 && taken < fact(out, "mono", "subset", "corpus_frames"));
    require(fact(out, "mono", "gmm-seed", "training_frames") < taken);
    require(fact(out, "mono", "label", "suspects") < 3);
    require(fact(out, "egs", "label", "suspects") == 3);
}

static void the_subset_has_every_phone(void **state)
{
    struct speech speech = speech_make("rare", 4, 10, 1);
    for (int i = 0; i < 4; i++) {
        write_text(speech.lexicon,
                   arena_printf(&test_arena, "%srare%d r%d\n", read_text(speech.lexicon), i, i));
        const char *path = scratch("rare/corpus/s%d/u0%d.lab", i, 5 + i);
        write_text(path, arena_printf(&test_arena, "rare%d %s", i, read_text(path)));
    }
    const char *out = scratch("rare-out");
    drover_exits(0, "align", speech.corpus, speech.lexicon, out, "--set", "mono.hours=0.001",
                 "--set", "tri.hours=0.001", "--set", "sat.hours=0.001", "--set",
                 "mono.iterations=1", "--set", "final_model=gmm", "--set",
                 "transcripts.verify=false");
    require(fact(out, "mono", "subset", "subset_frames") <
            fact(out, "mono", "subset", "corpus_frames") / 2);
    for (int i = 0; i < 4; i++) {
        const char *script = arena_printf(
            &test_arena,
            "cd \"$1/rare-out\" && for name in %s; do find . -name \"*${name#??}\" | xargs grep "
            "-qa rare%d && exit; done",
            query_text(out, "SELECT group_concat(result ->> '$.outputs.transcripts[0]', ' ') FROM "
                            "jobs WHERE kind = 'subset'"),
            i);
        require(script_run(script).status == 0);
    }
}

static void counts_summed_in_a_tree_are_those_of_one_job(void **state)
{
    static const char *const files[] = {"unknown_words.tsv", "estimated/lexiconp_silprob.txt",
                                        "estimated/silprob.txt"};
    struct speech speech = speech_make("counted", 2, 20, 1);
    write_text(output_file(speech.corpus, "s0/u01.lab"), "xyzzy");
    write_text(output_file(speech.corpus, "s1/u19.lab"), "xyzzy plugh");
    const char *tree = scratch("tree");
    const char *flat = scratch("flat");
    drover_exits(0, "align", speech.corpus, speech.lexicon, tree, "--set", "jobs.shard_seconds=1",
                 "--set", "mono.iterations=3", "--set", "tri.iterations=1", "--set",
                 "sat.iterations=0", "--set", "final_model=gmm", "--set",
                 "transcripts.verify=false");
    require(query_number(tree, "SELECT count(DISTINCT kind) FROM jobs WHERE kind IN ('gmm-sum', "
                               "'tri-sum', 'count')") == 3);
    drover_exits(0, "align", speech.corpus, speech.lexicon, flat, "--model",
                 output_file(tree, "model.drover"), "--set", "transcripts.verify=false");
    assert_contains(read_text(output_file(tree, files[0])), "xyzzy\t2");
    for (size_t i = 0; i < COUNT_OF(files); i++)
        assert_string_equal(read_text(output_file(tree, files[i])),
                            read_text(output_file(flat, files[i])));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wrong_transcripts_are_withheld_outside_the_subset_too),
        cmocka_unit_test(the_subset_has_every_phone),
        cmocka_unit_test(counts_summed_in_a_tree_are_those_of_one_job)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
