/* export: joins the shards' tables, writes the model, and removes what earlier runs left. */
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

static size_t table_count(const struct job *job)
{
    return archives_are_wanted(job) ? TABLE_COUNT : TABLE_MFCC;
}

static int append_shards(struct job *job, struct sorted_table *tables, struct buffer *utt2spk)
{
    struct input_cursor in = {.format = FORMAT_TABLES};
    while (job_next_input(job, &in)) {
        for (size_t i = 0; i < table_count(job); i++) {
            const char *text = get_string(&in.reader);
            sorted_table_add(&tables[i], text);
            if (i == TABLE_SPEAKERS)
                buffer_add_text(utt2spk, text);
        }
    }
    return in.failed ? -1 : 0;
}

static int write_tables(struct job *job)
{
    struct sorted_table tables[TABLE_COUNT] = {0};
    struct buffer utt2spk = {0};
    int status = 0;
    for (size_t i = 0; i < table_count(job) && status == 0; i++)
        status = sorted_table_open(&tables[i], job, TABLE_FILES[i].name, TABLE_FILES[i].order);
    if (status == 0) {
        sorted_table_add(&tables[TABLE_UTTERANCES], UTTERANCES_HEADER);
        sorted_table_add(&tables[TABLE_FLAGS], FLAGS_HEADER);
        status = append_shards(job, tables, &utt2spk);
    }
    for (size_t i = 0; i < table_count(job); i++)
        status = sorted_table_close(&tables[i], job, status);
    if (status == 0 && archives_are_wanted(job))
        status = archives_write_spk2utt(job, &utt2spk);
    buffer_free(&utt2spk);
    return status;
}

static int write_model(struct job *job, struct model model)
{
    model.optional = job_params(job, optional)->optional;
    struct buffer file = job_begin_output(FORMAT_MODEL);
    model_write(&model, &file);
    artifact_seal(&file);
    return job_write_file(job, OUTPUT_MODEL, &file);
}

/* The last report of a pruning becomes the fact `outputs`. A run that will decode prunes the old
 * decode/ first, since its score job reports on that folder. */
static int remove_outdated(struct job *job)
{
    if (!job_params(job, export)->decodes)
        return outputs_prune(job, output_groups_outdated_by(GROUP_ALIGNMENT));
    return outputs_prune(job, (char[]){GROUP_DECODE, '\0'}) ||
           outputs_prune(job, (char[]){GROUP_ALIGNMENT, '\0'});
}

int run_export(struct job *job)
{
    const struct model *model = warm_model(job);
    return !model || write_tables(job) ||
           (job_params(job, export)->writes_model && write_model(job, *model)) ||
           remove_outdated(job);
}
