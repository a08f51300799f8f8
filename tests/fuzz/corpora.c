/* The tables and lists of corpus layouts. An input's first byte says which file the rest is. */
#include <sndfile.h>

#include "base/files/file.h"
#include "corpus/corpus.h"
#include "schemas/recipe/recipe.h"
#include "tests/fuzz/fuzzer.h"
#include "tests/support/speech.h"
#include "tests/support/testing.h"

#define RECORDING                                                                                  \
    "{\"id\": \"r\", \"sources\": [{\"type\": \"file\", \"channels\": [0, 1], \"source\": "        \
    "\"wavs/a.wav\"}], \"transforms\": [{\"name\": \"Resample\"}]}"
#define SUPERVISION                                                                                \
    "{\"id\": \"../u\", \"recording_id\": \"r\", \"start\": 0.1, \"duration\": 0.2, "              \
    "\"channel\": 1, \"text\": \"x\", \"speaker\": 3}"

/* Each is in a folder of its own, with some recordings and any second file that it needs. */
static const struct sample {
    const char *name, *text, *other_name, *other_text;
} SAMPLES[] = {
    {.name = "t.csv",
     .text = "sep=;\nSpeaker;File;Onset (ms);Offset (ms);Text\ns;a;1,5;0:00.5;\"x\n\"\"y\"\n"
             "t;C:\\w\\B.WAV;;;\"z\n;;\nu;../wavs/./a.wav;;;x;y\n"},
    {.name = "validated.tsv", .text = "client_id\tpath\tsentence\nx\ta.mp3\t\"y\nx\tb\tz\"\n"},
    {.name = "metadata.csv", .text = "a|1 2|one two\nb|x|\n"},
    {.name = "transcripts.txt", .text = "a: x y z\n( b \"y\" )\n# c\n"},
    {.name = "m.json",
     .text = "{\"audio_filepath\": \"wavs/a.wav\", \"offset\": 0.1, \"duration\": \"0.2\", "
             "\"text\": \"x\"}\n{\"audio\": {\"path\": \"b\"}}\n"},
    {.name = "cuts.jsonl",
     .text = "{\"start\": 0, \"recording\": " RECORDING ", \"supervisions\": [" SUPERVISION "]}\n"},
    {"supervisions.jsonl", SUPERVISION "\n", "recordings.jsonl", RECORDING "\n"},
    {"recordings.jsonl", RECORDING "\n", "supervisions.jsonl", SUPERVISION "\n"},
    {"etc/x.transcription", "<s> X(2) ++Y++ </s> (a)\nZ\n", "etc/x.fileids", "wavs/a\nb\n"},
    {"etc/x.fileids", "wavs/a\nb\n", "etc/x.transcription", "X (a)\nZ\n"},
    {.name = "wavs/s-wavs.trans.txt", .text = "a X\nb Y\n"},
    {"wavs/a.TXT", "0 4000 x\n", "wavs/a.PHN", ""}};

static const char *folders[COUNT_OF(SAMPLES)];
static json_t *defaults;

/* The first argument is an input, or their folder with a closing slash, which gets a first few. */
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    static const float silence[8000];
    static const char *const recordings[] = {"wavs/a.wav", "wavs/b.wav", "s/b.wav"};
    const char *seeds = *argc > 1 ? (*argv)[1] : "-";
    defaults = recipe_defaults();
    for (size_t i = 0; i < COUNT_OF(SAMPLES); i++) {
        folders[i] = scratch("%zu", i);
        for (size_t r = 0; r < COUNT_OF(recordings); r++)
            write_audio(scratch("%zu/%s", i, recordings[r]), silence, 4000, 2, 8000,
                        SF_FORMAT_WAV | SF_FORMAT_PCM_16);
        if (SAMPLES[i].other_name)
            write_text(scratch("%zu/%s", i, SAMPLES[i].other_name), SAMPLES[i].other_text);
        if (seeds[strlen(seeds) - 1] == '/')
            write_text(
                arena_printf(&test_arena, "%sseed%zu", seeds, i),
                arena_printf(&test_arena, "%c%s", (int)(i + COUNT_OF(SAMPLES)), SAMPLES[i].text));
    }
    return 0;
}

/* The corpus is only listed, so no file that a table names is opened. */
static void list(const char *path, bool needs_text)
{
    struct arena arena = {0};
    struct corpus corpus = {0};
    corpus_list(&(struct corpus_options){path, defaults, .needs_text = needs_text}, &arena, &corpus,
                &test_error);
    for (const struct corpus_item *u = corpus.items.items;
         corpus.items.count && u < corpus.items.items + corpus.items.count; u++) {
        const char *file = u->source.file;
        require(*u->problem || (!u->source.audio.is_command && *file && *file != '/' &&
                                *file != '.' && !strstr(file, "/.")));
    }
    free(corpus.items.items);
    arena_free(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    size_t index = data[0] % COUNT_OF(SAMPLES);
    struct file_path path = path_printf("%s/%s", folders[index], SAMPLES[index].name);
    assert_ok(file_write(path.text, data + 1, size - 1, NOT_DURABLE, &test_error));
    list(folders[index], true);
    list(path.text, false);
    return 0;
}
