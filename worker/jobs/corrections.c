/* corrections: finds the utterances of the TextGrids in the folder `corrected`, and reads those for
 * the training, the refiner and the outputs. A file that is of no use is named in a note.
 *
 * For a corpus of many files, corrections-list first lists the TextGrids. Each corrections-match
 * job then finds which of its shards fit their names best, and corrections is given only those. */
#include "acoustic/boundaries/correction.h"
#include "base/files/inputs.h"
#include "base/progress.h"
#include "base/text.h"
#include "corpus/labels/timed_labels.h"
#include "schemas/paths.h"
#include "worker/io/outputs.h"
#include "worker/io/sources.h"
#include "worker/jobs/jobs.h"

#include <math.h>
#include <string.h>

/* Programs differ by so much in the length that they give one recording. */
#define LENGTH_TOLERANCE_SECONDS 0.1
#define OUTPUTS "/textgrids/" /* after the output folder */
enum { FILE_BYTES_MAX = 1 << 28, NAMED_MAX = 20 };

struct corrected_file {
    const char *path;
    const char *name; /* below the folder, with no extension */
    bool is_output;   /* it lies in the run's own textgrids/ */
    int32_t namesake; /* an earlier file whose name has the same last part, or -1 */
    /* The first utterance of the output whose name shares the most parts at its end. */
    int32_t shared_parts, shard, first;
    bool is_ambiguous;
    int32_t rival_shard; /* that of another output which fits as well, or else `shard` */
    size_t first_correction, end_correction;
};

/* Files that are used only in part. */
enum shortfall { LACKS_TIER, OTHER_WORDS, OTHER_PHONES, NOT_CORRECTED, SHORTFALLS };

struct corrections_job {
    struct job *job;
    VECTOR(struct corrected_file) files;
    struct symbols last_parts;
    VECTOR(int32_t) latest; /* for each of those, the last file that has it */
    VECTOR(struct correction) corrections;
    VECTOR(struct corrected_turn) turns; /* one for each correction */
    double spans;
    struct buffer notes;
    int32_t unused, shortfalls[SHORTFALLS];
    const char *first_shortfall[SHORTFALLS];
};

static void corrections_job_free(struct corrections_job *r)
{
    free(r->files.items);
    symbols_free(&r->last_parts);
    free(r->latest.items);
    free(r->corrections.items);
    free(r->turns.items);
    buffer_free(&r->notes);
}

/* `reason` starts with the file's path. */
static void note_unused(struct corrections_job *r, const char *reason)
{
    if (r->unused++ < NAMED_MAX)
        buffer_printf(&r->notes, "not used as a correction: %s\n", reason);
}

static void note_shortfall(struct corrections_job *r, enum shortfall kind, const char *example)
{
    if (r->shortfalls[kind]++ == 0)
        r->first_shortfall[kind] = example;
}

static bool is_among_outputs(const struct job *job, const char *path)
{
    const char *out = job_params(job, output)->out;
    return strncmp(path, out, strlen(out)) == 0 &&
           strncmp(path + strlen(out), OUTPUTS, strlen(OUTPUTS)) == 0;
}

static void add_file(struct corrections_job *r, const char *path)
{
    struct arena *arena = &r->job->arena;
    const char *folder = job_params(r->job, corrections)->corrected;
    bool is_output = is_among_outputs(r->job, path);
    const char *below = is_output ? path + strlen(job_params(r->job, output)->out) + strlen(OUTPUTS)
                        : strcmp(path, folder) == 0 ? path_name(path)
                                                    : path + strlen(folder);
    below += *below == '/';
    const char *name = arena_strndup(arena, below, (size_t)(path_extension(below) - below));
    size_t last = (size_t)symbols_add(&r->last_parts, path_name(name));
    if (last == r->latest.count)
        vector_push(&r->latest, -1);
    vector_push(&r->files, (struct corrected_file){arena_strdup(arena, path), name, is_output,
                                                   .namesake = r->latest.items[last]});
    r->latest.items[last] = (int32_t)r->files.count - 1;
}

static bool is_textgrid(const char *path)
{
    return strcasecmp(path_extension(path), ".TextGrid") == 0;
}

/* Among the run's own outputs, only those that were edited are corrections. */
static int list_edited(struct corrections_job *r)
{
    struct job *job = r->job;
    const struct corrections_params *params = job_params(job, corrections);
    if (params->overwrites)
        return fail(job->err, FAULT_INPUT,
                    "--overwrite would replace the corrections in %s; drop it, or move them to "
                    "another folder and name that",
                    params->corrected);
    SCOPED(symbols_free) struct symbols edited = {0};
    json_auto_t *named = json_pack("[s]", params->corrected);
    if (outputs_list_edited(job, &edited))
        return -1;
    for (int32_t i = 0; i < edited.count; i++) {
        SCOPED_FREE char *path = mem_printf("%s/%s", job_params(job, output)->out, edited.names[i]);
        if (is_textgrid(path) && is_among_outputs(job, path) && path_is_within_any(path, named))
            add_file(r, path);
    }
    return 0;
}

/* A folder within textgrids/ has only outputs, and is not walked. Any other is left to the first
 * part. */
static int list_others(struct corrections_job *r)
{
    const struct part_params *part = job_params(r->job, part);
    if (part && part->part > 0)
        return 0;
    const char *corrected = job_params(r->job, corrections)->corrected;
    SCOPED(buffer_free) struct buffer paths = {0};
    struct input_info info;
    bool exists = input_inspect(corrected, &info) == 0;
    if (exists && is_among_outputs(r->job, arena_printf(&r->job->arena, "%s/", corrected)))
        return 0;
    if (exists && !info.is_folder)
        buffer_add(&paths, corrected, strlen(corrected) + 1);
    else if (input_list(corrected, "", &paths, r->job->err))
        return -1;
    for (size_t at = 0; at < paths.size; at += strlen(paths.data + at) + 1) {
        if (is_textgrid(paths.data + at) && !is_among_outputs(r->job, paths.data + at))
            add_file(r, paths.data + at);
    }
    return 0;
}

/* Takes the job's lists, if it has any. */
static int list_files(struct corrections_job *r)
{
    struct job *job = r->job;
    if (job_input_count(job, FORMAT_CORRECTED_PATHS) == 0)
        return (path_holds_textgrids_of(job_params(job, corrections)->corrected,
                                        job_params(job, output)->out) &&
                list_edited(r)) ||
               list_others(r);
    struct input_cursor in = {.format = FORMAT_CORRECTED_PATHS};
    while (job_next_input(job, &in)) {
        for (int32_t left = get_count(&in.reader); left > 0; left--) {
            const char *path = get_string(&in.reader);
            if (!in.reader.failed)
                add_file(r, path);
        }
    }
    return in.failed ? -1 : 0;
}

/* Twice the parts that two names share at their ends, and one more if they are the same. */
static int32_t count_shared_parts(const char *a, const char *b)
{
    int32_t count = strcmp(a, b) == 0;
    for (size_t i = strlen(a), j = strlen(b); i > 0 && j > 0 && a[i - 1] == b[j - 1];) {
        i--, j--;
        count += 2 * ((i == 0 || a[i - 1] == '/') && (j == 0 || b[j - 1] == '/'));
    }
    return count;
}

static void match_recording(struct corrections_job *r, const char *name, int32_t shard,
                            int32_t index)
{
    int32_t last = symbols_find(&r->last_parts, path_name(name));
    for (int32_t at = last < 0 ? -1 : r->latest.items[last]; at >= 0;
         at = r->files.items[at].namesake) {
        struct corrected_file *file = &r->files.items[at];
        int32_t shared = count_shared_parts(file->name, name);
        if (shared < file->shared_parts || (file->is_output && strcmp(file->name, name) != 0))
            continue;
        file->is_ambiguous = shared == file->shared_parts;
        file->rival_shard = file->is_ambiguous ? file->shard : shard;
        file->shared_parts = shared;
        file->shard = shard;
        file->first = index;
    }
}

static int match_files(struct corrections_job *r)
{
    struct input_cursor in = {.format = FORMAT_RECORDINGS};
    for (int32_t shard = 0; r->files.count > 0 && job_next_input(r->job, &in); shard++) {
        int32_t count = get_count(&in.reader);
        for (int32_t i = 0; i < count && !in.reader.failed; i++) {
            struct source_entry entry;
            source_entry_read(&entry, &in.reader);
            if (!entry.is_example && !source_shares_file(&entry.source))
                match_recording(r, entry.source.file, shard, i);
        }
    }
    return in.failed ? -1 : 0;
}

/* By utterance, and for one utterance the best match first. */
static int compare_files(const void *left, const void *right)
{
    const struct corrected_file *a = left;
    const struct corrected_file *b = right;
    const int32_t orders[] = {a->shard - b->shard, a->first - b->first, b->is_output - a->is_output,
                              b->shared_parts - a->shared_parts};
    for (size_t i = 0; i < COUNT_OF(orders); i++) {
        if (orders[i] != 0)
            return orders[i];
    }
    return strcmp(a->path, b->path);
}

/* A file of turns has its recording's times, and may be as long as a transcript that was longer.
 * Features from a table have no length yet. */
static int fit_length(struct textgrid *grid, const char *path,
                      const struct utterance_source *source, double *seconds, struct error *err)
{
    const struct audio_source *audio = &source->audio;
    *seconds = source->tier > 0
                   ? source->recording_seconds
                   : (audio->end > 0 ? audio->end : source->recording_seconds) - audio->start;
    if (*seconds <= 0)
        *seconds = grid->end;
    textgrid_fit(grid, *seconds);
    double excess = grid->end - *seconds;
    if (fabs(grid->start) <= LENGTH_TOLERANCE_SECONDS && excess >= -LENGTH_TOLERANCE_SECONDS &&
        (source->tier > 0 || excess <= LENGTH_TOLERANCE_SECONDS))
        return 0;
    return fail(
        err, FAULT_INPUT,
        "%s runs from %.2f to %.2f s, and its recording lasts %.2f s; check that they belong "
        "together",
        path, grid->start, grid->end, *seconds);
}

/* `u` and `sources` are those of the file's first utterance, and `left` counts it and the rest of
 * its shard. A failure concerns this file alone. */
static int read_file(struct corrections_job *r, struct corrected_file *file,
                     const struct utterance *u, const struct source_entry *sources, int32_t left,
                     struct error *err)
{
    struct arena *arena = &r->job->arena;
    SCOPED(buffer_free) struct buffer text = {0};
    SCOPED(buffer_free) struct buffer bytes = {0};
    struct textgrid grid;
    double seconds = 0;
    if (textgrid_load(file->path, "", FILE_BYTES_MAX, &text, err) &&
        textgrid_load(file->path, job_params(r->job, corrections)->encoding, FILE_BYTES_MAX, &text,
                      err))
        return -1;
    if (textgrid_parse(text.data, file->path, arena, &grid, err) ||
        correction_check_tiers(&grid, file->path, err) ||
        fit_length(&grid, file->path, &sources->source, &seconds, err) ||
        (!file->is_output && input_read(file->path, FILE_BYTES_MAX, &bytes, err)))
        return -1;
    size_t first = r->turns.count;
    for (int32_t i = 0; i < left && (i == 0 || source_shares_file(&sources[i].source)); i++) {
        const struct utterance_source *s = &sources[i].source;
        if (!*u[i].problem)
            vector_push(&r->turns, (struct corrected_turn){
                                       &u[i], s->tier > 0 ? s->audio.start : 0,
                                       s->tier > 0 && s->audio.end > 0 ? s->audio.end : seconds,
                                       *s->speakers});
    }
    if (r->turns.count == first)
        return fail(err, FAULT_INPUT, "%s is of an utterance that is left out: %s", file->path,
                    u->problem);
    struct correction *own = vector_reserve(&r->corrections, r->turns.count) + first;
    corrections_of_grid(&grid, r->turns.items + first, (int32_t)(r->turns.count - first), arena,
                        own);
    own->text = arena_strdup(arena, text.data);
    own->bytes = arena_copy(arena, bytes.data, bytes.size, 1);
    own->byte_count = (int32_t)bytes.size;
    file->first_correction = first;
    file->end_correction = r->corrections.count = r->turns.count;
    return 0;
}

static int read_files(struct corrections_job *r)
{
    struct shard shard = {0};
    struct source_entry *sources = NULL;
    int32_t count = 0;
    int32_t loaded = 0;
    const struct corrected_file *used = NULL;
    vector_sort(&r->files, compare_files);
    for (struct corrected_file *f = r->files.items; f < r->files.items + r->files.count; f++) {
        bool is_matched = f->shared_parts > 0 && !f->is_ambiguous;
        if (is_matched && (!sources || f->shard != loaded) &&
            (sources_load(r->job, (size_t)(loaded = f->shard), &sources, &count) ||
             shard_load(r->job, (size_t)loaded, NULL, &shard) ||
             job_check(r->job, FORMAT_RECORDINGS,
                       &(struct reader){.failed = count != shard.count})))
            return -1;
        struct error problem;
        if (!is_matched)
            error_set(&problem, FAULT_INPUT, "%s has the name of %s; name it as in textgrids/",
                      f->path, f->is_ambiguous ? "several recordings" : "no recording");
        else if (used && used->shard == f->shard && used->first == f->first)
            error_set(&problem, FAULT_INPUT, "%s is of the same recording as %s; remove one",
                      f->path, used->path);
        else if (read_file(r, f, shard.utterances + f->first, sources + f->first, count - f->first,
                           &problem) == 0)
            used = f;
        if (used != f)
            note_unused(r, problem.message);
        progress_tick();
    }
    return 0;
}

static void find_spans(struct corrections_job *r, const struct corrected_file *file,
                       const struct lexicon *vocabulary, bool needs_fine_times)
{
    const char *unknown = NULL;
    bool lacks_tier = false;
    bool is_corrected = !needs_fine_times;
    int32_t paired_balance = 0;
    for (size_t i = file->first_correction; i < file->end_correction; i++) {
        struct correction *c = &r->corrections.items[i];
        const struct corrected_turn *turn = &r->turns.items[i];
        const char *phone =
            correction_find_spans(c, turn, &vocabulary->phones, vocabulary->first_speech_phone,
                                  needs_fine_times, &r->job->arena);
        unknown = unknown ? unknown : phone;
        lacks_tier |= !c->words.name || !c->phones.name;
        r->spans += c->spans.count;
        is_corrected |= c->spans.count > 0;
        for (int32_t at = 0; at < c->words.count; at++)
            paired_balance +=
                c->tokens[at] >= 0 ? 1 : -label_is_speech(c->words.intervals[at].label, TIER_WORDS);
    }
    if (lacks_tier)
        note_shortfall(r, LACKS_TIER, file->path);
    if (paired_balance < 0)
        note_shortfall(r, OTHER_WORDS, file->path);
    if (unknown)
        note_shortfall(r, OTHER_PHONES,
                       arena_printf(&r->job->arena, "'%s' in %s", unknown, file->path));
    if (!is_corrected)
        note_shortfall(r, NOT_CORRECTED, file->path);
}

static void state_notes(struct corrections_job *r)
{
    static const char *const NOTES[SHORTFALLS] = {
        [LACKS_TIER] = "with no tier of words or none of phones, which the tables fill in",
        [OTHER_WORDS] = "whose words are mostly not the transcript's",
        [OTHER_PHONES] = "with phones that the lexicon lacks, which count by their times alone",
        [NOT_CORRECTED] = "that teach nothing, as all their times are drover's whole milliseconds"};
    if (r->unused > NAMED_MAX)
        buffer_printf(&r->notes, "not used as a correction: %d more files\n",
                      r->unused - NAMED_MAX);
    for (enum shortfall kind = 0; kind < SHORTFALLS; kind++) {
        if (r->shortfalls[kind] > 0)
            buffer_printf(&r->notes, "corrected TextGrids %s: %d (first: %s)\n", NOTES[kind],
                          r->shortfalls[kind], r->first_shortfall[kind]);
    }
    if (r->files.count == 0)
        buffer_printf(&r->notes, "%s holds no corrected TextGrid\n",
                      job_params(r->job, corrections)->corrected);
    SCOPED(buffer_free) struct buffer valid = {0};
    text_add_repaired(&valid, buffer_text(&r->notes));
    facts_state(r->job->facts, correction_notes, buffer_text(&valid));
}

int run_corrections_list(struct job *job)
{
    SCOPED(corrections_job_free) struct corrections_job r = {.job = job};
    if (list_files(&r))
        return -1;
    struct buffer out = job_begin_output(FORMAT_CORRECTED_PATHS);
    put_i32(&out, (int32_t)r.files.count);
    for (size_t i = 0; i < r.files.count; i++)
        put_string(&out, r.files.items[i].path);
    return job_put(job, FORMAT_CORRECTED_PATHS, &out);
}

int run_corrections_match(struct job *job)
{
    SCOPED(corrections_job_free) struct corrections_job r = {.job = job};
    if (list_files(&r) || match_files(&r))
        return -1;
    json_auto_t *shards = json_object();
    int32_t first = job_params(job, deal)->first_shard;
    for (const struct corrected_file *f = r.files.items; f < r.files.items + r.files.count; f++) {
        if (f->shared_parts == 0)
            continue;
        json_object_set(shards, arena_printf(&job->arena, "%d", first + f->shard), json_true());
        json_object_set(shards, arena_printf(&job->arena, "%d", first + f->rival_shard),
                        json_true());
    }
    facts_state(job->facts, corrected_shards, shards);
    return 0;
}

int run_corrections(struct job *job)
{
    SCOPED(corrections_job_free) struct corrections_job r = {.job = job};
    SCOPED(lexicon_free) struct lexicon vocabulary = {0};
    if (job_vocabulary(job, &vocabulary) || list_files(&r) || match_files(&r) || read_files(&r))
        return -1;
    /* A folder may hold a copy of all the outputs, of which only some have been corrected. */
    bool has_fine_times = false;
    for (size_t i = 0; i < r.corrections.count; i++)
        has_fine_times |= correction_has_fine_times(&r.corrections.items[i],
                                                    r.turns.items[i].end - r.turns.items[i].start);
    int32_t used = 0;
    int32_t in_place = 0;
    for (const struct corrected_file *f = r.files.items; f < r.files.items + r.files.count; f++) {
        if (f->end_correction > 0)
            find_spans(&r, f, &vocabulary, has_fine_times);
        used += f->end_correction > 0;
        in_place += f->end_correction > 0 && f->is_output;
    }
    facts_state(job->facts, corrected, used);
    facts_state(job->facts, corrected_outputs, in_place);
    facts_state(job->facts, corrected_spans, r.spans);
    state_notes(&r);
    if (used == 0)
        return 0;
    struct buffer out = job_begin_output(FORMAT_CORRECTIONS);
    corrections_write(r.corrections.items, r.corrections.count, &out);
    return job_put(job, FORMAT_CORRECTIONS, &out);
}
