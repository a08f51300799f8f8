/* export: joins the shards' tables, writes the model, and removes outdated TextGrids. */
#include "worker/jobs/jobs.h"

#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "worker/jobs/tables.h"
#include "worker/model.h"

/* The last of these lists the TextGrids that drover wrote, so that it removes only its own. */
static const char *const TABLE_FILES[TABLE_COUNT] = {"words.ctm", "phones.ctm", "utterances.tsv",
                                                     "flags.tsv", ".textgrids"};

static int append_shard(struct job *job, size_t index, struct atomic_file *files,
                        struct symbols *written)
{
    struct reader in;
    if (job_open(job, FORMAT_TABLES, index, &in))
        return -1;
    const char *text = "";
    for (size_t i = 0; i < TABLE_COUNT; i++) {
        text = get_string(&in);
        fputs(text, files[i].stream);
    }
    char *lines = mem_strdup(text);
    char *cursor = lines;
    for (char *line = text_next_line(&cursor); line; line = text_next_line(&cursor))
        symbols_add(written, line);
    free(lines);
    job_release_inputs(job);
    return job_check(job, FORMAT_TABLES, &in);
}

static void remove_outdated(struct job *job, const struct symbols *written)
{
    struct buffer listed = {0};
    struct error absent;
    if (file_read(job_out_path(job, TABLE_FILES[TABLE_TEXTGRIDS]), SIZE_MAX / 4, &listed,
                  &absent) == 0) {
        char *cursor = listed.data;
        for (char *line = text_next_line(&cursor); line; line = text_next_line(&cursor)) {
            json_t *id =
                symbols_find(written, line) < 0 ? json_loads(line, JSON_DECODE_ANY, NULL) : NULL;
            const char *name = json_string_value(id);
            /* No part of a real id starts with a dot, so none leads out of the folder. */
            if (name && *name != '.' && !strstr(name, "/."))
                unlink(job_out_path(job, arena_printf(&job->arena, "textgrids/%s.TextGrid", name)));
            json_decref(id);
        }
    }
    buffer_free(&listed);
}

static int write_tables(struct job *job, struct symbols *written)
{
    struct atomic_file files[TABLE_COUNT] = {0};
    int status = 0;
    for (size_t i = 0; i < TABLE_COUNT && status == 0; i++)
        status = atomic_open(&files[i], job_out_path(job, TABLE_FILES[i]), NULL, job->err);
    if (status == 0) {
        fputs(UTTERANCES_HEADER, files[TABLE_UTTERANCES].stream);
        fputs(FLAGS_HEADER, files[TABLE_FLAGS].stream);
    }
    for (size_t i = 0; i < job_input_count(job, FORMAT_TABLES) && status == 0; i++)
        status = append_shard(job, i, files, written);
    if (status == 0)
        remove_outdated(job, written);
    for (size_t i = 0; i < TABLE_COUNT; i++) {
        if (status == 0)
            status = atomic_commit(&files[i], DURABLE, job->err);
        else
            atomic_abandon(&files[i]);
    }
    return status;
}

static int write_model(struct job *job, struct model *model)
{
    json_object_set(model->settings, "optional", json_object_get(job->params, "optional"));
    return model_write_file(job_out_path(job, "model.drover"), model, job->err);
}

int run_export(struct job *job)
{
    struct model model = {0};
    struct symbols written = {0};
    bool failed = model_load(job, &model) || write_tables(job, &written) ||
                  (written.count > 0 && write_model(job, &model));
    symbols_free(&written);
    model_free(&model);
    return failed ? -1 : 0;
}
