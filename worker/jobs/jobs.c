#include "worker/jobs/jobs.h"

#include "base/file.h"

#include <stdlib.h>

int job_vocabulary(struct job *job, struct lexicon *vocabulary)
{
    struct reader in;
    if (job_open(job, FORMAT_VOCABULARY, 0, &in))
        return -1;
    lexicon_read(vocabulary, &in);
    reader_require(&in, vocabulary->first_speech_phone >= PHONES_BUILT_IN);
    return job_check(job, FORMAT_VOCABULARY, &in);
}

const char *job_out_path(struct job *job, const char *name)
{
    return arena_printf(&job->arena, "%s/%s", json_get_text(job->params, "out"), name);
}

int job_write_file(struct job *job, const char *name, struct buffer *text)
{
    const char *path = job_out_path(job, name);
    char *folder = path_parent(path);
    bool failed = folder_make(folder, job->err) ||
                  file_write(path, buffer_text(text), text->size, DURABLE, job->err);
    free(folder);
    buffer_free(text);
    return failed ? -1 : 0;
}
