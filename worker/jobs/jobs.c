#include "worker/jobs/jobs.h"
#include "worker/io/outputs.h"

const job_runner JOB_RUNNERS[JOB_KIND_COUNT] = {
#define KIND(constant, function, ...) [constant] = (function),
#include "schemas/job_list.h"
};

int job_vocabulary(struct job *job, struct lexicon *vocabulary)
{
    struct reader in;
    if (job_open(job, FORMAT_VOCABULARY, 0, &in))
        return -1;
    lexicon_read(vocabulary, &in);
    reader_require(&in, vocabulary->first_speech_phone >= PHONES_BUILT_IN);
    return job_check(job, FORMAT_VOCABULARY, &in);
}

const char *job_part_folder(struct job *job, int32_t shard)
{
    const struct tables_params *params = job_params(job, tables);
    if (params->table_parts <= 1)
        return "";
    int64_t part = (((int64_t)shard + 1) * params->table_parts - 1) / MAX(params->corpus_shards, 1);
    return arena_printf(&job->arena, "%d/", (int32_t)part + 1);
}

int job_write_file(struct job *job, const char *name, struct buffer *text)
{
    int status = output_write(job, name, text, DURABLE);
    buffer_free(text);
    return status;
}

int run_empty(struct job *job)
{
    (void)job;
    return 0;
}
