/* reserve: follows a check, and refuses the run before any work if writing one group of outputs
 * would lose something (base/files/reservation.h). It chooses the stamp of the group's files.
 *
 * For a corpus of many files, reserve-deal, reserve-inspect and reserve-release take the steps of a
 * reservation in parts. Before the last, reserve-judge joins what the parts have found, and does
 * what is left of reserve's work. FORMAT_TRAITS is what it needs of a part: its fingerprint, its
 * likeness to the folder's earlier corpus, and the keys that decide Kaldi's. */
#include "base/files/inputs.h"
#include "base/files/reservation.h"
#include "base/text.h"
#include "corpus/labels/tiers.h"
#include "corpus/scan.h"
#include "schemas/paths.h"
#include "worker/io/outputs.h"
#include "worker/io/sources.h"
#include "worker/jobs/archives.h"
#include "worker/jobs/jobs.h"
#include "worker/jobs/lattices.h"
#include "worker/jobs/textgrid_file.h"
#include "worker/prepare/fingerprint.h"
#include "worker/prepare/parts.h"

#include <string.h>

struct reserve_job {
    struct job *job;
    char group;
    const char *folder; /* of a test set's outputs, or "" */
    const char *corpus;
    const struct part_params *part; /* NULL for the whole */
    struct data_keys keys;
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

static void add_output(struct reserve_job *r, const char *name)
{
    if (output_name_is_valid(name))
        reservation_add(&r->entries, RESERVE_OUTPUT, name);
}

/* Some outputs are written on request alone. */
static bool is_requested(const struct job *job, const char *pattern)
{
    if (strncmp(pattern, "kaldi/", strlen("kaldi/")) == 0)
        return archives_are_wanted(job);
    if (strcmp(pattern, "decode/nbest.txt") == 0)
        return job_params(job, lattices)->nbest > 0;
    return !strstr(pattern, "/lattices/") || job_params(job, lattices)->writes_lattices;
}

static void add_outputs(struct reserve_job *r, int32_t first_shard)
{
    struct job *job = r->job;
    for (const struct output_name *known = OUTPUT_NAMES; known->pattern && !first_shard; known++) {
        if (known->group == r->group && !strchr(known->pattern, '*') &&
            is_requested(job, known->pattern))
            add_output(r, *r->folder ? arena_printf(&job->arena, "%s%s", r->folder,
                                                    strchr(known->pattern, '/') + 1)
                                     : known->pattern);
    }
    for (size_t i = 0; i < r->sources.count && r->group != GROUP_NETWORK; i++) {
        const char *file = r->sources.items[i].file;
        if (r->group == GROUP_ALIGNMENT)
            add_output(r, output_textgrid_name(file, &job->arena));
        for (const struct export_format *format = EXPORT_FORMATS; format->name; format++) {
            if (export_is_wanted(job, format))
                add_output(r, output_export_name(r->folder, file, format->name, &job->arena));
        }
    }
    for (size_t shard = 0; shard < job_input_count(job, FORMAT_RECORDINGS); shard++) {
        if (r->group == GROUP_DECODE && job_params(job, lattices)->writes_lattices)
            add_output(r, lattices_archive_name(job, first_shard + (int32_t)shard));
        for (enum table table = TABLE_MFCC; table <= TABLE_PHONE_IDS && archives_are_wanted(job);
             table++)
            add_output(r, archive_name(job, table, first_shard + (int32_t)shard));
    }
}

/* A folder of recordings may hold outputs too, so only the files that are used count. A large
 * corpus for training is left to its own reservation, which follows that of decode/ and covers it.
 * The parts of a reservation have the listings of any large corpus. */
static int add_corpus_files(struct reserve_job *r, const char *folder)
{
    struct corpus_listing listing = {0};
    struct remarks remarks = {0};
    const struct reserve_params *params = job_params(r->job, reserve);
    bool is_covered =
        r->part || (r->group == GROUP_DECODE && strcmp(folder, params->test_corpus) != 0);
    struct scan_options options = {.folder = folder,
                                   .lexicon = params->lexicon,
                                   .names_max = is_covered ? (size_t)params->files : 0};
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

/* A row's text may be a line of a file, whose place is then PATH:LINE. */
static int add_rows_files(struct reserve_job *r)
{
    struct corpus rows = {0};
    int status = 0;
    for (size_t i = 0; i < job_input_count(r->job, FORMAT_LISTING) && status == 0; i++)
        status = parts_load_listing(r->job, i, &rows);
    for (size_t i = 0; i < rows.items.count; i++) {
        const struct corpus_item *row = &rows.items.items[i];
        const char *line = row->text ? strrchr(row->place, ':') : NULL;
        if (!*row->source.audio.path || row->source.audio.is_command)
            continue;
        reservation_add(&r->entries, RESERVE_INPUT, row->source.audio.path);
        reservation_add(&r->entries, RESERVE_INPUT,
                        line
                            ? arena_strndup(&r->job->arena, row->place, (size_t)(line - row->place))
                            : row->place);
    }
    free(rows.items.items);
    return status;
}

static int add_inputs(struct reserve_job *r)
{
    const struct reserve_params *params = job_params(r->job, reserve);
    reservation_add(&r->entries, RESERVE_INPUT, params->recipe_file);
    bool is_first = !r->part || r->part->part == 0;
    for (size_t i = 0; is_first && i < json_array_size(params->paths); i++) {
        const char *path = json_string_value(json_array_get(params->paths, i));
        bool is_corpus = strcmp(path, params->corpus) == 0;
        json_each_item (corpus, params->test_corpora)
            is_corpus |= json_equal(corpus, json_array_get(params->paths, i));
        struct input_info info;
        if (is_corpus && input_inspect(path, &info) == 0 && !info.is_folder)
            reservation_add(&r->entries, RESERVE_INPUT, path_parent(path).text);
        if (!is_corpus || !corpus_is_walked(path))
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
    return add_rows_files(r);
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

static const char *fingerprint_name(struct reserve_job *r)
{
    const char *set = strchrnul(r->folder, '_');
    return arena_printf(&r->job->arena, OUTPUT_FINGERPRINT "%c%.*s", r->group,
                        (int)strcspn(set, "/"), set);
}

/* *earlier is NULL if the folder has none. */
static int read_fingerprint(struct reserve_job *r, json_t **earlier)
{
    SCOPED(buffer_free) struct buffer text = {0};
    int status = output_read(r->job, fingerprint_name(r), &text);
    *earlier = json_loads(buffer_text(&text), 0, NULL);
    return status;
}

static int grant(struct reserve_job *r, const json_t *fingerprint)
{
    SCOPED_FREE char *text = json_canonical(fingerprint);
    facts_state(r->job->facts, stamp, manifest_begin("", r->group).stamp);
    if (archives_are_wanted(r->job))
        facts_state(r->job->facts, kaldi_joint, data_keys_choose_joint(&r->keys));
    return output_write(r->job, fingerprint_name(r), &(struct buffer){text, strlen(text), 0},
                        DURABLE);
}

/* Listing the inputs takes another walk through the corpus, which a new folder can do without. */
static json_t *ask(struct reserve_job *r, const json_t *earlier, const json_t *fingerprint)
{
    json_object_set_new(r->terms, "lacks_inputs", json_true());
    json_auto_t *answer = outputs_reserve(r->job, r->terms, &r->entries);
    if (!json_get_bool(answer, "needs_inputs"))
        return json_incref(answer);
    json_object_del(r->terms, "lacks_inputs");
    struct likeness likeness =
        fingerprint_compare(earlier, fingerprint, r->sources.items, r->sources.count);
    likeness.outputs_present = json_get_i64(answer, "present");
    if (earlier && !fingerprint_matches(earlier, fingerprint, &likeness))
        json_set_text(r->terms, "other_corpus", json_get_text(earlier, "path"));
    return add_inputs(r) ? NULL : outputs_reserve(r->job, r->terms, &r->entries);
}

static struct reserve_job reserve_job_begin(struct job *job, enum reservation_step step)
{
    const struct reserve_params *params = job_params(job, reserve);
    struct reserve_job r = {.job = job,
                            .group = *job_params(job, output)->stamp,
                            .folder = job_params(job, output)->folder,
                            .part = job_params(job, part),
                            .terms = json_object()};
    r.corpus = r.group == GROUP_ALIGNMENT ? params->corpus
               : r.group == GROUP_DECODE  ? params->test_corpus
                                          : params->tables;
    json_set_text(r.terms, "groups", output_groups_outdated_by(r.group));
    json_object_set_new(r.terms, "overwrite", json_boolean(params->overwrite));
    json_set_real(r.terms, "inherited_until", params->inherited_until);
    /* A run that aligned nothing leaves tables, and no results. */
    json_object_set_new(r.terms, "results",
                        r.group == GROUP_ALIGNMENT ? json_pack("[s,s]", "textgrids/", OUTPUT_MODEL)
                                                   : json_pack("[s]", r.folder));
    if (r.group == GROUP_ALIGNMENT && *params->model)
        json_object_set_new(r.terms, "model",
                            json_pack("{s:s,s:s}", "name", OUTPUT_MODEL, "path", params->model));
    json_set_text(r.terms, "counted", "textgrids/");
    json_set_int(r.terms, "step", step);
    if (r.part) {
        json_set_int(r.terms, "part", r.part->part);
        json_set_int(r.terms, "parts", r.part->parts);
    }
    return r;
}

static void reserve_job_free(struct reserve_job *r)
{
    free(r->sources.items);
    data_keys_free(&r->keys);
    buffer_free(&r->entries);
    json_decref(r->terms);
}

int run_reserve(struct job *job)
{
    SCOPED(reserve_job_free) struct reserve_job r = reserve_job_begin(job, RESERVE_WHOLE);
    json_auto_t *earlier = NULL;
    if (r.group == GROUP_NETWORK)
        add_table_source(&r, r.corpus);
    if (load_sources(&r) || archives_add_deciding_keys(job, &r.keys))
        return -1;
    add_outputs(&r, 0);
    if (read_fingerprint(&r, &earlier) || (!earlier && inherit(&r, &earlier)))
        return -1;
    json_auto_t *fingerprint = fingerprint_make(r.corpus, r.sources.items, r.sources.count, 1);
    json_auto_t *granted = ask(&r, earlier, fingerprint);
    facts_state(job->facts, spared, json_get_text(granted, "spared"));
    return granted ? grant(&r, fingerprint) : -1;
}

static int put_traits(struct reserve_job *r, const json_t *earlier, int64_t present)
{
    const struct utterance_source *sources = r->sources.items;
    json_auto_t *fingerprint =
        fingerprint_make(r->corpus, sources, r->sources.count, r->part->parts);
    struct likeness likeness = fingerprint_compare(earlier, NULL, sources, r->sources.count);
    SCOPED_FREE char *text = json_canonical(fingerprint);
    struct buffer out = job_begin_output(FORMAT_TRAITS);
    put_string(&out, text);
    put_i32(&out, (int32_t)likeness.shared_ids);
    put_i32(&out, (int32_t)present);
    put_i64(&out, likeness.found_samples);
    put_i32(&out, (int32_t)r->keys.all.count);
    for (size_t i = 0; i < r->keys.all.count; i++) {
        put_string(&out, r->keys.all.items[i].id);
        put_string(&out, r->keys.all.items[i].speaker);
    }
    return job_put(r->job, FORMAT_TRAITS, &out);
}

static int load_traits(struct reserve_job *r, json_t *fingerprints, struct likeness *likeness)
{
    struct job *job = r->job;
    struct input_cursor in = {.format = FORMAT_TRAITS};
    while (job_next_input(job, &in)) {
        reader_require(
            &in.reader,
            json_array_append_new(fingerprints, json_loads(get_string(&in.reader), 0, NULL)) == 0);
        likeness->shared_ids += get_bounded(&in.reader, 0, INT32_MAX);
        likeness->outputs_present += get_bounded(&in.reader, 0, INT32_MAX);
        likeness->found_samples |= (uint32_t)get_i64(&in.reader);
        for (int32_t left = get_count(&in.reader); left > 0; left--) {
            struct data_key key = {.id = arena_strdup(&job->arena, get_string(&in.reader))};
            key.speaker = arena_strdup(&job->arena, get_string(&in.reader));
            vector_push(&r->keys.all, key);
        }
    }
    return in.failed ? -1 : 0;
}

/* Whether the files of release 0.1.0 can be trusted is decided over all of them, so its folder is
 * left to one job. */
int run_reserve_deal(struct job *job)
{
    SCOPED(reserve_job_free) struct reserve_job r = reserve_job_begin(job, RESERVE_DEAL);
    json_auto_t *earlier = NULL;
    if (read_fingerprint(&r, &earlier) || (!earlier && inherit(&r, &earlier)))
        return -1;
    if (r.entries.size > 0) {
        facts_state(job->facts, inherits, true);
        return 0;
    }
    if (load_sources(&r) || archives_add_deciding_keys(job, &r.keys) || add_inputs(&r))
        return -1;
    add_outputs(&r, job_params(job, deal)->first_shard);
    json_auto_t *answer = outputs_reserve(job, r.terms, &r.entries);
    facts_state(job->facts, spared, json_get_text(answer, "spared"));
    return answer ? put_traits(&r, earlier, json_get_i64(answer, "present")) : -1;
}

static int take_step(struct job *job, enum reservation_step step)
{
    SCOPED(reserve_job_free) struct reserve_job r = reserve_job_begin(job, step);
    json_auto_t *findings = outputs_reserve(job, r.terms, &r.entries);
    facts_state(job->facts, findings, findings);
    return findings ? 0 : -1;
}

int run_reserve_inspect(struct job *job)
{
    return take_step(job, RESERVE_INSPECT);
}

int run_reserve_judge(struct job *job)
{
    SCOPED(reserve_job_free) struct reserve_job r = reserve_job_begin(job, RESERVE_WHOLE);
    json_auto_t *earlier = NULL;
    json_auto_t *fingerprints = json_array();
    struct likeness likeness = {0};
    if (read_fingerprint(&r, &earlier) || load_traits(&r, fingerprints, &likeness))
        return -1;
    json_auto_t *fingerprint = fingerprint_join(fingerprints);
    bool is_other = earlier && !fingerprint_matches(earlier, fingerprint, &likeness);
    return (!job_params(job, reserve)->overwrite &&
            reservation_judge(job_params(job, output)->out, job_params(job, judge)->findings,
                              is_other ? json_get_text(earlier, "path") : NULL, job->err)) ||
           grant(&r, fingerprint);
}

int run_reserve_release(struct job *job)
{
    return take_step(job, RESERVE_RELEASE);
}
