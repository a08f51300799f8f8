#include <sndfile.h>
#include <uchar.h>
#include <unistd.h>
#include <zlib.h>

#include "corpus/corpus.h"
#include "corpus/row_choice.h"
#include "schemas/recipe/recipe.h"
#include "tests/support/speech.h"
#include "tests/support/testing.h"

/* Each test has a folder of its own, in which these helpers work. */
static const char *folder;
static const char *layout, *remarks;

static void enter(const char *name)
{
    folder = scratch("%s", name);
}

static const char *inside(const char *name)
{
    return *name ? arena_printf(&test_arena, "%s/%s", folder, name) : folder;
}

static const char *record_as(const char *name, int channels, int format)
{
    static const float silence[2 * 16000];
    return write_audio(inside(name), silence, 16000, channels, 8000, format | SF_FORMAT_PCM_16);
}

/* Two seconds of audio for each of the names, which spaces part. */
static void record(const char *names)
{
    char *rest = arena_strdup(&test_arena, names);
    for (const char *name = NULL; (name = strsep(&rest, " "));)
        record_as(name, 1, SF_FORMAT_WAV);
}

static void put(const char *name, const char *text)
{
    write_text(inside(name), text);
}

static void put_packed(const char *name, const char *text)
{
    gzFile file = gzopen(write_text(inside(name), ""), "wb");
    require(file && gzputs(file, text) > 0 && gzclose(file) == Z_OK);
}

static const char *without_folder(const char *text)
{
    char *copy = arena_strdup(&test_arena, text);
    const char *prefix = arena_printf(&test_arena, "%s/", folder);
    for (char *at = NULL; (at = strstr(copy, prefix));)
        memmove(at, at + strlen(prefix), strlen(at + strlen(prefix)) + 1);
    return copy;
}

/* A line "id|speaker|audio start+seconds|text" or "id|problem" for each utterance, or the error. */
static const char *read_with(const char *name, bool needs_text, struct row_choice *rows)
{
    json_auto_t *recipe = recipe_defaults();
    struct corpus corpus = {0};
    SCOPED(buffer_free) struct buffer out = {0};
    if (corpus_read(&(struct corpus_options){inside(name), recipe, needs_text, .rows = rows},
                    &test_arena, &corpus, &test_error))
        buffer_add_text(&out, test_error.message);
    for (size_t i = 0; i < corpus.items.count; i++) {
        const struct corpus_item *u = &corpus.items.items[i];
        require(*u->source.file != '/' && *u->source.file != '.' && !strstr(u->source.file, "/."));
        if (*u->problem)
            buffer_printf(&out, "%s|%s\n", u->id, u->problem);
        else
            buffer_printf(
                &out, "%s|%s|%s%.*s %g+%g|%.*s\n", u->id, u->speaker, u->source.audio.path,
                u->source.audio.channel, "'''", u->source.audio.start, u->seconds,
                u->text ? (int)(strlen(u->text) - (strcspn(u->text, "\n") + 1 == strlen(u->text)))
                        : 1,
                u->text ? u->text : "-");
    }
    const char *items = without_folder(buffer_text(&out));
    buffer_clear(&out);
    remarks_write(&corpus.remarks, "It", &out);
    remarks = without_folder(buffer_text(&out));
    layout = corpus.layout;
    free(corpus.items.items);
    return items;
}

static const char *read_corpus(const char *name)
{
    return read_with(name, true, NULL);
}

static void libritts_gives_the_normalised_text_to_the_reader(void **state)
{
    enter("libritts");
    record("dev/19/198/19_198_0_1.wav dev/19/227/19_227_0_1.wav dev/x.normalized.wav");
    put("dev/19/198/19_198_0_1.normalized.txt", "chapter one");
    put("dev/19/198/19_198_0_1.original.txt", "Chapter 1");
    put("dev/19/198/19_198.trans.tsv", "19_198_0_1\tChapter 1\tchapter one\n");
    put("dev/19/227/19_227_0_1.original.txt", "Two");
    put("dev/x.normalized.txt", "level");
    put("SPEAKERS.txt", "19 | F");
    assert_string_equal(read_corpus(""),
                        "dev/19/198/19_198_0_1|dev/19|dev/19/198/19_198_0_1.wav 0+2|chapter one\n"
                        "dev/19/227/19_227_0_1|dev/19|dev/19/227/19_227_0_1.wav 0+2|Two\n"
                        "dev/x.normalized|dev|dev/x.normalized.wav 0+2|level\n");
    assert_string_equal(layout, "LibriTTS");
}

static void timit_loses_its_sample_numbers_and_its_copies(void **state)
{
    enter("timit");
    record_as("DR1/FCJF0/SA1.WAV", 1, SF_FORMAT_NIST);
    record("DR1/FCJF0/SA1.WAV.wav dr1/mdab0/sa1.wav sums.wav");
    put("DR1/FCJF0/SA1.TXT", "0 16000 She had.\n");
    put("DR1/FCJF0/SA1.PHN", "0 3050 h#\n");
    put("dr1/mdab0/sa1.txt", "0 16000 Your suit.\n");
    put("sums.txt", "0 1200 are numbers");
    put("DOC/PROMPTS.TXT", "She had. (sa1)\n");
    assert_string_equal(read_corpus(""),
                        "DR1/FCJF0/SA1|DR1/FCJF0|DR1/FCJF0/SA1.WAV 0+2|She had.\n"
                        "dr1/mdab0/sa1|dr1/mdab0|dr1/mdab0/sa1.wav 0+2|Your suit.\n"
                        "sums||sums.wav 0+2|0 1200 are numbers\n");
    assert_string_equal(layout, "TIMIT");
}

static void ljspeech_keeps_quotes_that_span_its_rows(void **state)
{
    enter("lj");
    record("wavs/L1.wav wavs/L2.wav wavs/L3.wav wavs/L4.wav");
    put("metadata.csv",
        "L1|\"In 1|\"In one\nL2|so, on|so, on\nL3|he said\"|he said\"\nL4|raw text|\n");
    const char *expected = "L2||wavs/L2.wav 0+2|so, on\nL3||wavs/L3.wav 0+2|he said\"\n"
                           "L4||wavs/L4.wav 0+2|raw text\n";
    assert_contains(read_corpus(""), "L1||wavs/L1.wav 0+2|\"In one\n");
    assert_contains(read_corpus("metadata.csv"), expected);
    assert_contains(layout, "LJSpeech (metadata.csv");
}

#define VOICE_HEAD "client_id\tpath\tsentence_id\tsentence\tup_votes\n"

static void common_voice_is_its_validated_table_unless_another_is_named(void **state)
{
    enter("voice");
    record("en/clips/a.wav en/clips/b.wav en/clips/c.wav en/clips/d.wav");
    put("en/validated.tsv", VOICE_HEAD "y\ta.mp3\t1\t\"Open\t2\nx\tb.wav\t2\tshut\"\t2\n"
                                       "x\tc.wav\t3\t\"A \"\"b\"\"\"\t2\n");
    put("en/invalidated.tsv", VOICE_HEAD "z\td.wav\t4\tno\t0\n");
    put("en/clip_durations.tsv", "clip\tduration[ms]\na.mp3\t2000\n");
    assert_string_equal(read_corpus("en"), "b|x|en/clips/b.wav 0+2|shut\"\n"
                                           "c|x|en/clips/c.wav 0+2|A \"b\"\n"
                                           "a|y|en/clips/a.wav 0+2|\"Open\n");
    assert_contains(layout, "Common Voice (validated.tsv");
    assert_contains(remarks, "invalidated.tsv");
    assert_contains(remarks, "in no table that was read, passed over: 1 (clips/d.wav)");
    assert_string_equal(read_corpus(""), read_corpus("en"));
    assert_string_equal(read_corpus("en/invalidated.tsv"), "d|z|en/clips/d.wav 0+2|no\n");
}

static void sphinx_pairs_its_two_lists(void **state)
{
    enter("sphinx");
    record("wav/s1/u.wav wav/s2/u.wav wav/s2/v.wav wav/s2/w.wav wav/s3/t.wav");
    put("etc/db_train.fileids", "s1/u\ns2/u\ns2/v\ns2/w\n");
    put("etc/db_train.transcription",
        "<s> A(2) <sil> B </s> (u)\n<s> ++NOISE++ C </s> (u)\nD (w)\n");
    put("etc/db_test.fileids", "s3/t\n");
    put("etc/db_test.transcription", "E (t)\n");
    assert_string_equal(read_corpus(""),
                        "s1/u|s1|wav/s1/u.wav 0+2|A B\ns2/u|s2|wav/s2/u.wav 0+2|[NOISE] C\n"
                        "s2/v|etc/db_train.fileids:3: 's2/v' has no transcript; write what is said "
                        "in it, or drop the line\n"
                        "s2/w|s2|wav/s2/w.wav 0+2|D\ns3/t|s3|wav/s3/t.wav 0+2|E\n");
    assert_string_equal(read_corpus("etc/db_test.fileids"), "s3/t|s3|wav/s3/t.wav 0+2|E\n");
}

static void nemo_has_offsets_and_a_bad_line_costs_itself(void **state)
{
    enter("nemo");
    record("audio/a.wav audio/b.wav");
    put("lists/train.json",
        arena_printf(
            &test_arena,
            "{\"audio_filepath\": \"%s\", \"duration\": 1.99, \"text\": \"x\u2028y\"}\n{\"audio\n"
            "{\"audio_filepath\": \"audio/b.wav\", \"offset\": 0.5, \"duration\": 1, \"text\": "
            "\"z\", \"speaker\": 7}\n"
            "{\"audio_filepath\": \"https://localhost/c.wav\", \"text\": \"z\"}\n",
            inside("audio/a.wav")));
    const char *items = read_corpus("lists/train.json");
    assert_contains(items, "audio/a|audio|audio/a.wav 0+2|x\u2028y\n");
    assert_contains(items, "audio/b_0000500-0001500|7|audio/b.wav 0.5+1|z\n");
    assert_contains(items, "|lists/train.json:2: not a JSON object: ");
    assert_contains(items,
                    "train.json:4: 'https://localhost/c.wav' is a URL, which is never opened");
    assert_contains(layout, "NeMo");
    assert_int_equal(count_of(read_corpus(""), "\n"), 4);
}

#define STEREO                                                                                     \
    "{\"id\": \"r\", \"sources\": [{\"type\": \"file\", \"channels\": [0, 1], \"source\": "        \
    "\"r.wav\"}]}"
#define SUPERVISION(id, recording, more)                                                           \
    "{\"id\": \"" id "\", \"recording_id\": \"" recording "\", \"start\": 0.5, \"duration\": 1, "  \
    "\"text\": \"t\"" more "}"

static void lhotse_joins_its_manifests_and_runs_nothing(void **state)
{
    enter("lhotse");
    record_as("r.wav", 2, SF_FORMAT_WAV);
    put_packed("x_recordings_all.jsonl.gz",
               arena_printf(&test_arena,
                            STEREO "\n{\"id\": \"c\", \"sources\": [{\"type\": \"command\", "
                                   "\"channels\": [0], \"source\": \"touch %s\"}]}\n",
                            inside("ran")));
    put("x_supervisions_all.jsonl",
        SUPERVISION("../../u", "r", ", \"channel\": 1, \"speaker\": \"s\"") "\n" SUPERVISION(
            "v", "c", "") "\n" SUPERVISION("w", "lost", "") "\n");
    put_packed("cuts.jsonl.gz",
               "{\"id\": \"k\", \"start\": 0.25, \"duration\": 1.5, \"recording\": " STEREO
               ", \"supervisions\": [" SUPERVISION("u", "r", ", \"channel\": 0") "]}\n");
    const char *items = read_corpus("");
    assert_contains(items, "../../u|s|r.wav'' 0.5+1|t\n");
    assert_contains(items, "v|x_supervisions_all.jsonl:2: its recording is a command");
    assert_contains(items, "jsonl:3: x_recordings_all.jsonl.gz has no recording 'lost'");
    assert_int_equal(count_of(items, "\n"), 3);
    assert_int_equal(access(inside("ran"), F_OK), -1);
    assert_string_equal(read_corpus("x_recordings_all.jsonl.gz"), items);
    assert_string_equal(read_corpus("cuts.jsonl.gz"), "u||r.wav' 0.75+1|t\n");
}

static void a_spreadsheet_is_read_however_it_was_saved(void **state)
{
    static const char *const forms[] = {
        "file,text,speaker\nrec/a.wav,\"one, two\",s\nrec/b.wav,three,t\n",
        "\xef\xbb\xbfsep=;\r\nSpeaker ID;Transcription;File Name\r\ns;one, "
        "two;rec\\a.wav\r\nt;three;.\\rec\\b\r\n;;\r\n\r\n",
        "My recordings\n\nPATH\tSPEAKER\tSENTENCE\t\nC:\\Users\\me\\rec\\A.WAV\ts\tone, "
        "two\t\nC:\\old\\b.wav\tt\tthree\t\n",
        "\"file\"\t\"speaker\"\t\"text\"\n\"1\"\t\"rec/a.wav\"\t\"s\"\t\"one, "
        "two\"\n\"2\"\t\"rec/b.wav\"\t\"t\"\t\"three\"\n",
        "```csv\nfile,text,speaker\nrec/a.wav,\"one, two\",s\nrec/b.wav,three,t\n```\n",
        "id, speaker, Aufnahme, text\n1, s, rec/a.wav, one, two\n2, t, rec/b.wav, three",
        "{\"file_name\": \"rec/a.wav\", \"transcription\": \"one, two\", \"speaker_id\": \"s\"}\n"
        "{\"audio\": {\"path\": \"rec/b.wav\"}, \"sentence\": \"three\", \"speaker\": \"t\"}\n"};
    static const char16_t wide[] =
        u"\ufefffile\ttext\tspeaker\r\nrec/a.wav\t\"one, two\"\ts\r\nrec/b.wav\tthree\tt\r\n";
    enter("sheet");
    record("rec/a.wav rec/b.wav");
    for (size_t i = 0; i <= COUNT_OF(forms); i++) {
        if (i < COUNT_OF(forms))
            put("list.csv", forms[i]);
        else
            write_bytes(inside("list.csv"), wide, sizeof wide - sizeof *wide);
        const char *items = read_corpus("");
        assert_string_equal(items, read_corpus("list.csv"));
        assert_string_equal(items, "rec/a|s|rec/a.wav 0+2|one, two\nrec/b|t|rec/b.wav 0+2|three\n");
    }
}

static void a_bad_row_is_named_and_costs_itself(void **state)
{
    static const char table[] =
        "file,text,start,end\ns1/a.wav,\"two\nlines\",\"0,5\",0:01.5\ns1/b.wav,\"open,,\ns2/"
        "a.wav,lost,,\n"
        "s1/c.wav,caf\xe9,,\ns1/d.wav,x,soon,1\ns1/e.wav,x,1,0.5\ns1/f.wav,x,1,9\n,x,,\n"
        "s1/g.wav,x,,\ns1/g.wav,y,,\ns1/h.wav,x,,\ns1/h.wav,x,,\ns1/i.wav,x\0y,,\ns1/"
        "j.wav,x,y,1,2\n";
    enter("bad");
    record("s1/a.wav s1/b.wav s1/c.wav s1/d.wav s1/e.wav s1/f.wav s1/g.wav s1/h.wav s1/i.wav "
           "s1/j.wav");
    write_bytes(inside("t.csv"), table, sizeof table - 1);
    const char *items = read_corpus("t.csv");
    assert_contains(items, "s1/a_0000500-0001500|s1|s1/a.wav 0.5+1|two\nlines\n");
    assert_contains(items, "s1/b|s1|s1/b.wav 0+2|\"open\n");
    assert_contains(items, "s2/a|t.csv:5: there is no recording 's2/a.wav'; put it below");
    assert_contains(items, "s1/c|t.csv:6: not UTF-8; save the file as UTF-8, or name its encoding");
    assert_contains(items, "t.csv:7: 'soon' is not a time; write seconds");
    assert_contains(items, "t.csv:8: it does not end after it starts");
    assert_contains(items, "t.csv:9: its times reach 9.00 s");
    assert_contains(items, "t.csv:10|t.csv:10: it names no recording");
    assert_contains(items, "s1/g|t.csv:11: 's1/g' is also at t.csv:12; drop one");
    assert_int_equal(count_of(items, "s1/h|s1|s1/h.wav 0+2|x\n"), 1);
    assert_contains(items, "t.csv:15: not UTF-8");
    assert_contains(items, "t.csv:16: it has more cells than the table's 4 columns");
}

static void one_list_serves_recordings_in_any_folder(void **state)
{
    static const char *const forms[] = {"a one two three\n\nb four, five\n",
                                        "a.wav\tone two three\nb.wav\tfour, five\n",
                                        "a: one two three\nb: four, five\n",
                                        "a.wav,one two three\nb.wav,four, five\n",
                                        "Datei;Satz\na;one two three\nb;four, five\n",
                                        "a|1 2 3|one two three\nb|4, 5|four, five\n"};
    enter("list");
    record("s/a.wav t/b.wav");
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        put("all.txt", forms[i]);
        assert_string_equal(read_corpus(""),
                            "a|s|s/a.wav 0+2|one two three\nb|t|t/b.wav 0+2|four, five\n");
    }
    const char *longer = "b|four\n";
    for (int i = 0; i < 60; i++)
        longer = arena_printf(&test_arena, "absent%d|x\n%s", i, longer);
    put("all.txt", longer);
    assert_contains(read_corpus("all.txt"), "b|t|t/b.wav 0+2|four\n");
    put("all.txt", "a one\n");
    assert_contains(read_corpus(""),
                    "all.txt has no recording; add an audio file of the same name, or if it lists");
    record("t/a.wav");
    assert_contains(read_corpus("all.txt"), "all.txt:1: several recordings are named 'a'");
    put("all.txt", "file,speaker,text\na,s,one\na,t,two\n");
    assert_string_equal(read_corpus("all.txt"), "s/a|s|s/a.wav 0+2|one\nt/a|t|t/a.wav 0+2|two\n");
}

static void each_folder_may_have_its_table(void **state)
{
    enter("splits");
    record("train/1.wav test/1.wav");
    put("train/metadata.csv", "file_name,transcription\n");
    put("train/1.csv", "file,take,Wortlaut\n1.wav,b,one of three\n");
    put("test/metadata.csv", "file_name,transcription\n1.wav,two\n");
    assert_string_equal(
        read_corpus(""),
        "test/1|test|test/1.wav 0+2|two\ntrain/1|train|train/1.wav 0+2|one of three\n");
}

static void other_tables_leave_a_folder_as_it_is(void **state)
{
    enter("ordinary");
    record("a.wav b.wav c.wav");
    put("speakers.csv", "file,speaker,notes\na.wav,Ann Lee,has a bad cold\n");
    put("utt2spk.txt", "a ann\nb bob\n");
    put("words.tsv", "id\tspeaker\tposition\tword\tstart\tend\na\t\t1\tno\t0\t1\n");
    put("utterances.tsv",
        "id\tstatus\treason\tspeaker\twords\trecording\tstart\tnote\na\taligned\t\t\t1\ta\t0\t\n");
    put("decode/text", "a what was heard\nb what was heard\n");
    assert_contains(read_with("", false, NULL), "a||a.wav 0+2|-\nb||b.wav 0+2|-\nc||c.wav 0+2|-\n");
    put("metadata.csv", "file,text\na.wav,row\nb.wav,row\n");
    put("a.lab", "own");
    assert_string_equal(read_with("", false, NULL),
                        "a||a.wav 0+2|own\nb||b.wav 0+2|row\nc||c.wav 0+2|-\n");
    put("c.lab", "own");
    assert_contains(read_corpus(""), "b|b.wav has no transcript");
    assert_string_equal(read_corpus("metadata.csv"), "a||a.wav 0+2|row\nb||b.wav 0+2|row\n");
    assert_contains(read_corpus("speakers.csv"),
                    "speakers.csv:1: no column is the transcript's; name it 'text'");
    assert_string_equal(read_with("speakers.csv", false, NULL), "a|Ann Lee|a.wav 0+2|-\n");
}

static void one_recording_is_a_corpus(void **state)
{
    enter("single");
    record("talk.wav talk.flac other.wav");
    put("talk.txt", "hello");
    assert_string_equal(read_corpus("talk.flac"), "talk||talk.flac 0+2|hello\n");
    assert_contains(read_corpus("other.wav"), "other.wav has no transcript");
    assert_contains(read_corpus("talk.txt"), "talk.txt is not a folder, a recording or a table");
}

static void ranges_of_rows_add_up_to_the_whole(void **state)
{
    enter("ranges");
    record("a.wav b.wav c.wav d.wav");
    put("t.csv", "file,speaker,text\nd.wav,x,1\na.wav,y,2\nb.wav,x,3\nd.wav,y,4\nc.wav,y,5\n");
    SCOPED(row_choice_free) struct row_choice first = {.range.to = "y"};
    SCOPED(row_choice_free) struct row_choice second = {.range.from = "y"};
    const char *parts = arena_printf(&test_arena, "%s%s", read_with("", true, &first),
                                     read_with("", true, &second));
    assert_string_equal(parts, read_corpus(""));
    assert_int_equal(count_of(parts, "is also at"), 2);
}

static void an_endless_line_is_refused(void **state)
{
    static char block[1 << 20];
    enter("endless");
    memset(block, 'x', sizeof block);
    gzFile file = gzopen(write_text(inside("m.jsonl.gz"), ""), "wb1");
    for (int i = 0; i < 66; i++)
        gzwrite(file, block, sizeof block);
    gzclose(file);
    assert_contains(read_corpus("m.jsonl.gz"), "m.jsonl.gz:1: the line is over 64 MiB");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(libritts_gives_the_normalised_text_to_the_reader),
        cmocka_unit_test(timit_loses_its_sample_numbers_and_its_copies),
        cmocka_unit_test(ljspeech_keeps_quotes_that_span_its_rows),
        cmocka_unit_test(common_voice_is_its_validated_table_unless_another_is_named),
        cmocka_unit_test(sphinx_pairs_its_two_lists),
        cmocka_unit_test(nemo_has_offsets_and_a_bad_line_costs_itself),
        cmocka_unit_test(lhotse_joins_its_manifests_and_runs_nothing),
        cmocka_unit_test(a_spreadsheet_is_read_however_it_was_saved),
        cmocka_unit_test(a_bad_row_is_named_and_costs_itself),
        cmocka_unit_test(one_list_serves_recordings_in_any_folder),
        cmocka_unit_test(each_folder_may_have_its_table),
        cmocka_unit_test(other_tables_leave_a_folder_as_it_is),
        cmocka_unit_test(one_recording_is_a_corpus),
        cmocka_unit_test(ranges_of_rows_add_up_to_the_whole),
        cmocka_unit_test(an_endless_line_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
