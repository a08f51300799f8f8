/* Transcripts in every format, from whole runs. */
#include "tests/support/program.h"
#include "tests/support/scripts.h"
#include "tests/support/testing.h"

/* The first recording, whose speaker changes at 1.2 s. Cues are up to 2 s off, and overlap. */
#define WRITE_FORMATS                                                                              \
    "A='sel ame ame' B='lasem le iko'; mv c/s0/u00.wav .; rm -r c\n"                               \
    "put() { mkdir -p c/$1; cp u00.wav c/$1; f=c/$1/u00$2; shift 2; printf \"$@\" >$f; }\n"        \
    "put plain .lab \"$A $B\"\n"                                                                   \
    "put sphinx .lab \"<s> $A $B </s> (u00)\"\n"                                                   \
    "put stamps .txt \"[00:00.000 --> 00:00.500] $A\\n[00:00.500 --> 00:01.000] $B\"\n"            \
    "put labels .txt \"Ann: sel ame\\nBob: ame lasem le\\nAnn: iko\"\n"                            \
    "put srt .en.srt \"1\\n00:00:02,000 --> 00:00:03,200\\n<i>$A</i>\\n\\n"                        \
    "2\\n00:00:01,900 --> 00:00:04,600\\n$B\\n\"\n"                                                \
    "put vtt .vtt \"WEBVTT\\n\\n00:00.000 --> 00:00.300\\n<v Ann>$A\\n\\n"                         \
    "00:00.200 --> 00:00.600\\n<v Bob>$B\\n\"\n"                                                   \
    "put json .wav.json '{\"segments\": [{\"start\": 1, \"end\": 2, \"text\": \"%s\"}]}' "         \
    "\"$A $B\"\n"                                                                                  \
    "put tsv .tsv \"start\\tend\\ttext\\n0\\t2000\\t$A\\n2000\\t2100\\t$B\\n\"\n"                  \
    "put chat .cha \"@Begin\\n*PAR:\\tsel <ame> [/] ame $B . \\0250_2627\\025\\n@End\\n\"\n"       \
    "put elan .eaf \"<ANNOTATION_DOCUMENT><TIME_ORDER><TIME_SLOT TIME_SLOT_ID='a' "                \
    "TIME_VALUE='0'/><TIME_SLOT TIME_SLOT_ID='b' TIME_VALUE='2627'/></TIME_ORDER><TIER "           \
    "TIER_ID='tx' PARTICIPANT='Eve'><ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID='c' "          \
    "TIME_SLOT_REF1='a' TIME_SLOT_REF2='b'><ANNOTATION_VALUE>$A $B</ANNOTATION_VALUE>"             \
    "</ALIGNABLE_ANNOTATION></ANNOTATION></TIER></ANNOTATION_DOCUMENT>\"\n"

/* Fails unless the folder's rows of a table have the labels of the plain transcript's, within 10
 * ms.
 */
#define DEFINE_SAME                                                                                \
    "same() { for t in words phones; do\n"                                                         \
    "  grep ^plain/ out/$t.ctm >left; grep ^$1/ out/$t.ctm | paste -d' ' left - | awk '\n"         \
    "    function far(d) { return d > 0.01 || d < -0.01 }\n"                                       \
    "    $5 != $11 || far($3 - $9) || far($3 + $4 - $9 - $10) { bad = 1 }\n"                       \
    "    END { exit bad || NR < 6 }'; done; }\n"

static void every_format_gives_the_same_words_and_times(void **state)
{
    in_folder(
        "same", WRITE_FORMATS DEFINE_SAME
        "align 0 c out --set export.formats=srt\n"
        "for folder in $(ls c); do same $folder; done\n"
        "said() { awk -v id=$1/u00 '$1 == id { print $2 \":\" $3 }' out/words.tsv | xargs; }\n"
        "tiers() { grep 'name =' out/textgrids/$1/u00.TextGrid | cut -d'\"' -f2 | paste -sd,; }\n"
        "test \"$(said labels | sed 's,labels/,,g')\" = 'Ann:1 Ann:2 Bob:3 Bob:4 Bob:5 Ann:6'\n"
        "test \"$(tiers labels)\" = 'Ann - words,Ann - phones,Bob - words,Bob - phones'\n"
        "test \"$(tiers vtt) $(tiers srt)\" = \"$(tiers labels) words,phones\"\n"
        "test \"$(tiers chat) $(tiers elan)\" = 'PAR,words,phones tx,words,phones'\n"
        "said elan | grep elan/Eve:6; grep -P '\\tvtt/Ann\\+Bob\\t' out/utterances.tsv\n"
        "grep -P '^vtt/u00\\tvtt/Bob\\t6\\tiko\\tk\\t' out/phones.tsv\n"
        "grep '^Bob: lasem' out/exports/vtt/u00.srt\n");
}

/* The same sentence is said three times, a minute apart, and the second has no cue. */
static void cues_tell_which_speech_is_meant(void **state)
{
    need_program("ffmpeg");
    in_folder("sparse",
              "ffmpeg -v error -i c/s0/u00.wav -af apad=pad_dur=60 once.wav; rm -r c; mkdir c\n"
              "ffmpeg -v error -stream_loop 2 -i once.wav c/a.wav; S='sel ame ame lasem le iko'\n"
              "printf '1\\n00:00:02,000 --> 00:00:04,000\\nA: %s\\n\\n"
              "2\\n00:02:03,000 --> 00:02:05,000\\nB: %s\\n' \"$S\" \"$S\" >c/a.srt\n"
              "align 0 c out\n"
              "awk '$2 == \"A\" && $6 < 2.7 || $2 == \"B\" && $5 > 125' out/words.tsv |\n"
              "  grep -v '<noise>' >placed\n"
              "test $(wc -l <placed) = 12; grep 'B - words' out/textgrids/a.TextGrid\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_format_gives_the_same_words_and_times),
        cmocka_unit_test(cues_tell_which_speech_is_meant)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
