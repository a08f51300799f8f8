/* words.tsv, phones.tsv and `export.formats`, from whole runs. */
#include "corpus/labels/textgrid.h"
#include "tests/support/program.h"
#include "tests/support/scripts.h"
#include "tests/support/testing.h"

static void aligning_and_decoding_give_every_format(void **state)
{
    speech_make_lm("lm.arpa");
    in_folder(
        "formats",
        "align 2 c out --set export.formats=srt,docx; grep 'json, srt, vtt, eaf' log\n"
        "mkdir -p out/exports/s0; echo mine >out/exports/s0/u01.srt\n"
        "align 2 c out --set export.formats=srt; grep u01.srt log; rm -r out\n"
        "sed -i s/lasem/LaSem/ c/s0/u00.lab\n"
        "align 0 c out --set export.formats=all --set test.corpus=c --lm ../lm.arpa\n"
        "for in in out out/decode; do\n"
        "  for f in json srt vtt eaf; do grep -q iko $in/exports/s0/u00.$f; done\n"
        "  awk 'NR > 1 { print $1, $5, $4, $7 }' $in/words.tsv >rows; test -s rows\n"
        "  awk '{ print $1, $3, $5, $6 }' $in/words.ctm | diff - rows\n"
        "  grep -P '^s0/u00\\ts0\\t\\d+\\tiko\\tk\\t' $in/phones.tsv\n"
        "done; test $(grep -l LaSem out/*s.tsv out/exports/s0/* | wc -l) -ge 6\n"
        "test $(wc -l <out/phones.tsv) = $(($(wc -l <out/phones.ctm) + 1))\n"
        "exits 0 decode c lex heard --model m --lm ../lm.arpa --gpu no --set export.formats=vtt\n"
        "test \"$(ls heard/decode/exports/s0 | xargs)\" = 'u00.vtt u01.vtt'\n");
}

/* The turns just miss each other and both ends of the recording, which lasts 2.627 s. */
static void turns_leave_no_slivers(void **state)
{
    in_folder(
        "slivers",
        "rm c/s0/*.lab c/s0/u01.wav\n"
        "printf '%s\\n' 'File type = \"ooTextFile\"' 'Object class = \"TextGrid\"' 0 2.6268 "
        "'<exists>' 1 '\"IntervalTier\"' '\"Ann\"' 0 2.6268 2 0.001 1.2 '\"sel ame ame\"' "
        "1.202 2.6268 '\"lasem le iko\"' >c/s0/u00.TextGrid\n"
        "align 0 c out --set transcripts.verify=false\n"
        "awk '$4 == \"lasem\" && $1 == \"s0/u00#2\" && $5 >= 1.202' out/words.tsv | grep .\n");
    struct textgrid grid;
    assert_ok(textgrid_parse(read_text(scratch("slivers/out/textgrids/s0/u00.TextGrid")), "",
                             &test_arena, &grid, &test_error));
    assert_int_equal(grid.count, 3);
    assert_string_equal(grid.tiers->intervals[grid.tiers->count - 1].label, "lasem le iko");
    for (const struct tier *tier = grid.tiers + 1; tier < grid.tiers + grid.count; tier++) {
        for (int32_t i = 0; i < tier->count; i++)
            require(tier->intervals[i].end - tier->intervals[i].start >= SLIVER_SECONDS);
    }
}

static void the_summary_shortens_a_word_by_whole_characters(void **state)
{
    in_folder("summary", "printf 'ผ%.0s' $(seq 50) >>c/s0/u00.lab; align 0 c out\n"
                         "grep -F \"most often: $(printf 'ผ%.0s' $(seq 20)))\" log\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(aligning_and_decoding_give_every_format),
        cmocka_unit_test(turns_leave_no_slivers),
        cmocka_unit_test(the_summary_shortens_a_word_by_whole_characters)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
