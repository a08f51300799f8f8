/* The same speech in every layout, aligned by the program. */
#include "tests/support/service.h"

/* Lays one speaker's recordings out in every way, below $1/as. */
static const char LAY_OUT[] =
    "set -e; from=$1/main/corpus/s0; mkdir $1/as; cd $1/as\n"
    "mkdir -p plain ls/1/2 tts/1/2 timit/S lj/wavs cv/clips sphinx/etc sphinx/wav nemo/audio "
    "lhotse sheet/sounds list cache one\n"
    "printf 'client_id\\tpath\\tsentence\\n' >cv/validated.tsv\n"
    "printf 'sep=;\\r\\nText;File\\r\\n' >sheet/list.csv\n"
    "for n in 0 1 2; do u=u0$n; w=$from/$u.wav; t=$(cat $from/$u.lab)\n"
    "  cp $w $from/$u.lab plain\n"
    "  cp $w ls/1/2/1-2-$n.wav; echo \"1-2-$n $t\" >>ls/1/2/1-2.trans.txt\n"
    "  cp $w tts/1/2/1_2_$n.wav; echo \"$t\" >tts/1/2/1_2_$n.normalized.txt\n"
    "  cp $w timit/S/SX$n.WAV; echo \"0 12345 $t\" >timit/S/SX$n.TXT\n"
    "  cp $w lj/wavs; echo \"$u|\\\"1|\\\"$t\" >>lj/metadata.csv\n"
    "  cp $w cv/clips; printf 'x\\t%s\\t\"%s\\n' $u.wav \"$t\" >>cv/validated.tsv\n"
    "  cp $w sphinx/wav; echo $u >>sphinx/etc/a.fileids\n"
    "  echo \"<s> $t </s> ($u)\" >>sphinx/etc/a.transcription\n"
    "  cp $w nemo/audio\n"
    "  echo '{\"audio_filepath\": \"audio/'$u'.wav\", \"text\": \"'$t'\"}' >>nemo/a.json\n"
    "  span='\"start\": 0, \"duration\": '$(awk -F '\\t' -v id=s0/$u '$1 == id { print $5 + 0.001 "
    "}' "
    "$1/trained/utterances.tsv)\n"
    "  echo '{\"id\": \"c'$n'\", '$span', \"recording\": {\"id\": \"r'$n'\", \"sources\": "
    "[{\"type\": "
    "\"file\", \"source\": \"'$w'\"}]}, \"supervisions\": [{\"id\": \"'$u'\", '$span', \"text\": "
    "\"'$t'\"}]}' | gzip >>lhotse/cuts.jsonl.gz\n"
    "  cp $w sheet/sounds; printf '\"%s\";%s\\r\\n' \"$t\" $u >>sheet/list.csv\n"
    "  cp $w list; echo \"$u $t\" >>list/transcripts.txt\n"
    "done\n"
    "cp $w cache/blob; ln -s ../cache/blob one/talk.wav; cp $from/$u.lab one/talk.txt\n";

static struct speech speech;
static const char *model;

/* Each word with its start and end, without the ids, which differ. */
static const char *times_of(const char *out)
{
    struct outcome cut =
        script_run(arena_printf(&test_arena, "cut -d ' ' -f 3-5 %s/words.ctm", out));
    require(cut.status == 0 && *cut.output);
    return cut.output;
}

static const char *align(const char *corpus)
{
    static int count;
    const char *out = scratch("out%d", count++);
    drover_exits(0, "align", scratch("as/%s", corpus), speech.lexicon, out, "--model", model,
                 "--workers", "1", "--gpu", "no");
    return out;
}

static const char *prepare(void)
{
    static const char *expected;
    if (expected)
        return expected;
    speech = speech_make("main", 2, 12, 1);
    drover_exits(0, "run", small_recipe(&speech), "--out", scratch("trained"), "--set",
                 "final_model=gmm", "--gpu", "no");
    model = scratch("trained/model.drover");
    struct outcome made = script_run(LAY_OUT);
    if (made.status != 0)
        fail_test("%s", made.output);
    return expected = times_of(align("plain"));
}

static void every_layout_is_named_and_gives_the_same_times(void **state)
{
    static const char *const layouts[][2] = {
        {"ls", "LibriSpeech"},  {"tts", "LibriTTS"},  {"timit", "TIMIT"}, {"lj", "LJSpeech"},
        {"cv", "Common Voice"}, {"sphinx", "Sphinx"}, {"nemo", "NeMo"},   {"lhotse", "lhotse"},
        {"sheet", "a CSV"},     {"list", "a list of"}};
    const char *expected = prepare();
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        assert_contains(drover_exits(0, "check", scratch("as/%s", layouts[i][0]), speech.lexicon),
                        arena_printf(&test_arena, "Layout: %s", layouts[i][1]));
        assert_string_equal(times_of(align(layouts[i][0])), expected);
    }
}

static void one_recording_is_aligned_through_its_link(void **state)
{
    prepare();
    assert_contains(read_text(output_file(align("one/talk.wav"), "textgrids/talk.TextGrid")),
                    "phones");
}

static void a_worker_is_sent_what_lies_beside_a_named_table(void **state)
{
    const char *expected = prepare();
    const char *recipe =
        write_text(scratch("as/both.yaml"),
                   arena_printf(&test_arena,
                                "corpus: sheet/list.csv\nlexicon: %s\nmodel: %s\njobs: {files: 2}\n"
                                "test: {corpus: cv/validated.tsv, lm: %s}\n",
                                speech.lexicon, model, speech_make_lm("lm.arpa")));
    struct service s = service_start("state");
    pid_t worker = worker_start(&s, "worker.log", "--slots", "1", "--files", "fetch");
    drover_exits(0, "submit", recipe, "--out", scratch("served"), "--wait");
    assert_string_equal(times_of(scratch("served")), expected);
    assert_contains(read_text(scratch("served/decode/words.ctm")), "u02 1 ");
    stop_cleanly(worker);
    service_stop(&s);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_layout_is_named_and_gives_the_same_times),
        cmocka_unit_test(one_recording_is_aligned_through_its_link),
        cmocka_unit_test(a_worker_is_sent_what_lies_beside_a_named_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
