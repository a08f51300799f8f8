#include "worker/jobs/archives.h"

#include "base/text.h"
#include "corpus/kaldi/matrix.h"
#include "corpus/labels/tiers.h"
#include "worker/io/outputs.h"
#include "worker/jobs/jobs.h"

#include <string.h>

static const char *const NAMES[TABLE_COUNT] = {[TABLE_MFCC] = "mfcc",
                                               [TABLE_FBANK] = "fbank",
                                               [TABLE_PDFS] = "pdfs",
                                               [TABLE_PHONE_IDS] = "phones"};

bool archives_are_wanted(const struct job *job)
{
    return *json_get_text(job->params, "export.kaldi");
}

/* Numbered from 1, as in kaldi/phones.txt. */
static const int32_t *phones_of(const struct alignment *alignment, struct arena *arena)
{
    int32_t *phones = arena_new(arena, int32_t, alignment->frames);
    for (int32_t t = 0, i = 0; t < alignment->frames && alignment->segment_count > 0; t++) {
        while (i + 1 < alignment->segment_count && t >= alignment->segments[i].path_end)
            i++;
        phones[t] = 1 + label_phone(alignment->segments[i].label);
    }
    return phones;
}

/* Kaldi gets every frame, as if none had been merged. */
static void write_object(struct buffer *out, enum table table, const struct shard *shard,
                         const struct utterance *u, enum matrix_form form)
{
    struct arena scratch = {0};
    int32_t frames = (int32_t)squeeze_place(u->squeeze, u->frames);
    if (table == TABLE_MFCC)
        matrix_write(out,
                     squeeze_restore(u->squeeze, u->mfcc, u->merged_mfcc,
                                     (size_t)shard->cepstra * sizeof(float), &scratch),
                     frames, shard->cepstra, form);
    else if (table == TABLE_FBANK)
        matrix_write(out,
                     squeeze_restore(u->squeeze, u->fbank, u->merged_fbank,
                                     (size_t)shard->fbank_bins * sizeof(float), &scratch),
                     frames, shard->fbank_bins, form);
    else
        integers_write(out,
                       squeeze_restore(u->squeeze,
                                       table == TABLE_PDFS ? u->alignment.pdfs
                                                           : phones_of(&u->alignment, &scratch),
                                       NULL, sizeof(int32_t), &scratch),
                       frames, form);
    arena_free(&scratch);
}

const char *archive_name(enum table table, int32_t shard, struct arena *arena)
{
    return arena_printf(arena, "kaldi/%s.%d.ark", NAMES[table], 1 + shard);
}

struct keyed {
    const char *key, *speaker;
    const struct utterance *utterance;
};

typedef VECTOR(struct keyed) keyed_list;

/* With a `joint`, the key is the speaker, that, and the id. "!" sorts before all else that a name
 * can hold, so it is kept for this use. */
static void add_keyed(keyed_list *list, const struct utterance *u, const char *joint,
                      struct arena *arena)
{
    struct buffer name = {0};
    struct buffer key = {0};
    ctm_write_id(&name, *u->speaker ? u->speaker : "speaker");
    for (const char *at = name.data; *at; at++)
        buffer_printf(&key, *at == '!' && *joint == '!' ? "%%%02X" : "%c", *at);
    const char *speaker = arena_strdup(arena, buffer_text(&key));
    if (!*joint)
        buffer_clear(&key);
    buffer_add_text(&key, joint);
    ctm_write_id(&key, u->id);
    vector_push(list, (struct keyed){arena_strdup(arena, key.data), speaker, u});
    buffer_free(&name);
    buffer_free(&key);
}

static int compare_keys(const void *left, const void *right)
{
    return strcmp(((const struct keyed *)left)->key, ((const struct keyed *)right)->key);
}

static void sort_keys(keyed_list *list)
{
    if (list->count > 0)
        qsort(list->items, list->count, sizeof *list->items, compare_keys);
}

static void add_shard(keyed_list *list, const struct shard *shard, const char *joint,
                      struct arena *arena)
{
    for (const struct utterance *u = shard->utterances; u < shard->utterances + shard->count; u++) {
        if (!*u->problem && u->role != ROLE_EXAMPLE)
            add_keyed(list, u, joint, arena);
    }
}

static bool sorts_as_speakers_do(const struct shard *shards, size_t count, const char *joint)
{
    struct arena arena = {0};
    keyed_list list = {0};
    for (size_t i = 0; i < count; i++)
        add_shard(&list, &shards[i], joint, &arena);
    sort_keys(&list);
    bool is_good = true;
    for (size_t i = 1; i < list.count; i++)
        is_good &= strcmp(list.items[i - 1].key, list.items[i].key) < 0 &&
                   strcmp(list.items[i - 1].speaker, list.items[i].speaker) <= 0;
    free(list.items);
    arena_free(&arena);
    return is_good;
}

int archives_choose_keys(struct job *job)
{
    size_t count = job_input_count(job, FORMAT_TRANSCRIPTS);
    struct shard *shards = arena_new(&job->arena, struct shard, count);
    for (size_t i = 0; i < count; i++) {
        if (shard_load(job, i, NULL, &shards[i]))
            return -1;
    }
    json_set_text(job->facts, "kaldi_joint",
                  sorts_as_speakers_do(shards, count, "")    ? ""
                  : sorts_as_speakers_do(shards, count, "-") ? "-"
                                                             : "!");
    return 0;
}

static int write_archive(struct job *job, enum table table, const struct shard *shard,
                         const keyed_list *list, struct buffer *scp)
{
    const char *wanted = json_get_text(job->params, "export.kaldi");
    enum matrix_form form = strcmp(wanted, "text") == 0         ? FORM_TEXT
                            : strcmp(wanted, "compressed") == 0 ? FORM_CM
                                                                : FORM_BINARY;
    const char *name = archive_name(table, json_get_int(job->params, "shard"), &job->arena);
    struct buffer ark = {0};
    for (size_t i = 0; i < list->count; i++) {
        buffer_printf(&ark, "%s ", list->items[i].key);
        buffer_printf(scp, "%s %s/%s:%zu\n", list->items[i].key, json_get_text(job->params, "out"),
                      name, ark.size);
        write_object(&ark, table, shard, list->items[i].utterance, form);
    }
    int status = ark.size > 0 ? output_write(job, name, &ark, NOT_DURABLE) : 0;
    buffer_free(&ark);
    return status;
}

/* Kaldi refuses a text with the symbols that words.txt reserves. */
static void add_text(struct buffer *out, const struct keyed *keyed)
{
    const struct transcript *transcript = &keyed->utterance->transcript;
    buffer_add_text(out, keyed->key);
    for (int32_t i = 0; i < transcript->count; i++) {
        const char *word = transcript->tokens[i].text;
        bool is_reserved = !strcmp(word, "<s>") || !strcmp(word, "</s>") || !strcmp(word, "#0");
        buffer_printf(out, is_reserved ? " %%%02X%s" : " %c%s", *word, word + 1);
    }
    buffer_add_text(out, "\n");
}

int archives_write(struct job *job, const struct hmm *hmm, const struct shard *shard,
                   struct buffer tables[TABLE_COUNT])
{
    keyed_list list = {0};
    add_shard(&list, shard, json_get_text(job->params, "kaldi_joint"), &job->arena);
    sort_keys(&list);
    for (size_t i = 0; i < list.count; i++) {
        add_text(&tables[TABLE_TEXT], &list.items[i]);
        buffer_printf(&tables[TABLE_SPEAKERS], "%s %s\n", list.items[i].key, list.items[i].speaker);
    }
    int status = 0;
    for (enum table table = TABLE_MFCC; table <= TABLE_PHONE_IDS && status == 0; table++)
        status = write_archive(job, table, shard, &list, &tables[table]);
    free(list.items);
    if (status != 0 || json_get_int(job->params, "shard") > 0)
        return status;
    struct buffer phones = {0};
    buffer_add_text(&phones, "<eps> 0\n");
    for (int32_t i = 0; i < hmm->phones.count; i++)
        buffer_printf(&phones, "%s %d\n", hmm->phones.names[i], i + 1);
    return job_write_file(job, "kaldi/phones.txt", &phones);
}

int archives_write_spk2utt(struct job *job, struct buffer *utt2spk)
{
    keyed_list list = {0};
    char *cursor = utt2spk->data;
    for (char *line = NULL; cursor && (line = text_next_line(&cursor));) {
        const char *key = strsep(&line, " ");
        vector_push(&list, (struct keyed){key, line ? line : "", NULL});
    }
    sort_keys(&list);
    struct buffer text = {0};
    for (size_t i = 0; i < list.count; i++) {
        const struct keyed *keyed = &list.items[i];
        bool is_first = i == 0 || strcmp(keyed[-1].speaker, keyed->speaker) != 0;
        bool is_last = i + 1 == list.count || strcmp(keyed[1].speaker, keyed->speaker) != 0;
        buffer_printf(&text, "%s %s%s", is_first ? keyed->speaker : "", keyed->key,
                      is_last ? "\n" : "");
    }
    free(list.items);
    return job_write_file(job, "kaldi/spk2utt", &text);
}
