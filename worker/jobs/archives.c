#include "worker/jobs/archives.h"

#include "corpus/kaldi/matrix.h"
#include "corpus/tiers.h"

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

static bool is_exported(const struct utterance *u)
{
    return !*u->problem && u->role != ROLE_EXAMPLE;
}

static int write_archive(struct job *job, enum table table, const struct shard *shard,
                         struct buffer tables[TABLE_COUNT])
{
    const char *wanted = json_get_text(job->params, "export.kaldi");
    enum matrix_form form = strcmp(wanted, "text") == 0         ? FORM_TEXT
                            : strcmp(wanted, "compressed") == 0 ? FORM_CM
                                                                : FORM_BINARY;
    const char *name = arena_printf(&job->arena, "kaldi/%s.%d.ark", NAMES[table],
                                    1 + json_get_int(job->params, "shard"));
    struct buffer ark = {0};
    for (const struct utterance *u = shard->utterances; u < shard->utterances + shard->count; u++) {
        if (!is_exported(u))
            continue;
        ctm_write_id(&ark, u->id);
        buffer_add_text(&ark, " ");
        ctm_write_id(&tables[table], u->id);
        buffer_printf(&tables[table], " %s/%s:%zu\n", json_get_text(job->params, "out"), name,
                      ark.size);
        write_object(&ark, table, shard, u, form);
    }
    int status = ark.size > 0 ? tables_write_file(job, tables, name, &ark) : 0;
    buffer_free(&ark);
    return status;
}

int archives_write(struct job *job, const struct hmm *hmm, const struct shard *shard,
                   struct buffer tables[TABLE_COUNT])
{
    for (const struct utterance *u = shard->utterances; u < shard->utterances + shard->count; u++) {
        if (!is_exported(u))
            continue;
        ctm_write_id(&tables[TABLE_TEXT], u->id);
        for (int32_t i = 0; i < u->transcript.count; i++)
            buffer_printf(&tables[TABLE_TEXT], " %s", u->transcript.tokens[i].text);
        buffer_add_text(&tables[TABLE_TEXT], "\n");
        ctm_write_id(&tables[TABLE_SPEAKERS], u->id);
        buffer_add_text(&tables[TABLE_SPEAKERS], " ");
        ctm_write_id(&tables[TABLE_SPEAKERS], *u->speaker ? u->speaker : "speaker");
        buffer_add_text(&tables[TABLE_SPEAKERS], "\n");
    }
    int status = 0;
    for (enum table table = TABLE_MFCC; table <= TABLE_PHONE_IDS && status == 0; table++)
        status = write_archive(job, table, shard, tables);
    if (status != 0 || json_get_int(job->params, "shard") > 0)
        return status;
    struct buffer phones = {0};
    buffer_add_text(&phones, "<eps> 0\n");
    for (int32_t i = 0; i < hmm->phones.count; i++)
        buffer_printf(&phones, "%s %d\n", hmm->phones.names[i], i + 1);
    status = tables_write_file(job, tables, "kaldi/phones.txt", &phones);
    buffer_free(&phones);
    return status;
}
