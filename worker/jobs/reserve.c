/* reserve: follows a check, and refuses the run before any work if writing one group of outputs
 * would lose something (base/files/reservation.h). It chooses the stamp of the group's files. */
#include "base/files/inputs.h"
#include "base/files/reservation.h"
#include "base/text.h"
#include "corpus/data_folder.h"
#include "corpus/labels/tiers.h"
#include "corpus/scan.h"
#include "schemas/paths.h"
#include "worker/io/outputs.h"
#include "worker/io/sources.h"
#include "worker/jobs/archives.h"
#include "worker/jobs/jobs.h"
#include "worker/prepare/fingerprint.h"

#include <string.h>

struct reserve_job {
    struct job *job;
    char group;
    VECTOR(struct utterance_source) sources; /* one for each TextGrid */
    struct buffer entries;
    json_t *terms;
};

static int load_sources(struct reserve_job *r)
{
    for (size_t shard = 0; shard < job_input_count(r->job, FORMAT_RECORDINGS); shard++) {
        struct source_entry *all = NULL;
        int32_t count = 0;
        if (sources_load(r->job, shard, &all, &count))
            return -1;
        for (int32_t i = 0; i < count; i++) {
            if (!all[i].is_example && !source_shares_file(&all[i].source))
                vector_push(&r->sources, all[i].source);
        }
    }
    return 0;
}

/* Kaldi's tables have no recordings, so the file that names or holds them stands for one. */
static void add_table_source(struct reserve_job *r, const char *path)
{
    static const char *const inside[] = {"", "/feats.scp", "/egs.1.ark"};
    for (size_t i = 0; i < COUNT_OF(inside) && r->sources.count == 0; i++) {
        struct utterance_source source = corpus_item_new("", "").source;
        struct input_info info;
        source.features.path = arena_printf(&r->job->arena, "%s%s", path, inside[i]);
        if (input_inspect(source.features.path, &info) == 0 && !info.is_folder) {
            source.bytes = info.bytes;
            vector_push(&r->sources, source);
        }
    }
}

static void add_outputs(struct reserve_job *r)
{
    struct job *job = r->job;
    for (const struct output_name *known = OUTPUT_NAMES; known->pattern; known++) {
        if (known->group == r->group && !strchr(known->pattern, '*') &&
            (archives_are_wanted(job) || strncmp(known->pattern, "kaldi/", strlen("kaldi/")) != 0))
            reservation_add(&r->entries, RESERVE_OUTPUT, known->pattern);
    }
    if (r->group != GROUP_ALIGNMENT)
        return;
    for (size_t i = 0; i < r->sources.count; i++) {
        const char *name = output_textgrid_name(r->sources.items[i].file, &job->arena);
        if (output_name_is_valid(name))
            reservation_add(&r->entries, RESERVE_OUTPUT, name);
    }
    size_t shards = archives_are_wanted(job) ? job_input_count(job, FORMAT_RECORDINGS) : 0;
    for (size_t shard = 0; shard < shards; shard++) {
        for (enum table table = TABLE_MFCC; table <= TABLE_PHONE_IDS; table++)
            reservation_add(&r->entries, RESERVE_OUTPUT,
                            archive_name(table, (int32_t)shard, &job->arena));
    }
}

/* A folder of recordings may hold outputs too, so only the files that are used count. */
static int add_corpus_files(struct reserve_job *r, const char *folder)
{
    struct corpus_listing listing = {0};
    struct remarks remarks = {0};
    struct scan_options options = {folder, job_params(r->job, reserve)->lexicon, false, NULL};
    int status = corpus_scan(&options, &r->job->arena, &listing, &remarks, r->job->err);
    if (status != 0)
        return -1;
    for (size_t i = 0; i < listing.count; i++) {
        if (!*listing.entries[i].audio_path)
            continue;
        reservation_add(&r->entries, RESERVE_INPUT, listing.entries[i].audio_path);
        reservation_add(&r->entries, RESERVE_INPUT, listing.entries[i].text_path);
    }
    return 0;
}

static int add_inputs(struct reserve_job *r)
{
    const struct reserve_params *params = job_params(r->job, reserve);
    reservation_add(&r->entries, RESERVE_INPUT, params->recipe_file);
    for (size_t i = 0; i < json_array_size(params->paths); i++) {
        const char *path = json_string_value(json_array_get(params->paths, i));
        bool is_corpus =
            strcmp(path, params->corpus) == 0 || strcmp(path, params->test_corpus) == 0;
        if (!is_corpus || is_data_folder(path))
            reservation_add(&r->entries, RESERVE_INPUT, path);
        else if (add_corpus_files(r, path))
            return -1;
    }
    for (size_t i = 0; i < r->sources.count; i++) {
        const struct utterance_source *source = &r->sources.items[i];
        if (*source->features.path || source->audio.offset > 0)
            reservation_add(&r->entries, RESERVE_INPUT,
                            *source->features.path ? source->features.path : source->audio.path);
    }

    return 0;
}

static void add_inherited(struct reserve_job *r, const char *name)
{
    if (output_name_is_valid(name))
        reservation_add(&r->entries, RESERVE_INHERITED,
                        arena_printf(&r->job->arena, "%c%s", output_group(name), name));
}

/* Release 0.1.0 kept no manifest, and listed its TextGrids and archives only when it had finished.
 * The ids in its table of sources serve as a fingerprint. */
static int inherit(struct reserve_job *r, json_t **earlier)
{
    struct buffer text = {0};
    buffer_add_text(&text, "");
    int status = output_read(r->job, OUTPUT_WRITTEN_LIST, &text);
    if (status != 0 || (!text.size && job_params(r->job, reserve)->inherited_until == 0)) {
        buffer_free(&text);
        return status;
    }
    struct buffer planned = {0};
    buffer_add(&planned, buffer_text(&r->entries), r->entries.size);
    for (size_t at = 0; at < planned.size; at += strlen(planned.data + at) + 1)
        add_inherited(r, planned.data + at + 1);
    buffer_free(&planned);
    for (const struct output_name *known = OUTPUT_NAMES; known->pattern; known++) {
        if (!strchr(known->pattern, '*') &&
            strncmp(known->pattern, "kaldi/", strlen("kaldi/")) != 0)
            add_inherited(r, known->pattern);
    }
    char *cursor = text.data;
    for (char *line = text_next_line(&cursor); line; line = text_next_line(&cursor)) {
        json_t *name = json_loads(line, JSON_DECODE_ANY, NULL);
        if (json_is_string(name))
            add_inherited(r, json_string_value(name));
        json_decref(name);
    }
    buffer_clear(&text);
    status = r->group == GROUP_ALIGNMENT ? output_read(r->job, OUTPUT_SOURCES, &text) : 0;
    *earlier = json_object();
    cursor = text.data;
    for (char *line = text_next_line(&cursor); line; line = text_next_line(&cursor))
        json_array_append_new(json_array_at(*earlier, "ids"),
                              json_string(cell_unescape(strsep(&line, "\t"))));
    buffer_free(&text);
    return status;
}

static int compare_corpora(struct reserve_job *r, const char *name, const json_t *fingerprint)
{
    struct buffer text = {0};
    int status = output_read(r->job, name, &text);
    json_t *earlier = json_loads(buffer_text(&text), 0, NULL);
    buffer_free(&text);
    if (status == 0 && !earlier)
        status = inherit(r, &earlier);
    if (earlier && !fingerprint_matches(earlier, fingerprint, r->sources.items, r->sources.count))
        json_set_text(r->terms, "other_corpus", json_get_text(earlier, "path"));
    json_decref(earlier);
    /* A run that aligned nothing leaves tables, and no results. */
    json_object_set_new(r->terms, "results",
                        r->group == GROUP_ALIGNMENT ? json_pack("[s,s]", "textgrids/", OUTPUT_MODEL)
                                                    : json_pack("[s]", ""));
    return status;
}

/* Listing the inputs takes another walk through the corpus, which a new folder can do without. */
static json_t *ask(struct reserve_job *r)
{
    json_object_set_new(r->terms, "lacks_inputs", json_true());
    json_t *answer = outputs_reserve(r->job, r->terms, &r->entries);
    if (!json_get_bool(answer, "needs_inputs"))
        return answer;
    json_decref(answer);
    json_object_del(r->terms, "lacks_inputs");
    return add_inputs(r) ? NULL : outputs_reserve(r->job, r->terms, &r->entries);
}

static int reserve(struct reserve_job *r, const char *corpus)
{
    struct job *job = r->job;
    const char *name = arena_printf(&job->arena, OUTPUT_FINGERPRINT "%c", r->group);
    json_t *fingerprint = fingerprint_make(corpus, r->sources.items, r->sources.count);
    add_outputs(r);
    json_t *granted = compare_corpora(r, name, fingerprint) ? NULL : ask(r);
    char *text = json_canonical(fingerprint);
    int status =
        granted ? output_write(job, name, &(struct buffer){text, strlen(text), 0}, DURABLE) : -1;
    facts_state(job->facts, spared, json_get_text(granted, "spared"));
    facts_state(job->facts, stamp, manifest_begin("", r->group).stamp);
    free(text);
    json_decref(granted);
    json_decref(fingerprint);
    return status;
}

int run_reserve(struct job *job)
{
    const struct reserve_params *params = job_params(job, reserve);
    struct reserve_job r = {
        .job = job, .group = *job_params(job, output)->stamp, .terms = json_object()};
    json_set_text(r.terms, "groups", output_groups_outdated_by(r.group));
    json_object_set_new(r.terms, "overwrite", json_boolean(params->overwrite));
    json_set_real(r.terms, "inherited_until", params->inherited_until);
    if (r.group == GROUP_ALIGNMENT && *params->model)
        json_object_set_new(r.terms, "model",
                            json_pack("{s:s,s:s}", "name", OUTPUT_MODEL, "path", params->model));
    const char *corpus = r.group == GROUP_ALIGNMENT ? params->corpus
                         : r.group == GROUP_DECODE  ? params->test_corpus
                                                    : params->tables;
    if (r.group == GROUP_NETWORK)
        add_table_source(&r, corpus);
    bool failed = load_sources(&r) || reserve(&r, corpus) ||
                  (archives_are_wanted(job) && archives_choose_keys(job));
    free(r.sources.items);
    buffer_free(&r.entries);
    json_decref(r.terms);
    return failed ? -1 : 0;
}
