/* export: each job joins the shards' parts of a CTM, or of the other tables, or writes the model.
 * prune then removes what earlier runs left. */
#include "worker/jobs/jobs.h"

#include "schemas/paths.h"
#include "worker/jobs/archives.h"
#include "worker/jobs/sorted_table.h"
#include "worker/jobs/tables.h"

static const struct {
    const char *name;
    enum line_order order;
} TABLE_FILES[TABLE_COUNT] = {[TABLE_WORDS] = {"words.ctm", ORDER_OF_CTM},
                              [TABLE_PHONES] = {"phones.ctm", ORDER_OF_CTM},
                              [TABLE_UTTERANCES] = {"utterances.tsv", ORDER_AS_ADDED},
                              [TABLE_FLAGS] = {"flags.tsv", ORDER_AS_ADDED},
                              [TABLE_SOURCES] = {OUTPUT_SOURCES, ORDER_AS_ADDED},
                              [TABLE_MFCC] = {"kaldi/feats.scp", ORDER_BY_KEY},
                              [TABLE_FBANK] = {"kaldi/fbank.scp", ORDER_BY_KEY},
                              [TABLE_PDFS] = {"kaldi/pdfs.scp", ORDER_BY_KEY},
                              [TABLE_PHONE_IDS] = {"kaldi/phones.scp", ORDER_BY_KEY},
                              [TABLE_TEXT] = {"kaldi/text", ORDER_BY_KEY},
                              [TABLE_SPEAKERS] = {"kaldi/utt2spk", ORDER_BY_KEY}};

static enum format format_of(size_t table)
{
    return table == TABLE_WORDS    ? FORMAT_WORD_TIMES
           : table == TABLE_PHONES ? FORMAT_PHONE_TIMES
                                   : FORMAT_TABLES;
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

static const char *name_of(struct job *job, size_t table)
{
    const char *name = TABLE_FILES[table].name;
    int32_t part = job_params(job, export)->part;
    return part == 0 ? name
                     : arena_printf(&job->arena, "%.*s.%d.ctm", (int)(path_extension(name) - name),
                                    name, part);
}

static int append_shards(struct job *job, struct sorted_table *tables, size_t first, size_t end,
                         struct buffer *utt2spk)
{
    struct input_cursor in = {.format = format_of(first)};
    while (job_next_input(job, &in)) {
        for (size_t i = first; i < end; i++) {
            const char *text = get_string(&in.reader);
            sorted_table_add_judged(&tables[i], text, get_bounded(&in.reader, 0, 1));
            if (i == TABLE_SPEAKERS)
                buffer_add_text(utt2spk, text);
        }
    }
    return in.failed ? -1 : 0;
}

static int write_tables(struct job *job, size_t first, size_t end)
{
    if (job_input_count(job, format_of(first)) == 0)
        return 0;
    struct sorted_table tables[TABLE_COUNT] = {0};
    struct buffer utt2spk = {0};
    int status = 0;
    for (size_t i = first; i < end && status == 0; i++)
        status = sorted_table_open(&tables[i], job, name_of(job, i), TABLE_FILES[i].order);
    if (status == 0 && first == TABLE_UTTERANCES) {
        sorted_table_add(&tables[TABLE_UTTERANCES], UTTERANCES_HEADER);
        sorted_table_add(&tables[TABLE_FLAGS], FLAGS_HEADER);
    }
    if (status == 0)
        status = append_shards(job, tables, first, end, &utt2spk);
    for (size_t i = first; i < end; i++)
        status = sorted_table_close(&tables[i], job, status);
    if (status == 0 && end > TABLE_SPEAKERS)
        status = archives_write_spk2utt(job, &utt2spk);
    buffer_free(&utt2spk);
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
 * decode/ first, since its score job reports on that folder. */
int run_prune(struct job *job)
{
    if (!job_params(job, prune)->decodes)
        return outputs_prune(job, output_groups_outdated_by(GROUP_ALIGNMENT));
    return outputs_prune(job, (char[]){GROUP_DECODE, '\0'}) ||
           outputs_prune(job, (char[]){GROUP_ALIGNMENT, '\0'});
}

int run_export(struct job *job)
{
    return write_tables(job, TABLE_WORDS, TABLE_PHONES) ||
           write_tables(job, TABLE_PHONES, TABLE_UTTERANCES) ||
           write_tables(job, TABLE_UTTERANCES,
                        archives_are_wanted(job) ? TABLE_COUNT : TABLE_MFCC) ||
           (job_input_count(job, FORMAT_MODEL) > 0 && write_model(job));
}
