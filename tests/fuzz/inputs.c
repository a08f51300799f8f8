/* Every parser of users' files. The variable PARSER names one, and each input is such a file. */
#include <sndfile.h>

#include "base/files/file.h"
#include "base/files/text_file.h"
#include "corpus/corpus.h"
#include "corpus/kaldi/example.h"
#include "corpus/kaldi/table.h"
#include "corpus/labels/timed_labels.h"
#include "graph/lm/arpa.h"
#include "lexicon/lexicon_file.h"
#include "lexicon/transcript.h"
#include "schemas/recipe/recipe.h"
#include "tests/fuzz/fuzzer.h"
#include "tests/support/speech.h"
#include "tests/support/testing.h"

static const struct optionals OPTIONALS = {
    2,
    (struct optional_symbol[]){{"silence", "sil", "<silence>", 0.5, false},
                               {"noise", "nsn", "<noise>", 0.1, false}},
    "spn"};

static const char *folder, *path, *seeds;
static json_t *defaults;
static struct arena arena;

static void seed_bytes(const void *data, size_t size)
{
    static int count;
    write_bytes(arena_printf(&test_arena, "%s/seed%d", seeds, count++), data, size);
}

#define SEED(literal) seed_bytes(literal, sizeof(literal) - 1)

static void seed_audio(void)
{
    static const int formats[] = {
        SF_FORMAT_WAV | SF_FORMAT_PCM_16,          SF_FORMAT_NIST | SF_FORMAT_ULAW,
        SF_FORMAT_FLAC | SF_FORMAT_PCM_16,         SF_FORMAT_OGG | SF_FORMAT_OPUS,
        SF_FORMAT_MPEG | SF_FORMAT_MPEG_LAYER_III, SF_FORMAT_WAV | SF_FORMAT_IMA_ADPCM};
    static const float silence[800];
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        write_audio(arena_printf(&test_arena, "%s/seed%zu", seeds, i), silence, 400, 2, 8000,
                    formats[i]);
    /* Matroska, for FFmpeg: one track of 8-bit samples, and two blocks with a gap between them. */
    SEED(
        "\x1a\x45\xdf\xa3\x8b\x42\x82\x88matroska\x18\x53\x80\x67\xff"
        "\x16\x54\xae\x6b\xa6\xae\xa4\xd7\x81\x01\x83\x81\x02\x86\x8d"
        "A_PCM/INT/LIT"
        "\xe1\x8d\xb5\x84\x45\xfa\x00\x00\x9f\x81\x01\x62\x64\x81\x08"
        "\x1f\x43\xb6\x75\x97\xe7\x81\x00\xa3\x88\x81\x00\x00\x80wxyz\xa3\x88\x81\x01\x00\x80wxyz");
}

static void parse_audio(void)
{
    struct audio_header header;
    struct audio audio = {0};
    if (audio_probe(&(struct audio_source){.path = path}, &header, &test_error) == 0 &&
        header.seconds < 60)
        audio_read(&(struct audio_source){.path = path, .start = 0.01}, 8000, &audio, &test_error);
    free(audio.samples.items);
}

static void seed_lexicon(void)
{
    SEED(";;; c\r\nl' 0.5 l # c\na(2)\t1\t0.1\t1\t1\ta\n\\'e\\344 [x] 1 sp\n# l\n'a a\n[x y] "
         "l'a'a-b,\"a\" <unk> 3.5\n");
}

/* The file is its own transcript. */
static void parse_lexicon(void)
{
    struct lexicon lexicon = {0};
    struct lexicon_report report = {0};
    struct buffer text = {0};
    bool failed = lexicon_read_file(&lexicon, (struct lexicon_source){path, "", NUMBERS_AUTO},
                                    &OPTIONALS, &report, &test_error);
    if ((!failed || report.problems.size > 0) &&
        text_read_valid_file(path, "gbk", 1 << 20, &text, &test_error) == 0) {
        struct vocabulary *vocabulary = vocabulary_new(&lexicon, &OPTIONALS, "");
        transcript_parse(text.data, vocabulary, &arena);
        vocabulary_free(vocabulary);
    }
    buffer_free(&text);
    lexicon_report_free(&report);
    lexicon_free(&lexicon);
}

static void parse_corpus(void)
{
    struct corpus corpus = {0};
    corpus_read(&(struct corpus_options){folder, defaults, .needs_text = true}, &arena, &corpus,
                &test_error);
    free(corpus.items.items);
}

static void seed_textgrid(void)
{
    SEED("\"ooTextFile\" \"TextGrid\" 0 1 <exists> 3 \"IntervalTier\" \"A - words\" 0 1 2 0 .5 "
         "\"a\"\"\" .5 1 \"b\" "
         "\"TextTier\" \"p\" 0 1 1 [1] .2 \"m\" ! c\n\"IntervalTier\" \"B\" 0 1 1 0 1 \"c d\"");
#define SPAN "\0\0\0\0\0\0\0\0\x3f\xf0\0\0\0\0\0\0"
    SEED("ooBinaryFile\x08TextGrid" SPAN "\1\0\0\0\2\x0cIntervalTier\0\1A" SPAN "\0\0\0\1" SPAN
         "\xff\xff\0\1\xd8\x3d\xde\0\x08TextTier\0\0" SPAN "\0\0\0\0");
}

static void seed_text(void)
{
    SEED("<s> a(2) </s> (r)\nA: <a b> [/] &-c [x 2] d. B: <i>e</i> &amp; #0:00:05-3#\nAnn Lee  "
         "0:03\n"
         "**Ann:** f (0:07) <|1.00|>\nAnn (x): g\n- h\n");
    SEED("[00:00.000 --> 00:00.500] (speaker 1) a\n0.5\t0.9\t(b) \u266a\n00:01.0 - 00:02.0 "
         "c\uff1ad\n");
}

static void seed_elan(void)
{
    SEED("<ANNOTATION_DOCUMENT><HEADER><MEDIA_DESCRIPTOR MEDIA_URL='r.wav' "
         "TIME_ORIGIN='1'/></HEADER>"
         "<TIME_ORDER><TIME_SLOT TIME_SLOT_ID='a' TIME_VALUE='0'/><TIME_SLOT TIME_SLOT_ID='b'/>"
         "</TIME_ORDER><TIER TIER_ID='A'><ANNOTATION><X ANNOTATION_ID='c' TIME_SLOT_REF1='a' "
         "TIME_SLOT_REF2='b'><ANNOTATION_VALUE>s.1</ANNOTATION_VALUE></X></ANNOTATION></TIER>"
         "<TIER TIER_ID='words' PARENT_REF='A' PARTICIPANT='B' LINGUISTIC_TYPE_REF='t'><ANNOTATION>"
         "<X ANNOTATION_ID='d' ANNOTATION_REF='c'><ANNOTATION_VALUE>a</ANNOTATION_VALUE></X>"
         "</ANNOTATION></TIER><LINGUISTIC_TYPE LINGUISTIC_TYPE_ID='u' "
         "CONTROLLED_VOCABULARY_REF='v'/>"
         "</ANNOTATION_DOCUMENT>");
}

static void seed_chat(void)
{
    SEED("@Begin\n*A:\t+< <a <b> [!] c> [x 2] &=d (e)f@g\n\t\u21abh\u21abi (.) . \0250_500\025\n"
         "%mor:\tx\n*B:\tj+k 0l www \u2022400_900\u2022\n");
}

static void seed_subtitles(void)
{
    SEED("WEBVTT\n\nNOTE a\n\nid\n00:00.000 --> 00:00.500 line:0\n<v A&#66;>a<0:00.2><c> b</c>\n\n"
         "00:00.500 --> 00:00.510\na b\n<ruby>c<rt>d</rt></ruby>\n");
    SEED("2\n00:00:00,500 --> 00:00:00,900\n{\\an8}<u>a</u> (b)\n\n1\n00:00:00,900 --> "
         "00:00:01,000\n"
         "a <u>(b)</u>\n- C: d\\Ne\n");
}

static void seed_whisper_json(void)
{
    SEED("{\"segments\": [{\"start\": 0, \"end\": NaN, \"text\": \"a\", \"speaker\": 1}, "
         "{\"timestamp\": [0, 1], \"text\": \"b\", \"speaker\": \"A\"}]}");
    SEED("[{\"offsets\": {\"from\": 0, \"to\": 9}, \"text\": \" a\"}, {\"offsets\": {\"to\": 10}, "
         "\"text\": \"b\"}]");
}

static void seed_whisper_tsv(void)
{
    SEED("start\tend\tspeaker\ttext\n0\t500\tA\ta\n500\t900\t\tb\n");
}

static void seed_segments(void)
{
    SEED("u r 0 -1\nv r 0.1 0.5 1\nu r 0 1\n");
}

static void seed_scp(void)
{
    SEED("u a.ark:2[0:1,0:2]\nv a.ark:2\nw cat |\n");
}

static void seed_table(void)
{
    for (enum matrix_form form = FORM_BINARY; form <= FORM_CM3; form++) {
        struct buffer out = {0};
        buffer_add_text(&out, "a ");
        matrix_write(&out, (float[]){1, 2, 3, 4}, 2, 2, form);
        buffer_add_text(&out, "b ");
        integers_write(&out, (int32_t[]){1, 2}, 2, form);
        seed_bytes(out.data, out.size);
        buffer_free(&out);
    }
    SEED("e <Nnet3Eg> <NumIo> 3 <NnetIo> input <I1V> 1 <I1> 0 0 0 [ 0 ]\n</NnetIo> <NnetIo> "
         "ivector <I1V> 1 <I1> 0 0 0 [ 1 ] "
         "</NnetIo> <NnetIo> output <I1V> 1 <I1> 0 0 0 rows=1 dim=9 [ 2 1 ] </NnetIo> </Nnet3Eg> ");
    SEED("e \0B<Nnet3Eg> <NumIo> \4\2\0\0\0<NnetIo> input <I1V> \4\1\0\0\0\0FM "
         "\4\1\0\0\0\4\1\0\0\0\0\0\0\0</NnetIo> <NnetIo> "
         "output <I1V> \4\1\0\0\0\0SM \4\1\0\0\0SV "
         "\4\2\0\0\0\4\1\0\0\0\4\1\0\0\0\4\0\0\x80\x3f</NnetIo> </Nnet3Eg> ");
}

static void parse_table(void)
{
    struct kaldi_table table = {0};
    struct example e = {0};
    struct buffer copy = {0};
    for (kaldi_table_open(&table, path, false, ""); kaldi_table_next(&table);) {
        if (ark_peek_on_line(&table.ark) == '<') {
            example_read(&table.ark, &e);
        } else if (ark_holds_matrix(&table.ark)) {
            matrix_read(&table.ark, &e.part);
            for (enum matrix_form form = FORM_CM; form <= FORM_CM2; form++)
                matrix_write(&copy, e.part.values.items, e.part.rows, e.part.columns, form);
        } else {
            integers_read(&table.ark, &e.times);
        }
    }
    buffer_free(&copy);
    example_free(&e);
    kaldi_table_close(&table);
}

static void seed_recipe(void)
{
    SEED("corpus: &a a\nlexicon: *a\ninput: {tiers: [a b], encoding: latin1}\noptional:\n  noise: "
         "{probability: 0.1}\n"
         "nnet:\n  layers:\n    - {offsets: [0, 1], dim: 8}\n    - {offsets: [0], dim: 8, "
         "bottleneck: 4}\n");
}

static void parse_recipe(void)
{
    json_t *recipe = json_copy(defaults);
    if (recipe_read_file(recipe, path, &test_error) == 0)
        recipe_validate(recipe, "", &test_error);
    json_decref(recipe);
}

static void seed_ctm(void)
{
    SEED(";; c\na%20b 1 0.1 0.2 w%25 1\n");
}

static void parse_ctm(void)
{
    struct timed_labels labels = {0};
    timed_labels_read(path, TIER_WORDS, &labels, &test_error);
    timed_labels_free(&labels);
}

static void seed_arpa(void)
{
    SEED("x\n\\data\\\nngram 1=3\nngram 2=1\n\n\\1-grams:\n-1 <s> -1\n-1 a -1\n-1 "
         "</s>\n\n\\2-grams:\n-1 <s> a\n\n\\end\\\n");
}

static int32_t label_of(void *context, const char *word)
{
    return (unsigned char)*word % 8;
}

static void parse_arpa(void)
{
    struct ngrams model = {0};
    if (arpa_read(path, &(struct arpa_words){.label = label_of}, &model, &test_error) == 0)
        ngrams_arcs(&model, 8, &arena);
    ngrams_free(&model);
}

static const struct parser {
    const char *name, *file;
    void (*seed)(void);
    void (*parse)(void);
} PARSERS[] = {{"audio", "a.wav", seed_audio, parse_audio},
               {"lexicon", "lexicon", seed_lexicon, parse_lexicon},
               {"textgrid", "r.TextGrid", seed_textgrid, parse_corpus},
               {"text", "r.txt", seed_text, parse_corpus},
               {"elan", "r.eaf", seed_elan, parse_corpus},
               {"chat", "r.cha", seed_chat, parse_corpus},
               {"subtitles", "r.vtt", seed_subtitles, parse_corpus},
               {"whisper-json", "r.json", seed_whisper_json, parse_corpus},
               {"whisper-tsv", "r.tsv", seed_whisper_tsv, parse_corpus},
               {"segments", "segments", seed_segments, parse_corpus},
               {"scp", "feats.scp", seed_scp, parse_corpus},
               {"table", "a.ark", seed_table, parse_table},
               {"recipe", "recipe.yaml", seed_recipe, parse_recipe},
               {"ctm", "words.ctm", seed_ctm, parse_ctm},
               {"arpa", "lm.arpa", seed_arpa, parse_arpa}},
  *chosen;

/* The first argument is an input, or their folder with a closing slash, which gets a first few. */
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    const char *name = getenv("PARSER");
    for (size_t i = 0; name && i < COUNT_OF(PARSERS); i++)
        chosen = strcmp(PARSERS[i].name, name) == 0 ? &PARSERS[i] : chosen;
    require(chosen && *argc > 1);
    seeds = (*argv)[1];
    folder = scratch("corpus");
    path = scratch("corpus/%s", chosen->file);
    defaults = recipe_defaults();
    write_audio(scratch("corpus/r.wav"), arena_new(&test_arena, float, 16000), 8000, 2, 8000,
                SF_FORMAT_WAV | SF_FORMAT_PCM_16);
    write_text(scratch("corpus/text"), "u a\nv b\n");
    write_text(scratch("corpus/a.ark"), "a [ 1 2 3\n 4 5 7 ]\n");
    if (chosen->seed == seed_segments)
        write_text(scratch("corpus/wav.scp"), "r r.wav\n");
    if (seeds[strlen(seeds) - 1] == '/')
        chosen->seed();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    assert_ok(file_write(path, data, size, NOT_DURABLE, &test_error));
    chosen->parse();
    arena_free(&arena);
    return 0;
}
