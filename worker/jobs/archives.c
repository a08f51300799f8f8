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
static void write_phones(struct buffer *out, const struct alignment *alignment,
                         enum matrix_form form)
{
    int32_t *phones = mem_alloc((size_t)alignment->frames, sizeof *phones);
    for (int32_t t = 0, i = 0; t < alignment->frames && alignment->segment_count > 0; t++) {
        while (i + 1 < alignment->segment_count && t >= alignment->segments[i].path_end)
            i++;
        phones[t] = 1 + label_phone(alignment->segments[i].label);
    }
    integers_write(out, phones, alignment->frames, form);
    free(phones);
}

static void write_object(struct buffer *out, enum table table, const struct shard *shard,
                         const struct utterance *u, enum matrix_form form)
{
    if (table == TABLE_MFCC)
        matrix_write(out, u->mfcc, u->frames, shard->cepstra, form);
    else if (table == TABLE_FBANK)
        matrix_write(out, u->fbank, u->frames, shard->fbank_bins, form);
    else if (table == TABLE_PDFS)
        integers_write(out, u->alignment.pdfs, u->alignment.frames, form);
    else
        write_phones(out, &u->alignment, form);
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
