/* export: each job joins the shards' parts of one large table, or of the small ones, or writes the
 * model or the lexicon. prune then removes a part of what earlier runs left. */
#include "worker/jobs/jobs.h"

#include "corpus/labels/exports.h"
#include "schemas/paths.h"
#include "worker/jobs/archives.h"
#include "worker/jobs/sorted_table.h"
#include "worker/jobs/tables.h"

#include <string.h>

static const struct {
    const char *name;
    enum format format;
    enum line_order order;
    const char *header;
} TABLE_FILES[TABLE_COUNT] = {
    [TABLE_WORDS] = {"words.ctm", FORMAT_WORD_TIMES, ORDER_OF_CTM, ""},
    [TABLE_PHONES] = {"phones.ctm", FORMAT_PHONE_TIMES, ORDER_OF_CTM, ""},
    [TABLE_WORD_ROWS] = {"words.tsv", FORMAT_WORD_ROWS, ORDER_AS_ADDED, WORD_ROWS_HEADER},
    [TABLE_PHONE_ROWS] = {"phones.tsv", FORMAT_PHONE_ROWS, ORDER_AS_ADDED, PHONE_ROWS_HEADER},
    [TABLE_UTTERANCES] = {"utterances.tsv", FORMAT_UTTERANCE_ROWS, ORDER_AS_ADDED,
                          UTTERANCES_HEADER},
    [TABLE_FLAGS] = {"flags.tsv", FORMAT_TABLES, ORDER_AS_ADDED, FLAGS_HEADER},
    [TABLE_SOURCES] = {OUTPUT_SOURCES, FORMAT_TABLES, ORDER_AS_ADDED, ""},
    [TABLE_MFCC] = {"kaldi/feats.scp", FORMAT_TABLES, ORDER_BY_KEY, ""},
    [TABLE_FBANK] = {"kaldi/fbank.scp", FORMAT_TABLES, ORDER_BY_KEY, ""},
    [TABLE_PDFS] = {"kaldi/pdfs.scp", FORMAT_TABLES, ORDER_BY_KEY, ""},
    [TABLE_PHONE_IDS] = {"kaldi/phones.scp", FORMAT_TABLES, ORDER_BY_KEY, ""},
    [TABLE_TEXT] = {"kaldi/text", FORMAT_TABLES, ORDER_BY_KEY, ""},
    [TABLE_SPEAKERS] = {"kaldi/utt2spk", FORMAT_TABLES, ORDER_BY_KEY, ""}};

static enum format format_of(size_t table)
{
    return TABLE_FILES[table].format;
}

int tables_put(struct job *job, const struct buffer tables[TABLE_COUNT])
{
    for (size_t i = 0; i < TABLE_COUNT;) {
        enum format format = format_of(i);
        struct buffer out = job_begin_output(format);
        for (; i < TABLE_COUNT && format_of(i) == format; i++) {
            put_string(&out, buffer_text(&tables[i]));
            put_i32(&out, lines_are_ordered(buffer_text(&tables[i]), TABLE_FILES[i].order));
        }
        if (job_put(job, format, &out))
            return -1;
    }
    return 0;
}

/* Kaldi knows its tables by name, so each of their parts is a data folder. */
const char *table_file_name(struct job *job, const char *file)
{
    const char *name = arena_printf(&job->arena, "%s%s", job_params(job, output)->folder, file);
    const struct export_params *params = job_params(job, export);
    if (!params || params->part == 0)
        return name;
    if (strncmp(name, "kaldi/", strlen("kaldi/")) == 0)
        return arena_printf(&job->arena, "kaldi/%d/%s", params->part, path_name(name));
    return arena_printf(&job->arena, "%.*s.%d%s", (int)(path_extension(name) - name), name,
                        params->part, path_extension(name));
}

static int append_shards(struct job *job, struct sorted_table *tables, size_t first, size_t end)
{
    struct input_cursor in = {.format = format_of(first)};
    while (job_next_input(job, &in)) {
        for (size_t i = first; i < end; i++) {
            const char *text = get_string(&in.reader);
            sorted_table_add_judged(&tables[i], text, get_bounded(&in.reader, 0, 1));
        }
    }
    return in.failed ? -1 : 0;
}

static int write_tables(struct job *job, size_t first, size_t end)
{
    if (job_input_count(job, format_of(first)) == 0)
        return 0;
    struct sorted_table tables[TABLE_COUNT] = {0};
    int status = 0;
    for (size_t i = first; i < end && status == 0; i++) {
        status = sorted_table_open(&tables[i], job, table_file_name(job, TABLE_FILES[i].name),
                                   TABLE_FILES[i].order);
        tables[i].skips_sync = i == TABLE_WORD_ROWS || i == TABLE_PHONE_ROWS;
        if (status == 0)
            sorted_table_add(&tables[i], TABLE_FILES[i].header);
    }
    if (status == 0)
        status = append_shards(job, tables, first, end);
    if (status == 0 && end > TABLE_SPEAKERS)
        status = archives_write_spk2utt(job, &tables[TABLE_SPEAKERS]);
    for (size_t i = first; i < end; i++)
        status = sorted_table_close(&tables[i], job, status);
    return status;
}

static int write_model(struct job *job)
{
    const struct model *loaded = warm_model(job);
    if (!loaded)
        return -1;
    struct model model = *loaded;
    model.optional = job_params(job, optional)->optional;
    struct buffer file = job_begin_output(FORMAT_MODEL);
    model_write(&model, &file);
    artifact_seal(&file);
    return job_write_file(job, OUTPUT_MODEL, &file);
}

/* The last report of a pruning becomes the fact `outputs`. A run that will decode prunes the old
 * decode/ first, since the test sets report on those folders. */
int run_prune(struct job *job)
{
    if (!job_params(job, prune)->decodes)
        return outputs_prune(job, output_groups_outdated_by(*job_params(job, output)->stamp));
    return outputs_prune(job, (char[]){GROUP_DECODE, '\0'}) ||
           outputs_prune(job, (char[]){GROUP_ALIGNMENT, '\0'});
}

int run_export(struct job *job)
{
    if (job_input_count(job, FORMAT_VOCABULARY) > 0)
        return job_export_lexicon(job);
    for (size_t table = 0; table < TABLE_FLAGS; table++) {
        if (write_tables(job, table, table + 1))
            return -1;
    }
    return write_tables(job, TABLE_FLAGS, archives_are_wanted(job) ? TABLE_COUNT : TABLE_MFCC) ||
           (job_input_count(job, FORMAT_MODEL) > 0 && write_model(job));
}
