/* A corpus that is listed and checked in parts gives what it would as a whole. */
#include "tests/support/program.h"
#include "tests/support/scripts.h"
#include "tests/support/testing.h"

static void expect_jobs(const char *out, const char *kind)
{
    if (query_number(
            scratch("%s", out),
            arena_printf(&test_arena, "SELECT count(*) FROM jobs WHERE kind = '%s'", kind)) < 2)
        fail_test("%s had no two '%s' jobs", out, kind);
}

/* Lines with no recording make a corpus large at little cost. */
static void expect_alike(const char *name, const char *script)
{
    in_folder(name, arena_printf(&test_arena,
                                 "%s\nfor f in words.ctm phones.ctm words.tsv unknown_words.tsv; "
                                 "do cmp small/$f large/$f; done\n"
                                 "test $(grep -c failed large/utterances.tsv) = 4100; grep -i zzz "
                                 "large/unknown_words.tsv\n",
                                 script));
    expect_jobs(arena_printf(&test_arena, "%s/large", name), "check-part");
}

static void a_folder_in_parts_is_aligned_alike(void **state)
{
    expect_alike("folder", "mkdir c/m c/z; mv c/s0/u01.* c/z; echo zzz >>c/z/u01.lab\n"
                           "align 0 c small; grep 'Disk needed: about' log\n"
                           "seq 4100 >c/m/m.trans.txt; align 3 c large; align 3 c large; test -z "
                           "\"$(grep Disk log)\"");
}

static void a_data_folder_in_parts_is_aligned_alike(void **state)
{
    expect_alike("data",
                 "mkdir d; for u in u00 u01; do echo $u c/s0/$u.wav >>d/wav.scp\n"
                 "echo $u $u >>d/utt2spk; echo $u $(cat c/s0/$u.lab) zzz >>d/text\n"
                 "done; align 0 d small; seq 4100 | sed 's/^/u00-/' >>d/text; align 3 d large");
}

/* Most recordings are not audio, so each gives a row and no work. */
static void a_survey_finds_what_one_walk_does(void **state)
{
    in_folder(
        "survey",
        "bad() { for f; do mkdir -p $(dirname $f); echo x >$f.wav; echo le >$f.lab; done; }\n"
        "bad c/top c/a/b/c/deep c/a-b/x far/in/x far/y c/.hid/x c/k/x c/k/x.TextGrid/y "
        "c/run/kept/x\n"
        "ln -s ../../far/in c/a/near; ln -s ../../../far c/a/b/whole; ln -s ../../s0 c/a/b/again\n"
        "ln -s ../../c far/in/loop; ln -s nowhere c/a/broken; ln -s .hid c/shown\n"
        "mkdir -p c/run/textgrids/s c/old/x c/19/7; touch c/run/jobs.db c/old/jobs.db "
        "c/a/other.pdf\n"
        "touch c/run/textgrids/s/x.TextGrid c/old/x/y.txt\n"
        "mv c/s0/u01.wav c/19/7; echo u01 $(cat c/s0/u01.lab) >c/19/7/19-7.trans.txt\n"
        "for out in whole parts; do align 3 c $out $options; options='--set jobs.files=2'\n"
        "  sed -n 's/.*\\(has .*: [0-9]*\\) (.*/\\1/p' log >$out.remarks; sort $out/utterances.tsv "
        ">$out.rows\n"
        "done\n"
        "diff whole.rows parts.rows; diff whole.remarks parts.remarks; cmp whole/words.ctm "
        "parts/words.ctm\n"
        "test $(wc -l <parts.remarks) = 4; grep 'name of another' parts.rows\n"
        "mkdir -p none/a/b; touch none/x none/y none/a/b/z\n"
        "align 2 none out $options; grep 'holds no recordings.*: 3 ' log\n");
    const char *const kinds[] = {"survey", "list", "reserve-deal", "reserve-inspect", "prune"};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        expect_jobs("survey/parts", kinds[i]);
}

/* The folder's own recordings are surveyed, to name those that wav.scp lacks. */
static void ranges_of_tables_and_of_names_give_what_one_job_does(void **state)
{
    in_folder(
        "ranges",
        "cp -r c/s0 flat; for i in 1 2 3; do echo x >flat/$i.wav; echo le >flat/$i.lab; done\n"
        "cp -r flat d; for u in u01 3 u00 1; do echo $u d/$u.wav >>d/wav.scp\n"
        "  echo $u $(cat d/$u.lab) >>d/text; echo $u s$u >>d/utt2spk; done\n"
        "for c in flat d; do align 3 $c $c.whole; grep 'has .*: [0-9]' log >remarks || :\n"
        "  align 3 $c $c.parts --set jobs.files=4; test \"$(grep 'has .*: [0-9]' log)\" = \"$(cat "
        "remarks)\"\n"
        "  for f in utterances.tsv words.tsv phones.ctm; do cmp $c.whole/$f $c.parts/$f; done\n"
        "done; grep 'does not list.*: 1 ' remarks\n");
    expect_jobs("ranges/flat.parts", "list");
    expect_jobs("ranges/d.parts", "list");
    expect_jobs("ranges/d.parts", "reserve-deal");
}

/* The test set alone is too large for one walk. */
static void an_alignment_spares_the_files_of_a_large_test_set(void **state)
{
    in_folder("spared",
              "cp -r c/s0 t; touch t/1 t/2 t/3 t/4; cat t/*.lab >said; exits 0 lm said lm.arpa\n"
              "echo '{corpus: c, lexicon: lex, model: m, jobs: {files: 6}, "
              "test: {corpus: t, lm: lm.arpa}}' >r.yaml\n"
              "mkdir out; mv t/u01.lab out/flags.tsv; ln -s ../out/flags.tsv t/u01.lab\n"
              "exits 2 run r.yaml --out out --workers 1 --gpu no --overwrite\n"
              "grep 'u01.lab would be lost' log; rm t/u01.lab; mv out/flags.tsv t/u01.lab\n"
              "exits 0 run r.yaml --out out --workers 1 --gpu no; grep u01 out/decode/hyp.txt\n");
    expect_jobs("spared/out", "reserve-deal");
}

/* The second run writes no exports, and one of the first's has been edited. */
static void a_test_set_is_pruned_in_parts(void **state)
{
    in_folder("pruned",
              "cat c/s0/*.lab >said; exits 0 lm said lm.arpa; cp -r c/s0 c/s1\n"
              "echo '{lexicon: lex, model: m, test: {corpus: c, lm: lm.arpa}}' >r.yaml\n"
              "decode() { exits 0 run r.yaml --workers 1 --gpu no --out \"$@\"; }\n"
              "for out in whole parts; do decode $out $options --set export.formats=all\n"
              "  echo >>$out/decode/exports/s1/u00.eaf; decode $out $options\n"
              "  grep -e removed -e Edited log | sed 's/(first.*//' >$out.notes\n"
              "  (cd $out; find decode | sort) >>$out.notes; options='--set jobs.files=2'\n"
              "done; diff whole.notes parts.notes; grep 'removed: 15' parts.notes\n"
              "test $(find parts/decode/exports -type f) = parts/decode/exports/s1/u00.eaf\n");
    expect_jobs("pruned/parts", "prune");
    assert_int_equal(
        query_number(scratch("pruned/whole"),
                     "SELECT count(*) FROM jobs WHERE kind IN ('prune', 'score-part')"),
        0);
}

static void the_reports_of_parts_add_up(void **state)
{
    in_folder("reports",
              "ALIGN_OPTIONS='--set jobs.files=1'; mkdir out; echo a >out/words.tsv; echo b "
              ">out/flags.tsv\n"
              "align 2 c out; grep 's.tsv and 1 more' log; rm out/*.tsv\n"
              "align 0 c out --set export.formats=all; sed -i s/e/E/ out/textgrids/s0/*\n"
              "align 0 c out; grep 'removed: 8 .first: exports/s0/u00.eaf' log\n"
              "grep 'Edited.*: 2 .first: textgrids/s0/u00' log; test ! -e out/exports\n"
              "test -z \"$(ls out/.drover-outputs | grep dealt)\"\n");
}

static void a_large_corpus_that_is_cut_down_is_the_same(void **state)
{
    in_folder("cut",
              "mkdir c/m; seq 9000 >c/m/m.trans.txt; align 3 c out --set jobs.files=3000\n"
              "test $(tr , '\\n' <out/.drover-outputs/corpus.a | wc -l) -lt 5000; cp -r out out2\n"
              "rm -r c/m c/s0/u01.*; echo >>c/s0/u00.wav; align 0 c out\n"
              "mv c/s0 c/other; align 2 c out2; grep 'another corpus' log\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_folder_in_parts_is_aligned_alike),
        cmocka_unit_test(a_data_folder_in_parts_is_aligned_alike),
        cmocka_unit_test(a_survey_finds_what_one_walk_does),
        cmocka_unit_test(ranges_of_tables_and_of_names_give_what_one_job_does),
        cmocka_unit_test(an_alignment_spares_the_files_of_a_large_test_set),
        cmocka_unit_test(a_test_set_is_pruned_in_parts),
        cmocka_unit_test(the_reports_of_parts_add_up),
        cmocka_unit_test(a_large_corpus_that_is_cut_down_is_the_same),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
