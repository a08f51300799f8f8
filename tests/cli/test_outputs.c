/* What commands do to the files that are already there, and what other programs need of the
 * outputs. The runs use a stored model, and train nothing. */
#include <sqlite3.h>
#include <stdlib.h>

#include "corpus/labels/textgrid.h"
#include "tests/support/scripts.h"
#include "tests/support/service.h"

/* A test that is listed with these runs again, with a job for each file or so. */
static int split_jobs(void **state)
{
    *state = state;
    return setenv("ALIGN_OPTIONS", "--set jobs.files=1", 1);
}

static int join_jobs(void **state)
{
    return unsetenv("ALIGN_OPTIONS");
}

#define in_parts(test) cmocka_unit_test_setup_teardown(test, split_jobs, join_jobs)

static const char *named(const char *name, void **state)
{
    return arena_printf(&test_arena, "%s%s", name, *state ? "-in-parts" : "");
}

static int make_inputs(void **state)
{
    struct speech other = speech_make("other", 1, 2, 7);
    speech_make_lm("lm.arpa");
    setenv("OTHER", other.corpus, 1);
    return 0;
}

static void an_edit_is_kept_until_overwrite(void **state)
{
    in_folder(named("edit", state),
              "mkdir -p out/artifacts/tmp; cd out/artifacts/tmp; touch mine 0123456789abcdef.1\n"
              "cd -; align 0 c out; test \"$(ls out/artifacts/tmp)\" = mine\n"
              "cp $G first; sed -i s/lasem/MINE/ $G\n"
              "align 0 c out; grep MINE $G; cmp first $G.new\n"
              "grep 'Edited.*: 1 .first: textgrids/s0/u00.TextGrid' log\n"
              "exits 0 resume out --overwrite; cmp first $G; test ! -e $G.new\n"
              "grep MINE out/replaced/textgrids/s0/u00.TextGrid.~1~\n"
              "sed -i s/lasem/AGAIN/ $G; exits 0 resume out; grep AGAIN $G\n");
}

static void another_corpus_is_refused_and_the_same_is_known_again(void **state)
{
    in_folder(named("corpora", state),
              "align 0 c out; cp $G first\n"
              "align 2 $OTHER out; grep 'another corpus.*--overwrite' log; cmp first $G\n"
              "exits 0 resume out; cmp first $G\n"
              "mkdir grown; mv c grown; cp -r $OTHER grown/more; align 0 grown out\n"
              "test -e out/textgrids/c/s0/u00.TextGrid; test ! -e out/textgrids/s0\n"
              "rm -r grown/more; align 0 grown out; test ! -e out/textgrids/more\n"
              "mv grown/c c; cp -r $OTHER grown/new; align 2 grown out\n"
              "align 0 grown out --overwrite; test ! -e out/textgrids/c; test ! -e out/replaced\n");
}

static void other_files_and_inputs_are_refused_before_any_work(void **state)
{
    in_folder(named("inputs", state),
              "mkdir out; echo mine >out/words.ctm; align 2 c out; grep words.ctm log\n"
              "test ! -e out/textgrids; grep mine out/words.ctm; align 0 c out --overwrite\n"
              "cp c/s0/*.wav out/textgrids/s0; cp $G first\n"
              "align 2 out/textgrids out --overwrite; grep 'would be lost' log\n"
              "rm c/s0/u00.lab; ln -s $PWD/$G c/s0; align 2 c out --overwrite; cmp first $G\n"
              "rm c/s0/u00.*\n"
              "exits 2 align c out/estimated/lexiconp.txt out --model m --overwrite\n"
              "printf 'corpus: ../c\\nlexicon: ../lex\\nmodel: ../m\\n' >out/flags.tsv\n"
              "exits 2 run out/flags.tsv --out out --overwrite; grep 'would be lost' log\n"
              "ls -i out/model.drover >inode; align 0 c out --model out/model.drover\n"
              "ls -i out/model.drover | cmp - inode\n");
}

static void nothing_outdated_stays_as_if_current(void **state)
{
    in_folder(
        "stale",
        "align 0 c out --set test.corpus=c --lm ../lm.arpa --set export.kaldi=binary\n"
        "test -s out/decode/wer.json; test -s out/kaldi/spk2utt\n"
        "align 0 c out; test ! -e out/decode; test ! -e out/kaldi; grep 'removed.*decode/' log\n"
        "exits 0 decode c lex out --model out/model.drover --lm ../lm.arpa --gpu no\n"
        "grep 'earlier run.*left in place' log; test -s $G; test -s out/model.drover\n"
        "exits 2 decode $OTHER lex out --model m --lm ../lm.arpa --gpu no\n"
        "align 0 c out --set final_model=gmm; align 0 c out --set seed=0 --set export.kaldi=text\n"
        "align 0 c fresh; cmp out/words.ctm fresh/words.ctm; diff -r out/textgrids "
        "fresh/textgrids\n");
}

static void a_folder_with_no_manifest_keeps_its_edits(void **state)
{
    in_folder(named("old", state),
              "align 0 c out; rm -r out/.drover-outputs\n"
              "echo '\"textgrids/s0/u00.TextGrid\"' >out/.written; echo old >out/flags.tsv\n"
              "touch -r $G out/flags.tsv; echo mine >out/textgrids/mine.TextGrid\n");
    sqlite3 *db = NULL;
    sqlite3_open(scratch("%s/out/jobs.db", named("old", state)), &db);
    assert_int_equal(
        sqlite3_exec(db, "UPDATE jobs SET spec = json_remove(spec, '$.params.stamp')", 0, 0, 0), 0);
    sqlite3_close(db);
    in_folder(named("old", state),
              "sed -i s/lasem/MINE/ $G; cp -r out copy\n"
              "exits 0 resume out; grep MINE $G; test -s $G.new; test ! -e out/.written\n"
              "grep position out/flags.tsv; grep old out/replaced/flags.tsv.~1~\n"
              "test -s out/textgrids/mine.TextGrid; test ! -e out/replaced/textgrids\n"
              "align 0 c copy; grep -r MINE copy/replaced; grep replaced/ log\n");
}

static void the_rule_holds_for_a_worker_that_shares_no_folder(void **state)
{
    struct service service = service_start("state");
    pid_t worker = worker_start(&service, "worker.log", "--slots", "1", "--files", "fetch");
    in_folder(
        "service",
        "printf 'corpus: c\\nlexicon: lex\\nmodel: m\\n' >r.yaml\n"
        "submit() { s=$1; shift; exits $s submit r.yaml --out out --wait \"$@\"; }\n"
        "mkdir out; ln -s ../linked out/words.ctm; submit 0 --set export.kaldi=binary\n"
        "sed -i s/lasem/MINE/ $G; mv c moved; submit 0 --set corpus=moved --set jobs.files=1\n"
        "grep Edited log\n"
        "grep MINE $G; test -s $G.new; test ! -e out/kaldi; test -L out/words.ctm; test -s linked\n"
        "submit 2 --set corpus=$OTHER; grep 'another corpus' log\n"
        "got=0; $DROVER submit r.yaml --out out --set corpus=$OTHER >log 2>&1 || got=$?; cat log\n"
        "if grep 'drover wait' log; then test $got = 0; else test $got = 2; grep 'add --overwrite' "
        "log; fi\n"
        "exits 2 wait out\n"
        "submit 0 --set corpus=$OTHER --overwrite; grep -r MINE out/replaced\n");
    stop_cleanly(worker);
    service_stop(&service);
}

static void keys_that_the_corpus_or_the_command_does_not_use_are_refused(void **state)
{
    in_folder(
        "keys",
        "for key in input.tiers=Ann input.folder=c; do\n"
        "  align 2 c out --set $key; grep \"${key%=*} can have no effect\" log; test ! -e out\n"
        "  exits 2 check c lex --set $key; grep 'no effect' log\n"
        "done\n"
        "exits 2 check c lex --set nnet.epochs=2; grep 'nnet.epochs can have no effect' log\n"
        "exits 0 check c lex --set features.cepstra=12 --set optional.noise.probability=0\n"
        "align 0 c out; exits 2 resume out --set input.tiers=Ann; grep 'no effect' log\n"
        "cp $G c/s0; rm c/s0/u00.lab; exits 0 check c lex --set input.tiers=words\n"
        "mkdir d; echo 'a s0/u01.wav' >d/wav.scp; echo a $(cat c/s0/u01.lab) >d/text\n"
        "exits 0 check d lex --set input.folder=c; exits 2 check d lex --set input.tiers=A\n");
}

static void small_commands_follow_the_rule(void **state)
{
    in_folder(
        "small",
        "echo 'a [ 1 2 ]' >t; mkfifo pipe; cat pipe >got & exits 0 copy-table ark:t ark,t:pipe\n"
        "wait; test -p pipe; test -s got\n"
        "echo old >target; ln -s target link; exits 0 copy-table ark:t ark,t:link\n"
        "test -L link; cmp got target\n"
        "echo first >all; $DROVER copy-table ark:t ark,t:/dev/stdout >>all; grep first all\n"
        "for i in 1 2; do exits 0 copy-table ark:t ark,scp:a.ark,a.scp; done\n"
        "exits 2 copy-table scp:a.scp ark:a.ark --overwrite; exits 2 copy-table ark:t ark:t\n"
        "echo >>a.ark; exits 2 copy-table ark:t ark:a.ark; exits 2 copy-table ark:t ark:lex\n"
        "exits 0 copy-table ark:t ark:a.ark --overwrite\n"
        "mkdir lang; echo mine >lang/topo; exits 2 lang lex lang; test ! -e lang/L.fst\n"
        "exits 0 lang lex lang --overwrite --lm ../lm.arpa; echo MINE >>lang/topo\n"
        "exits 0 lang lex lang; grep MINE lang/topo; grep Edited log; test ! -e lang/G.fst\n"
        "echo mine >recipe.schema.json; exits 0 init; grep -x mine recipe.schema.json\n"
        "mkdir demo; echo mine >demo/recipe.yaml; exits 2 init demo --from demo\n"
        "test ! -e demo/prepare\n");
}

/* One recording of both utterances, whose first ends in a pause at about 2.6 s. */
#define JOINED                                                                                     \
    "mkdir j; { head -c 4 c/s0/u00.wav; printf '\\377\\377\\377\\377'; "                           \
    "head -c 40 c/s0/u00.wav | tail -c 32; printf '\\377\\377\\377\\377'; "                        \
    "tail -qc +45 c/s0/u00.wav c/s0/u01.wav; } >j/a.wav\n"                                         \
    "T=$(($(wc -c <c/s0/u00.wav) / 32)); A=$(cat c/s0/u00.lab); B=$(cat c/s0/u01.lab)\n"

static int count_labels(const struct textgrid *grid, const char *suffix)
{
    int count = 0;
    for (const struct tier *tier = grid->tiers; tier < grid->tiers + grid->count; tier++) {
        for (int32_t i = 0; strstr(tier->name, suffix) && i < tier->count; i++)
            count += *tier->intervals[i].label && *tier->intervals[i].label != '<';
    }
    return count;
}

static void overlapping_turns_lose_no_word_and_are_in_order_of_time(void **state)
{
    in_folder(
        "turns", JOINED
        "echo \"\\\"ooTextFile\\\" \\\"TextGrid\\\" 0 4.9 <exists> 2\n"
        "\\\"IntervalTier\\\" \\\"Z\\\" 0 4.9 3 0 $((T + 100))e-3 \\\"$A\\\" 0.8 1.8 \\\"ame "
        "lasem\\\" "
        "$((T - 50))e-3 4.9 \\\"$B\\\"\n"
        "\\\"IntervalTier\\\" \\\"A\\\" 0 4.9 1 0 ${T}e-3 \\\"$A\\\"\" >j/a.TextGrid\n"
        "align 0 j out --set test.corpus=j --lm ../lm.arpa --set export.kaldi=binary\n"
        "for f in words phones decode/words; do sort -cs -k1,1 -k2,2n -k3,3n out/$f.ctm\n"
        "test \"$(cut -d' ' -f1 out/$f.ctm | uniq)\" = a; tail -1 out/$f.ctm | grep 'a 1 4'; done\n"
        "test $(grep -vc '<' out/words.ctm) = 19\n"
        "sort -c out/kaldi/utt2spk; sort -c -k2 out/kaldi/utt2spk\n");
    struct textgrid grid;
    assert_ok(textgrid_parse(read_text(scratch("turns/out/textgrids/a.TextGrid")), "", &test_arena,
                             &grid, &test_error));
    assert_int_equal(count_labels(&grid, "words"), 19);
    assert_int_equal(count_labels(&grid, "Z - words"), 11);
    assert_int_equal(count_labels(&grid, "Z (2) - words"), 2);
}

/* These are the checks of Kaldi's validate_data_dir.sh --no-wav. */
#define VALIDATE                                                                                   \
    "cd out/kaldi; sort -c -k2 utt2spk; cut -d' ' -f1 utt2spk >../../ids\n"                        \
    "for f in utt2spk spk2utt text *.scp; do cut -d' ' -f1 $f | sort -cu; done\n"                  \
    "for f in text *.scp; do cut -d' ' -f1 $f | cmp - ../../ids; done\n"                           \
    "awk '{ for (i = 2; i <= NF; i++) print $i, $1 }' spk2utt | cmp - utt2spk\n"                   \
    "for f in pdfs.*.ark; do cut -d' ' -f1 $f | sort -c; done; cd ../..\n"

static void kaldi_and_sclite_get_what_they_need(void **state)
{
    in_folder(named("kaldi", state), JOINED
              "mkdir d; printf 'r2 j/a.wav\\nr1 j/a.wav\\n' >d/wav.scp\n"
              "printf \"x/y r2 0 ${T}e-3\\nx%%2Fy r2 ${T}e-3 -1\\nb r1 0 ${T}e-3\\n\" >d/segments\n"
              "printf \"x/y $A\\nx%%2Fy $B\\nb $A\\n\" >d/text\n"
              "printf 'x/y a+\\nx%%2Fy a\\nb c\\n' >d/utt2spk\n"
              "align 0 d out --set export.kaldi=text --set jobs.shard_seconds=2\n" VALIDATE
              "test $(ls out/textgrids | wc -l) = 3; test $(wc -l <out/kaldi/spk2utt) = 3\n"
              "sort -cs -k1,1 -k3,3n out/words.ctm; tail -1 out/words.ctm | grep '^r2 1 4'\n"
              "rm -r out; align 0 c out --set export.kaldi=text\n" VALIDATE
              "grep '^s0/u00 s0$' out/kaldi/utt2spk\n");
}

static void a_label_with_no_length_stays_in_a_textgrid(void **state)
{
    struct interval intervals[] = {
        {0, 0, "a", 0}, {0, 1, "b", 0}, {0.2, 0.3, "c", 0}, {1, 1.2, "d", 0}};
    struct buffer text = {0};
    struct textgrid grid;
    textgrid_write(&text, &(struct tier){"words", intervals, COUNT_OF(intervals), false}, 1, 1);
    assert_ok(textgrid_parse(text.data, "", &test_arena, &grid, &test_error));
    buffer_free(&text);
    assert_int_equal(count_labels(&grid, "words"), 4);
    assert_near(grid.tiers[0].intervals[grid.tiers[0].count - 1].end, 1, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_edit_is_kept_until_overwrite),
        in_parts(an_edit_is_kept_until_overwrite),
        cmocka_unit_test(another_corpus_is_refused_and_the_same_is_known_again),
        in_parts(another_corpus_is_refused_and_the_same_is_known_again),
        cmocka_unit_test(other_files_and_inputs_are_refused_before_any_work),
        in_parts(other_files_and_inputs_are_refused_before_any_work),
        cmocka_unit_test(nothing_outdated_stays_as_if_current),
        cmocka_unit_test(a_folder_with_no_manifest_keeps_its_edits),
        in_parts(a_folder_with_no_manifest_keeps_its_edits),
        cmocka_unit_test(keys_that_the_corpus_or_the_command_does_not_use_are_refused),
        cmocka_unit_test(small_commands_follow_the_rule),
        cmocka_unit_test(overlapping_turns_lose_no_word_and_are_in_order_of_time),
        cmocka_unit_test(kaldi_and_sclite_get_what_they_need),
        in_parts(kaldi_and_sclite_get_what_they_need),
        cmocka_unit_test(a_label_with_no_length_stays_in_a_textgrid),
        cmocka_unit_test(the_rule_holds_for_a_worker_that_shares_no_folder),
    };
    return cmocka_run_group_tests(tests, make_inputs, NULL);
}
