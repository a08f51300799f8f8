/* A corpus that is checked in parts gives what it would as a whole. Lines with no recording make it
 * large at little cost. */
#include "tests/support/program.h"
#include "tests/support/testing.h"

static void run_script(const char *name, const char *script)
{
    struct outcome outcome = script_run(arena_printf(
        &test_arena,
        "set -ex; F=$(cd \"$DROVER_DOCS/../tests/fixtures/0.1.0\"; pwd)\n"
        "DROVER=$(realpath \"$DROVER\"); mkdir -p $1/%s; cd $1/%s\n"
        "align() { \"$DROVER\" align c \"$F/lexicon.txt\" $1 --model \"$F/model.drover\" "
        "--workers 2 --gpu no >$1.log 2>&1 || test $? = 3; }\n%s\n"
        "grep 'Disk needed: about' small.log\n"
        "for f in words.ctm phones.ctm unknown_words.tsv; do cmp small/$f large/$f; done\n"
        "test $(grep -c failed large/utterances.tsv) = 4100; grep -i zzz large/unknown_words.tsv\n",
        name, name, script));
    if (outcome.status != 0)
        fail_test("%s", outcome.output);
    require(query_number(scratch("%s/large", name),
                         "SELECT count(*) > 2 FROM jobs WHERE kind = 'check-part'"));
}

static void a_folder_in_parts_is_aligned_alike(void **state)
{
    run_script(
        "folder",
        "mkdir -p c/a c/m c/z; cp \"$F\"/corpus/s0/u00.* c/a\n"
        "cp \"$F\"/corpus/s0/u01.* c/z; echo zzz >>c/z/u01.lab; align small\n"
        "seq 4100 >c/m/m.trans.txt; align large; align large; test -z \"$(grep Disk large.log)\"");
}

static void a_data_folder_in_parts_is_aligned_alike(void **state)
{
    run_script("data",
               "mkdir c; for u in u00 u01; do echo $u \"$F/corpus/s0/$u.wav\" >>c/wav.scp\n"
               "echo $u $u >>c/utt2spk; echo $u $(cat \"$F/corpus/s0/$u.lab\") zzz >>c/text\n"
               "done; align small; seq 4100 | sed 's/^/u00-/' >>c/text; align large");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_folder_in_parts_is_aligned_alike),
                                       cmocka_unit_test(a_data_folder_in_parts_is_aligned_alike)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
