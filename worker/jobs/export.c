/* export: joins the shards' tables, writes the model, and removes outdated TextGrids and archives.
 */
#include "worker/jobs/jobs.h"

#include "base/text.h"
#include "schemas/paths.h"
#include "worker/jobs/archives.h"
#include "worker/jobs/tables.h"
#include "worker/outputs.h"
#include "worker/warm.h"

static const char *const TABLE_FILES[TABLE_COUNT] = {
    "words.ctm",      "phones.ctm",        "utterances.tsv",  "flags.tsv",
    OUTPUT_SOURCES,   OUTPUT_WRITTEN_LIST, "kaldi/feats.scp", "kaldi/fbank.scp",
    "kaldi/pdfs.scp", "kaldi/phones.scp",  "kaldi/text",      "kaldi/utt2spk"};

static size_t table_count(const struct job *job)
{
    return archives_are_wanted(job) ? TABLE_COUNT : TABLE_WRITTEN + 1;
}

static int append_shard(struct job *job, size_t index, struct atomic_file *files,
                        struct symbols *written)
{
    struct reader in;
    if (job_open(job, FORMAT_TABLES, index, &in))
        return -1;
    const char *names = "";
    for (size_t i = 0; i < table_count(job); i++) {
        const char *text = get_string(&in);
        fputs(text, files[i].stream);
        names = i == TABLE_WRITTEN ? text : names;
    }
    char *lines = mem_strdup(names);
    char *cursor = lines;
    for (char *line = text_next_line(&cursor); line; line = text_next_line(&cursor))
        symbols_add(written, line);
    free(lines);
    job_release_inputs(job);
    return job_check(job, FORMAT_TABLES, &in);
}

static int remove_outdated(struct job *job, const struct symbols *written)
{
    struct buffer listed = {0};
    buffer_add_text(&listed, "");
    int status = output_read(job, OUTPUT_WRITTEN_LIST, &listed);
    char *cursor = listed.data;
    for (char *line = text_next_line(&cursor); line && status == 0;
         line = text_next_line(&cursor)) {
        json_t *name =
            symbols_find(written, line) < 0 ? json_loads(line, JSON_DECODE_ANY, NULL) : NULL;
        if (json_is_string(name) && output_name_is_valid(json_string_value(name)))
            status = output_remove(job, json_string_value(name));
        json_decref(name);
    }
    buffer_free(&listed);
    return status;
}

static int write_tables(struct job *job, struct symbols *written)
{
    struct atomic_file files[TABLE_COUNT] = {0};
    int status = 0;
    for (size_t i = 0; i < table_count(job) && status == 0; i++)
        status = output_open(job, TABLE_FILES[i], &files[i]);
    for (size_t i = TABLE_WRITTEN + 1; i < table_count(job) && status == 0; i++) {
        const char *line = arena_printf(&job->arena, "\"%s\"", TABLE_FILES[i]);
        symbols_add(written, line);
        fprintf(files[TABLE_WRITTEN].stream, "%s\n", line);
    }
    if (status == 0) {
        fputs(UTTERANCES_HEADER, files[TABLE_UTTERANCES].stream);
        fputs(FLAGS_HEADER, files[TABLE_FLAGS].stream);
    }
    for (size_t i = 0; i < job_input_count(job, FORMAT_TABLES) && status == 0; i++)
        status = append_shard(job, i, files, written);
    if (status == 0)
        status = remove_outdated(job, written);
    for (size_t i = 0; i < table_count(job); i++) {
        if (status == 0)
            status = output_commit(job, TABLE_FILES[i], &files[i]);
        else
            atomic_abandon(&files[i]);
    }
    return status;
}

static int write_model(struct job *job, struct model model)
{
    model.settings = json_copy(model.settings);
    json_object_set(model.settings, "optional", json_object_get(job->params, "optional"));
    struct buffer file = model_encode(&model);
    json_decref(model.settings);
    artifact_seal(&file);
    return job_write_file(job, "model.drover", &file);
}

int run_export(struct job *job)
{
    const struct model *model = warm_model(job);
    struct symbols written = {0};
    bool failed = !model || write_tables(job, &written) ||
                  (json_get_real(job->params, "aligned") > 0 && write_model(job, *model));
    symbols_free(&written);

    return failed ? -1 : 0;
}
