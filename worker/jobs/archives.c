#include "worker/jobs/archives.h"

#include "worker/io/outputs.h"
#include "worker/jobs/jobs.h"

#include <string.h>

static const char *const NAMES[TABLE_COUNT] = {[TABLE_MFCC] = "mfcc",
                                               [TABLE_FBANK] = "fbank",
                                               [TABLE_PDFS] = "pdfs",
                                               [TABLE_PHONE_IDS] = "phones"};

bool archives_are_wanted(const struct job *job)
{
    return *job_params(job, archives)->kaldi;
}

const char *archive_name(struct job *job, enum table table, int32_t shard)
{
    return arena_printf(&job->arena, "kaldi/%s%s.%d.ark", job_part_folder(job, shard), NAMES[table],
                        1 + shard);
}

static void add_shard(struct data_keys *keys, const struct shard *shard)
{
    for (int32_t i = 0; i < shard->count; i++) {
        const struct utterance *u = &shard->utterances[i];
        if (!*u->problem && u->role != ROLE_EXAMPLE)
            vector_push(&keys->all,
                        (struct data_key){.id = u->id, .speaker = u->speaker, .index = i});
    }
}

int archives_add_deciding_keys(struct job *job, struct data_keys *keys)
{
    for (size_t i = 0; i < job_input_count(job, FORMAT_TRANSCRIPTS); i++) {
        struct shard shard;
        SCOPED(data_keys_free) struct data_keys all = {0};
        if (shard_load(job, i, NULL, &shard))
            return -1;
        add_shard(&all, &shard);
        data_keys_add_deciding(keys, &all);
    }
    return 0;
}

static int write_archive(struct job *job, enum table table, const struct shard *shard,
                         const struct data_keys *keys, struct buffer *scp)
{
    const char *wanted = job_params(job, archives)->kaldi;
    enum matrix_form form = strcmp(wanted, "text") == 0         ? FORM_TEXT
                            : strcmp(wanted, "compressed") == 0 ? FORM_CM
                                                                : FORM_BINARY;
    const char *name = archive_name(job, table, job_params(job, textgrids)->shard);
    struct buffer ark = {0};
    for (size_t i = 0; i < keys->all.count; i++) {
        buffer_printf(&ark, "%s ", keys->all.items[i].key);
        buffer_printf(scp, "%s %s/%s:%zu\n", keys->all.items[i].key, job_params(job, output)->out,
                      name, ark.size);
        data_write_object(&ark, (enum data_archive)(table - TABLE_MFCC), shard,
                          &shard->utterances[keys->all.items[i].index], form);
    }
    int status = ark.size > 0 ? output_write(job, name, &ark, NOT_DURABLE) : 0;
    buffer_free(&ark);
    return status;
}

int archives_write(struct job *job, const struct hmm *hmm, const struct shard *shard,
                   struct buffer tables[TABLE_COUNT])
{
    struct data_keys keys = {0};
    add_shard(&keys, shard);
    data_keys_make(&keys, job_params(job, textgrids)->kaldi_joint);
    for (size_t i = 0; i < keys.all.count; i++)
        data_add_lines(&keys.all.items[i], &shard->utterances[keys.all.items[i].index].transcript,
                       &tables[TABLE_TEXT], &tables[TABLE_SPEAKERS]);
    int status = 0;
    for (enum table table = TABLE_MFCC; table <= TABLE_PHONE_IDS && status == 0; table++)
        status = write_archive(job, table, shard, &keys, &tables[table]);
    data_keys_free(&keys);
    if (status != 0 || job_params(job, textgrids)->shard > 0)
        return status;
    struct buffer phones = {0};
    data_write_phones(&hmm->phones, &phones);
    return job_write_file(job, "kaldi/phones.txt", &phones);
}

int archives_write_spk2utt(struct job *job, struct sorted_table *utt2spk)
{
    struct sorted_table table = {0};
    bool failed =
        sorted_table_sort(utt2spk, job) ||
        sorted_table_open(&table, job, table_file_name(job, "kaldi/spk2utt"), ORDER_AS_ADDED) ||
        (data_write_spk2utt(utt2spk->file.stream, table.file.stream) &&
         fail_errno(job->err, FAULT_SYSTEM, "cannot write %s", utt2spk->file.path.text));
    return sorted_table_close(&table, job, failed ? -1 : 0);
}
