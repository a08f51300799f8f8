/* What each format of transcript gives as turns, and how it refuses. */
#include <sndfile.h>
#include <unistd.h>

#include "base/text.h"
#include "corpus/corpus.h"
#include "corpus/labels/timed_labels.h"
#include "corpus/transcripts/passages.h"
#include "schemas/recipe/recipe.h"
#include "tests/support/speech.h"
#include "tests/support/testing.h"

#define CUE(number, from, to) #number "\n00:00:" #from ",000 --> 00:00:" #to ",000\n"
#define VTT_CUE(from, to) "00:" #from " --> 00:" #to "\n"

static void add_words(struct buffer *out, const char *text, size_t length)
{
    char *rest = arena_strndup(&test_arena, text, length);
    for (const char *word = NULL; (word = text_next_field(&rest));)
        buffer_printf(out, " %s", word);
}

/* The turns of a file for a recording of 200 s, with " |" between them; or the error. A turn is any
 * "START-END" (but not for hints that leave out only the end), and its words, with "NAME>" before
 * each speaker's. */
static const char *turns_in(const char *path, const char *tiers)
{
    SCOPED(buffer_free) struct buffer text = {0};
    SCOPED(buffer_free) struct buffer out = {0};
    json_auto_t *listed = tiers ? json_loads(tiers, 0, NULL) : NULL;
    if (transcript_load(path, "", &text, &test_error))
        return test_error.message;
    struct transcript_file file = {path,   buffer_text(&text),  "a.wav", 200,
                                   listed, .arena = &test_arena};
    if (transcript_read(&file, &test_error))
        return test_error.message;
    for (const struct turn *t = file.turns.items; t < file.turns.items + file.turns.count; t++) {
        buffer_add_text(&out, t > file.turns.items ? " |" : "");
        if (t->tier > 0 && (t->tier != TIER_NONE || t->start > 0 || file.turns.count > 1))
            buffer_printf(&out, " %g-%g", t->start, t->end);
        if (t->change_count == 0) {
            buffer_printf(&out, t->speaker ? " %s>" : "%s", t->speaker ? t->speaker : "");
            add_words(&out, t->text, strlen(t->text));
        }
        for (int32_t i = 0; i < t->change_count; i++) {
            size_t end = i + 1 < t->change_count ? t->changes[i + 1].offset : strlen(t->text);
            buffer_printf(&out, " %s>", t->changes[i].name);
            add_words(&out, t->text + t->changes[i].offset, end - t->changes[i].offset);
        }
    }
    free(file.turns.items);
    return arena_strdup(&test_arena, buffer_text(&out) + (out.size > 0));
}

static const char *turns_of(const char *name, const char *text)
{
    return turns_in(write_text(scratch("%s", name), text), NULL);
}

/* Each case is a text and its turns. With no turns, the text must stay as it is. */
static void expect_cases(const char *name, const char *const (*cases)[2], size_t count)
{
    int wrong = 0;
    for (size_t i = 0; i < count; i++) {
        SCOPED(buffer_free) struct buffer same = {0};
        add_words(&same, cases[i][0], strlen(cases[i][0]));
        const char *turns = turns_of(name, cases[i][0]);
        if (strcmp(turns, cases[i][1] ? cases[i][1] : same.data + 1) != 0)
            print_error("case %d, of\n%s\ngave: %s\n", ++wrong, cases[i][0], turns);
    }
    assert_int_equal(wrong, 0);
}

#define expect_turns(name, ...)                                                                    \
    expect_cases(name, (const char *const[][2]){__VA_ARGS__},                                      \
                 COUNT_OF(((const char *const[][2]){__VA_ARGS__})))

static void plain_text_loses_its_time_stamps(void **state)
{
    expect_turns(
        "a.txt", {"[00:00.000 --> 00:00.800]  a b\n[00:00.800 --> 00:01.600]  c\n", "a b c"},
        {"[00:00:00.000 --> 00:00:02.000]   [BLANK_AUDIO]\n"
         "[00:00:02.000 --> 00:00:04.000]  (speaker 1) a [SPEAKER_TURN]",
         "speaker 1> a"},
        {"[0.00s -> 2.50s] a\n[2.50s -> 4.00s] (door slams)", "a [door slams]"},
        {"[00:01.000 --> 00:02.000] a [00:02.000 --> 00:03.000] b", "a b"},
        {"[01:00.000 --> 01:02.000] a", "45-77 a"},
        {"<|0.00|> a<|1.00|><|1.00|> b<|endoftext|>", "a b"},
        {"a [00:12] b (00:01:02) c #00:00:05-3# d (0:07) e", "a b c d e"},
        {"0:00\na b\n0:03\nc\n12:07\nd", "a b c d"}, {"00:01:02 a b", "a b"},
        {"00:00.000 --> 00:00.800 a\n00:00.800 --> 00:01.600 b", "a b"},
        {"0.000000\t0.800000\ta b\n0.800000\t1.600000\tc\n", "a b c"},
        {"1\n00:00:00,000 --> 00:00:01,000\na\n\n2\n00:00:01,000 --> 00:00:02,000\nb", "a b"},
        {"0:00:00.100,0:00:01.400\na\n\n0:00:01.400,0:00:03.200\nb", "a b"},
        {"[0.00s -> 2.50s] (.5) a", "(.5) a"}, {"0 3200000 a b\n", "a b"}, {"2400 8819713 a", "a"},
        {"0 46797 a", NULL}, {"2 3200000 a", NULL}, {"0 3200000 a\nb", NULL},
        {"3000001 3200001 a", NULL}, {"12:30 is the time", NULL},
        {"at (10:30) or (2.5) in the [1990s]", NULL}, {"1 2 3 go", NULL},
        {"9:00 - 10:30 is free", NULL}, {"3.5 is more", NULL}, {"2.5 3.5 and so on", NULL},
        {"08:15 is my train", NULL});
}

static void plain_text_loses_its_marks(void **state)
{
    expect_turns(
        "utt.lab", {"<s> a b </s>", "a b"}, {"<s> A THE(2) B </s> (cen1-mb)\n", "A THE B"},
        {"<S>a</S> (x)\n<s>b</s> (y)", "a b"}, {"a b (utt)", "a b"}, {"a b (spk_1)", "a b"},
        {"a b (an406-fcaw-b)", "a b"}, {"<i>a\nb</i> c &amp; d<br/>e", "a b c & d e"},
        {"<a b> [>] c [/] d <cough> e [door slams] .", "a b c d <cough> e [door slams] ."},
        {"A: &-uh a [//] b\nB: c", "A> uh a b B> c"}, {"<a b> [?] c", "a b c"}, {"in (1984)", NULL},
        {"the (B52)", NULL}, {"a (yes)", NULL}, {"a <b> c <unk> [laughs] {noise} [?]", NULL},
        {"AT&T; a < b > c", NULL}, {"ice_cream ba:l me@home R&-ish [x ray] 0", NULL});
}

static void labels_name_speakers(void **state)
{
    expect_turns("a.txt", {"A: RUBOUT G\nB: F THREE\n", "A> RUBOUT G B> F THREE"},
                 {"Ann: a\nb\nBob Lee: c\nAnn: d", "Ann> a b Bob Lee> c Ann> d"},
                 {"ann: a\nbob: b", "ann> a bob> b"}, {"Ann:\na\nBob:\nb", "Ann> a Bob> b"},
                 {"\u00c9lise : a\nOmer : b", "\u00c9lise> a Omer> b"},
                 {"\u5f20\u4e09\uff1aa\n\u674e\u56db\uff1ab", "\u5f20\u4e09> a \u674e\u56db> b"},
                 {"[SPEAKER_00]: a\n[SPEAKER_01]: b", "SPEAKER_00> a SPEAKER_01> b"},
                 {"Speaker 1 (00:03): a\nSpeaker 2 (00:05): b", "Speaker 1> a Speaker 2> b"},
                 {"[00:00:01] S1: a\n[00:00:02] S2: b", "S1> a S2> b"},
                 {"Ann Lee  0:03\na\n\nBob  0:09\nb", "Ann Lee> a Bob> b"},
                 {"**Ann:** a\n**Bob**: b", "Ann> a Bob> b"}, {"Interviewer: a", "Interviewer> a"},
                 {"JOHN (on the phone): a", "JOHN> a"}, {"[Ann] a\n[B] b", "Ann> a B> b"},
                 {"Speaker 1 [00:03]\na\n[00:05] - Speaker 2\nb", "Speaker 1> a Speaker 2> b"},
                 {"[Ann Lee] 10:00:03\na\n[Bob] 10:00:09\nb", "Ann Lee> a Bob> b"},
                 {"MAN #2: a", "MAN #2> a"}, {"a b  0:03\nc", "a b: c"}, {"x\nA: a", "> x A> a"},
                 {"A: a? B: b. Plan C: c", "A> a? B> b. Plan C: c"},
                 {"A: a\nB: b\nListen: c", "A> a B> b Listen: c"},
                 {"A: he said: go\nB: Ann: come", "A> he said: go B> Ann: come"});
}

static void a_sentence_with_a_colon_keeps_its_words(void **state)
{
    expect_turns("a.txt", {"He said: go", NULL}, {"[Music] a\n[Applause] b\nc", NULL},
                 {"[NOISE] a\n[COUGH] b", NULL}, {"Achtung: der Lappen", NULL},
                 {"RUBOUT: G M E", NULL}, {"WARNING: do not", NULL}, {"Step 1: a\nStep 2: b", NULL},
                 {"a b: c\nd e: f", NULL}, {"Listen: a\nb\nc", NULL}, {"see http://a.b", NULL},
                 {"one thing is\nsure: a\nand so is\nthis: b\nc", NULL},
                 {"Yes, Sir: a\nNo, Sir: b", NULL}, {"a\nb\nPeter: c\nd\ne\nPaul: f", NULL},
                 {"[laughs] a\n(yes) b", NULL});
}

static void subrip_is_read(void **state)
{
    expect_turns(
        "a.srt",
        {CUE(1, 01, 02) "{\\an8}<i>a</i>\n<font color=\"#fff\">b</font>\n\n" CUE(2, 02, 03) "7\n",
         "a b 7"},
        {"1\r\n0:0:1.5-->0:0:2.0 X1:1\r\n7\r\n2\r\n00:00:02,000 --> 00:00:03,000\r\nb\r\n\r\nc",
         "7 b c"},
        {CUE(1, 01, 02) "- JOHN: a\n- b\n\n" CUE(2, 02, 03) ">> MARY: c\n",
         "JOHN> a > - b MARY> c"},
        {CUE(1, 01, 02) "(door\nslams) \u266a a (b) <cough> &lt;i&gt;",
         "[door slams] a (b) <cough> <i>"},
        {CUE(1, 01, 02) "No\n\n" CUE(2, 02, 03) "No\n\n" CUE(3, 03, 04) "No way\n", "No No No way"},
        {CUE(1, 01, 02) "a\n\n" CUE(2, 01, 02) "a\n", "a"},
        {CUE(1, 01, 02) "<u>a</u> a b\n\n" CUE(2, 02, 03) "a <u>a</u> b\n\n" CUE(
             3, 03, 04) "a a b\n\n" CUE(4, 04, 05) "a a <u>b</u>\n\n" CUE(5, 05,
                                                                          06) "<u>a</u> a b\n",
         "a a b a a b"});
    assert_contains(turns_of("a.srt", "1\n00:00:01,000 --> x\na"), "a.srt:2: the cue's times");
    assert_contains(turns_of("a.srt", "\njust words"), "a.srt:2: expected a cue's times");
}

static void webvtt_is_read(void **state)
{
    expect_turns(
        "a.vtt",
        {"WEBVTT - title\nKind: captions\n\nSTYLE\n::cue { color: red }\n\nNOTE x\ny\n\nintro\n"
         "00:01.000 --> 00:02.000 align:start\n<c.red>a</c><00:01.500> b&nbsp;&#x63;&#100;\n\n"
         "NOTE z\n\nid 2\n" VTT_CUE(02.000, 03.000) "NOTE <ruby>e<rt>x</rt></ruby>",
         "a b cd NOTE e"},
        {"WEBVTT\n\n" VTT_CUE(01.000, 03.000) "<v.loud Lee, Ann &amp; Co>Note: a</v> <v "
                                              "Bob>b\n\n" VTT_CUE(02.000,
                                                                  04.000) "<v Bob>Listen: c",
         "Lee, Ann & Co> Note: a Bob> b Listen: c"},
        {"WEBVTT\n\n" VTT_CUE(01.000, 02.000) " \na<00:00:01.500><c> b</c>\n\n" VTT_CUE(02.000, 02.010) "a b\n \n\n" VTT_CUE(
             02.010,
             03.000) "a b\na<c> b</c>\n\n" VTT_CUE(03.000,
                                                   03.010) "a b\n \n\n" VTT_CUE(03.010,
                                                                                04.000) "a "
                                                                                        "b\nc\n"
                                                                                        "\n" VTT_CUE(04.000, 04.010) " \n \n\n" VTT_CUE(
                                                                                            05.000,
                                                                                            06.000) " \nc\n",
         "a b a b c c"},
        {"WEBVTT\n\n" VTT_CUE(01.000, 02.000) "a\n\n" VTT_CUE(02.000, 03.000) "a\nb\n\n" VTT_CUE(
             03.000, 04.000) "b\nc\n",
         "a b c"});
}

static void the_times_of_cues_are_hints(void **state)
{
    expect_turns(
        "a.srt", {CUE(1, 03, 05) "a\n\n" CUE(2, 02, 04) "b\n", "a b"},
        {CUE(2, 03, 05) "b\n\n" CUE(1, 02, 03) "a\n", "a b"},
        {CUE(1, 20, 21) "b\n\n" CUE(2, 02, 03) "a\n", "a b"},
        {CUE(1, 01, 02) "A: a\n\n" CUE(2, 50, 51) "b\nB: c\n", "0-17 A> a | 35-66 A> b B> c"},
        {"1\n01:00:00,000 --> 01:00:01,000\na", "a"},
        {"1\n-00:00:01,000 --> 00:03:19,000\na", "a"});
}

static void whispers_files_are_read(void **state)
{
    expect_turns(
        "a.json", {"{\"text\": \" a b\"}", "a b"},
        {"{\"text\": \"x\", \"segments\": [{\"start\": 60, \"end\": 61.5, \"text\": \" a\", "
         "\"avg_logprob\": NaN}, {\"start\": 62, \"end\": 63, \"text\": \" \\u00e9\"}]}",
         "45-78 a \u00e9"},
        {"{\"segments\": [{\"text\": \"a\", \"speaker\": \"S0\", \"words\": [{\"word\": \"a\"}]}, "
         "{\"text\": \"b\", \"speaker\": 1}]}",
         "S0> a 1> b"},
        {"{\"transcription\": [{\"offsets\": {\"from\": 60000, \"to\": 60500}, \"text\": \" a\"}, "
         "{\"offsets\": {\"from\": 60500, \"to\": 61000}, \"text\": \"b\"}, "
         "{\"offsets\": {\"from\": 61000, \"to\": 62000}, \"text\": \" c\"}]}",
         "45-77 ab c"},
        {"{\"chunks\": [{\"timestamp\": [0, null], \"text\": \"a\"}]}", "a"});
    expect_turns(
        "a.tsv", {"start\tend\ttext\n60000\t61000\t\"a\n61000\t62000\t\n\n", "45-76 \"a"},
        {"speaker\tstart\tend\ttext\nA\t60.5\t61.0\ta\nB\t61\t62\tb", "45.5-77 A> a B> b"});
    expect_turns("a.tsv", {"# Exported\nTalk\t\t\n Start \tEnd\tText\n60\t61\ta", "45-76 a"},
                 {"\"start\"\t\"end\"\t\"text\"\n\"60\"\t\"61\"\t\"a\nb\"\n", "45-76 a b"},
                 {"```tsv\nstart;end;text\n60,5;61,0;a\n```\n", "45.5-76 a"});
    expect_turns("a.csv", {"Start Time,End Time,Transcript\n0:01:00,0:01:01,a", "45-76 a"},
                 {"start,end,text\n60000,61000,\" a, b\"\n", "45-76 a, b"});
    expect_turns("a.json", {"```json\n{\"text\":\"a\",\"p\":NaN,\"q\":-Infinity}\n```", "a"});
    expect_turns("a.txt", {"```text\na\n```\n", "a"});
    assert_contains(turns_of("a.json", "{\n\"text\": \"a"), "a.json:2: the JSON is malformed");
    assert_contains(turns_of("a.tsv", "start\tend\ttext\n1 2 a"), "a.tsv:2: expected 3 columns");
}

static void chat_is_read(void **state)
{
    expect_turns(
        "a.cha",
        {"@UTF8\n@Begin\n@Participants:\tCHI Child,\n\tMOT Mother\n*CHI:\ta\n\tb . \x15"
         "100_900\x15\n"
         "%mor:\tn|x\n\ty\n*MOT:\t0 [=! nods] .\n*MOT:\tc ? \x15%snd:\"a_1\"_800_1500\x15\n"
         "*CHI:\td ! \u20222000_2500\u2022\n@End\n",
         "0.1-0.9 CHI> a b . | 2-2.5 CHI> d ! | 0.8-1.5 MOT> c ?"},
        {"*A:\ta . \x15"
         "0_900\x15\n*B:\tb .",
         "A> a . B> b ."},
        {"*A:\t+< <a <b> [!] c> [//] d [: e] [* p] (.) f (1.5) +... [+ exc]", "A> a b c d f"},
        {"*A:\t[- deu] &-uh &+fr &=laughs &*B:mhm 0is (be)cause ba:na^na@c ice+cream xxx www +/.",
         "A> uh fr because banana ice cream xxx"},
        {"*A:\t\u2308a\u2309 \u2191b \u21abc-c\u21abcat no [x 3] <d e> [x 2] 007 \u2021 f@s:eng "
         "\u2192",
         "A> a b cat no no no d e d e 007 f"},
        {"*A:\t<a b> [=! laughs] yes: c [e] .", "A> a b yes c ."});
    const char *path = write_text(scratch("a.txt"), "@Begin\n*A:\ta .\n*B:\tb .\n");
    assert_string_equal(turns_in(path, "[\"B\"]"), "B> b .");
    assert_contains(turns_of("a.cha", "@Begin\n*A:\ta\n\tb\nc"), "a.cha:4: a line of CHAT starts");
}

#define ALIGNED(id, from, to, text)                                                                \
    "<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID='" id "' TIME_SLOT_REF1='" from               \
    "' TIME_SLOT_REF2='" to "'><ANNOTATION_VALUE>" text                                            \
    "</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION>"
#define REFERRING(id, parent, text)                                                                \
    "<ANNOTATION><REF_ANNOTATION ANNOTATION_ID='" id "' ANNOTATION_REF='" parent                   \
    "'><ANNOTATION_VALUE>" text "</ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION>"
#define TIER(attributes, annotations) "<TIER " attributes ">" annotations "</TIER>"
#define ELAN(tiers)                                                                                \
    "<ANNOTATION_DOCUMENT><HEADER><MEDIA_DESCRIPTOR MEDIA_URL='a.mp4' TIME_ORIGIN='5'/>"           \
    "<MEDIA_DESCRIPTOR MEDIA_URL='a.wav' TIME_ORIGIN='1000'/></HEADER><TIME_ORDER>"                \
    "<TIME_SLOT TIME_SLOT_ID='0' TIME_VALUE='0'/><TIME_SLOT TIME_SLOT_ID='?'/>"                    \
    "<TIME_SLOT TIME_SLOT_ID='1' TIME_VALUE='1000'/><TIME_SLOT TIME_SLOT_ID='2' "                  \
    "TIME_VALUE='2000'/></TIME_ORDER>" tiers "<LINGUISTIC_TYPE LINGUISTIC_TYPE_ID='coded' "        \
    "CONTROLLED_VOCABULARY_REF='v'/></ANNOTATION_DOCUMENT>"

static void elan_is_read(void **state)
{
    static const char toolbox[] = ELAN(
        TIER("TIER_ID='ft@A' PARENT_REF='tx@A'", REFERRING("f", "t", "x y"))
            TIER("TIER_ID='ref@A'", ALIGNED("r", "0", "1", "story.1")) TIER(
                "TIER_ID='tx@A' PARENT_REF='ref@A' PARTICIPANT='Ann'", REFERRING("t", "r", "a b")));
    expect_turns(
        "a.eaf", {toolbox, "1-2 Ann> a b"},
        {ELAN(TIER("TIER_ID='A'", ALIGNED("b", "1", "2", "c") ALIGNED("a", "0", "1", "a &amp; b"))
                  TIER("TIER_ID='English' PARENT_REF='A'", REFERRING("c", "a", "x")) TIER(
                      "TIER_ID='hands' LINGUISTIC_TYPE_REF='coded'", ALIGNED("d", "0", "1", "x"))
                      TIER("TIER_ID='B'", ALIGNED("e", "0", "2", "d"))),
         "1-2 A> a & b | 2-3 A> c | 1-3 B> d"},
        {ELAN(TIER("TIER_ID='A'", ALIGNED("a", "0", "1", "")) TIER(
             "TIER_ID='w' PARENT_REF='A'", REFERRING("b", "a", "a") REFERRING("c", "a", "b"))),
         "1-2 w> a b"},
        {ELAN(TIER("TIER_ID='A'", ALIGNED("a", "0", "?", "a") ALIGNED("b", "?", "2", "b"))),
         "1-3 A> a b"},
        {ELAN(TIER("TIER_ID='Ge'", ALIGNED("a", "0", "1", "B52"))), "1-2 Ge> B52"});
    assert_string_equal(turns_in(write_text(scratch("a.eaf"), toolbox), "[\"ft@A\"]"),
                        "1-2 ft@A> x y");
    assert_contains(turns_of("a.eaf", ELAN(TIER("TIER_ID='A'", REFERRING("a", "a", "x")))),
                    "a.eaf:1: the annotation refers to");
    assert_contains(turns_of("a.eaf", "<ANNOTATION_DOCUMENT/>"), "has no words");
    assert_contains(turns_of("a.eaf", "<ANNOTATION_DOCUMENT>\n<TIER"),
                    "a.eaf:2: this is not ELAN's");
    const char *entity = arena_printf(&test_arena, "<!DOCTYPE a [<!ENTITY e SYSTEM '%s'>]>%s",
                                      write_text(scratch("other"), "words"),
                                      ELAN(TIER("TIER_ID='A'", ALIGNED("a", "0", "1", "&e;"))));
    assert_contains(turns_of("a.eaf", entity), "has a DOCTYPE");
}

/* As Praat 6.3 saves it. */
static void a_binary_textgrid_is_read(void **state)
{
#define ZERO "\0\0\0\0\0\0\0\0"
#define HALF "\x3f\xe0\0\0\0\0\0\0"
#define TWO "\x40\0\0\0\0\0\0\0"
    static const char bytes[] =
        "ooBinaryFile\x08TextGrid" ZERO TWO "\1\0\0\0\2\x0cIntervalTier\0\5words" ZERO TWO
        "\0\0\0\2" ZERO HALF "\0\4x \"y" HALF TWO "\xff\xff\0\2\0\xfc\xd8\x3d\xde\0"
        "\x08TextTier\0\1p" ZERO TWO "\0\0\0\1" HALF "\0\1m";
    const char *path = write_bytes(scratch("a.TextGrid"), bytes, sizeof bytes - 1);
    assert_string_equal(turns_in(path, NULL), "0-0.5 words> x \"y | 0.5-2 words> \u00fc\U0001f600");
    SCOPED(timed_labels_free) struct timed_labels labels = {0};
    assert_ok(timed_labels_read(path, TIER_WORDS, &labels, &test_error));
    assert_int_equal(labels.utterances.items->intervals.count, 2);
    for (size_t size = strlen("ooBinaryFile"); size < sizeof bytes - 1; size++)
        assert_contains(turns_in(write_bytes(path, bytes, size), NULL), "is cut short at byte");
}

static void each_format_has_its_limit(void **state)
{
    for (const struct transcript_format *format = TRANSCRIPT_FORMATS; format->extension; format++) {
        const char *path = write_text(scratch("huge%s", format->extension), "");
        require(truncate(path, (off_t)(format->mebibytes_max << 20) + 1) == 0);
        assert_contains(turns_in(path, NULL), "larger than the limit");
    }
    SCOPED(buffer_free) struct buffer text = {0};
    for (int i = 0; i <= TRANSCRIPT_SPEAKERS_MAX; i++)
        buffer_printf(&text,
                      "*S%d:\ta \x15"
                      "0_1\x15\n",
                      i);
    assert_contains(turns_of("a.cha", text.data), "over 1000 tiers or speakers");
    buffer_add_text(&text, "*A:\ta");
    assert_contains(turns_of("a.cha", text.data), "over 1000 speakers");
    buffer_clear(&text);
    for (int i = 0; i <= PASSAGES_MAX; i++)
        buffer_add_text(&text, "a\n");
    assert_contains(turns_of("a.txt", text.data), "over 1000000 lines");
    buffer_clear(&text);
    for (int i = 0; i <= TRANSCRIPT_NODES_MAX; i++)
        buffer_add_text(&text, i > 0 ? "<[" : "\"text\"<[");
    assert_contains(turns_of("a.json", text.data), "over 2000000 tags or objects");
    assert_contains(turns_of("a.eaf", text.data), "over 2000000 tags or objects");
    memset(buffer_extend(&text, 3 << 20), ' ', 3 << 20);
    assert_contains(turns_of("a.srt", text.data), "cannot be said in 200.00 s");
}

/* "id=text or problem;" for each utterance of the folder "side". */
static const char *pairs_found(const char *setting, bool needs_text)
{
    json_auto_t *recipe = recipe_defaults();
    struct corpus corpus = {0};
    assert_ok(recipe_assign(recipe, setting, &test_error));
    assert_ok(
        corpus_read(&(struct corpus_options){scratch("side"), recipe, .needs_text = needs_text},
                    &test_arena, &corpus, &test_error));
    const char *pairs = "";
    for (const struct corpus_item *u = corpus.items.items;
         u < corpus.items.items + corpus.items.count; u++)
        pairs = arena_printf(&test_arena, "%s%s=%s;", pairs, u->id,
                             *u->problem ? u->problem
                             : u->text   ? u->text
                                         : "");
    free(corpus.items.items);
    return pairs;
}

static void the_right_file_is_a_recordings_transcript(void **state)
{
    static const char *const recordings[] = {"a", "b", "c", "d", "d.en", "e", "f", "g"};
    static const char *const files[][2] = {{"a.txt", "txt"},
                                           {"a.srt", CUE(1, 00, 01) "srt"},
                                           {"a.json", "{"},
                                           {"b.de.srt", CUE(1, 00, 01) "de"},
                                           {"b.en-GB.sdh.srt", CUE(1, 00, 01) "en"},
                                           {"c.wav.json", "{\"text\": \"json\"}"},
                                           {"c.info.json", "{\"text\": \"info\"}"},
                                           {"d.vtt", CUE(1, 00, 01) "own"},
                                           {"d.en.srt", CUE(1, 00, 01) "other"},
                                           {"e.json", "{\"rate\": 1, \"a\": {\"text\": \"x\"}}"},
                                           {"e.tsv", "start\tend\ttext\n0\t900\ttsv"},
                                           {"f.tsv", "id\tword\tstart\tend\nf\tx\t0\t1"},
                                           {"f.json", "{\"id\": \"f\", \"utterances\": []}"},
                                           {"g.srt", CUE(1, 00, 01) "plain"},
                                           {"g.en.vtt", CUE(1, 00, 01) "en"},
                                           {"speakers.tsv", "a\tb"},
                                           {"alone.srt", CUE(1, 00, 01) "x"}};
    for (size_t i = 0; i < COUNT_OF(recordings); i++)
        write_audio(scratch("side/%s.wav", recordings[i]), arena_new(&test_arena, float, 8000),
                    8000, 1, 8000, SF_FORMAT_WAV | SF_FORMAT_PCM_16);
    for (size_t i = 0; i < COUNT_OF(files); i++)
        write_text(scratch("side/%s", files[i][0]), files[i][1]);
    assert_string_equal(pairs_found("seed=0", false),
                        "a=txt;b=de;c=json;d=own;d.en=other;e=tsv;f=;g=plain;");
    const char *pairs = pairs_found("language=en-US", true);
    assert_contains(pairs, ";b=en;");
    assert_contains(pairs, "f.json is not one");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(plain_text_loses_its_time_stamps),
                                       cmocka_unit_test(plain_text_loses_its_marks),
                                       cmocka_unit_test(labels_name_speakers),
                                       cmocka_unit_test(a_sentence_with_a_colon_keeps_its_words),
                                       cmocka_unit_test(subrip_is_read),
                                       cmocka_unit_test(webvtt_is_read),
                                       cmocka_unit_test(the_times_of_cues_are_hints),
                                       cmocka_unit_test(whispers_files_are_read),
                                       cmocka_unit_test(chat_is_read),
                                       cmocka_unit_test(elan_is_read),
                                       cmocka_unit_test(a_binary_textgrid_is_read),
                                       cmocka_unit_test(each_format_has_its_limit),
                                       cmocka_unit_test(the_right_file_is_a_recordings_transcript)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
