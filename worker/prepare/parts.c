#include "worker/prepare/parts.h"

#include "base/files/manifest.h"
#include "schemas/recipe/recipe.h"
#include "worker/io/sources.h"
#include "worker/prepare/sharding.h"

#include <string.h>

/* A part takes its job about as long as the lexicon does. There are never so many that the merge
 * reads gigabytes. */
enum { WHOLE_ITEMS_MAX = 4000, PART_ITEMS_MIN = 1000, PARTS_MAX = 1024 };
/* Each range's job reads through the whole table, so more of them would only repeat that. */
enum { ROW_RANGES_MAX = 16 };
/* Examples borrow the names of speakers, for which each part offers so many. */
enum { SPEAKERS_OFFERED = 16 };

size_t parts_files_max(const json_t *recipe)
{
    return (size_t)recipe_number(recipe, "jobs.files", JOB_FILES);
}

void parts_state_files(struct job *job, size_t files)
{
    size_t most = parts_files_max(job_params(job, recipe)->recipe);
    facts_state(job->facts, file_parts,
                (int32_t)MIN((files + most - 1) / most, (size_t)MANIFEST_PARTS_MAX));
}

int parts_put_folders(struct job *job, const struct surveyed_folder *folders, size_t count,
                      const struct remarks *remarks)
{
    struct buffer out = job_begin_output(FORMAT_FOLDERS);
    remarks_store(remarks, &out);
    folders_write(folders, count, &out);
    return job_put(job, FORMAT_FOLDERS, &out);
}

bool parts_are_needed(const json_t *recipe, const struct corpus *rows)
{
    return rows->is_too_large || rows->has_too_many_rows ||
           rows->items.count > MIN((size_t)WHOLE_ITEMS_MAX, parts_files_max(recipe));
}

static void write_item(const struct corpus_item *item, struct buffer *out)
{
    source_entry_write(&(struct source_entry){item->speaker, false, item->source}, out);
    put_string(out, item->id);
    put_string(out, item->problem);
    put_string(out, item->place);
    put_string(out, item->text ? item->text : "");
    put_i32(out, item->text != NULL);
    put_string(out, item->source_place);
    put_string(out, item->span_place);
    put_f64(out, item->start);
    put_f64(out, item->end);
}

static struct corpus_item read_item(struct reader *in)
{
    struct source_entry entry = {0};
    source_entry_read(&entry, in);
    struct corpus_item item = {.speaker = entry.speaker, .source = entry.source};
    item.id = get_string(in);
    item.problem = get_string(in);
    item.place = get_string(in);
    item.text = get_string(in);
    item.text = get_bounded(in, 0, 1) ? item.text : NULL;
    item.source_place = get_string(in);
    item.span_place = get_string(in);
    item.start = get_f64(in);
    item.end = get_f64(in);
    reader_require(in, item.start >= 0 && item.end >= -1);
    return item;
}

/* What a part says of the corpus, besides its items. */
static void write_common(const struct corpus *corpus, const struct remarks *remarks,
                         struct buffer *out)
{
    put_string(out, corpus->folder ? corpus->folder : "");
    remarks_store(remarks, out);
    put_i32(out, corpus->given.dim);
    put_i32(out, corpus->given.is_filterbank);
    put_f64(out, corpus->given.frame_shift_ms);
}

static void add_common(struct corpus *corpus, struct reader *in, struct arena *arena)
{
    corpus->folder = arena_strdup(arena, get_string(in));
    remarks_add_stored(&corpus->remarks, in, arena);
    int32_t dim = get_bounded(in, 0, INT16_MAX);
    corpus->given.dim = MAX(corpus->given.dim, dim);
    corpus->given.is_filterbank = get_bounded(in, 0, 1);
    corpus->given.frame_shift_ms = get_f64(in);
}

/* With no rows there is still one listing, for the remarks. */
int parts_put_listings(struct job *job, const struct corpus *rows, size_t corpus_rows)
{
    const struct corpus_item *items = rows->items.items;
    size_t count = rows->items.count;
    size_t size = MAX(MIN((size_t)PART_ITEMS_MIN, parts_files_max(job_params(job, recipe)->recipe)),
                      corpus_rows / PARTS_MAX + 1);
    size_t first = 0;
    do {
        size_t end = MIN(first + size, count);
        while (end < MIN(first + 2 * size, count) &&
               strcmp(items[end - 1].speaker, items[end].speaker) == 0)
            end++;
        struct buffer out = job_begin_output(FORMAT_LISTING);
        write_common(rows, first == 0 ? &rows->remarks : &(struct remarks){0}, &out);
        put_i32(&out, (int32_t)(end - first));
        for (; first < end; first++)
            write_item(&items[first], &out);
        if (job_put(job, FORMAT_LISTING, &out))
            return -1;
    } while (first < count);
    return 0;
}

static int put_ranges(struct job *job, struct validated_inputs *validation)
{
    struct row_choice *choice = &validation->rows;
    SCOPED_FREE key_range_list ranges = {0};
    if (choice->sample.count == 0)
        return 0;
    parts_state_files(job, choice->sample.count);
    key_sample_cut(&choice->sample,
                   MAX(choice->rows_max, choice->sample.count / ROW_RANGES_MAX + 1), &job->arena,
                   &ranges);
    for (size_t i = 0; i < ranges.count; i++) {
        struct buffer out = job_begin_output(FORMAT_ROW_RANGE);
        write_common(&validation->listed, &(struct remarks){0}, &out);
        put_string(&out, ranges.items[i].from);
        put_string(&out, ranges.items[i].to);
        put_i32(&out, (int32_t)MIN(choice->sample.count, (size_t)INT32_MAX));
        if (job_put(job, FORMAT_ROW_RANGE, &out))
            return -1;
    }
    return 0;
}

int parts_load_range(struct job *job, struct row_choice *choice, struct corpus *rows,
                     size_t *corpus_rows)
{
    struct reader in;
    if (job_open(job, FORMAT_ROW_RANGE, 0, &in))
        return -1;
    add_common(rows, &in, &job->arena);
    choice->range.from = get_string(&in);
    choice->range.to = get_string(&in);
    *corpus_rows = (size_t)get_bounded(&in, 0, INT32_MAX);
    return job_check(job, FORMAT_ROW_RANGE, &in);
}

int parts_split(struct job *job, struct validated_inputs *validation)
{
    const struct corpus *rows = &validation->listed;
    facts_state(job->facts, in_parts, true);
    if (!rows->is_too_large && !rows->has_too_many_rows) {
        parts_state_files(job, rows->items.count);
        return parts_put_listings(job, rows, rows->items.count);
    }
    facts_state(job->facts, survey_rounds, rows->is_too_large);
    struct surveyed_folder root = {rows->folder, "", FOLDER_FOUND, .range = {"", ""}};
    return put_ranges(job, validation) ||
           (rows->is_too_large && parts_put_folders(job, &root, 1, &(struct remarks){0}));
}

int parts_load_listing(struct job *job, size_t index, struct corpus *rows)
{
    struct reader in;
    if (job_open(job, FORMAT_LISTING, index, &in))
        return -1;
    add_common(rows, &in, &job->arena);
    for (int32_t left = get_count(&in); left > 0 && !in.failed; left--)
        vector_push(&rows->items, read_item(&in));
    return job_check(job, FORMAT_LISTING, &in);
}

static void write_totals(const struct validated_inputs *v, struct buffer *out)
{
    write_common(&v->listed, &v->listed.remarks, out);
    put_string(out, buffer_text(&v->report.notes));
    put_i32(out, v->report.is_plain);
    put_i32(out, v->knows_a_word);
    put_i32(out, (int32_t)v->long_count);
    put_i32(out, v->lowest_rate);
    put_f64(out, v->narrow_seconds);
    put_i32(out, (int32_t)v->note_count);
    for (size_t i = 0; i < MIN(v->note_count, (size_t)NOTES_SHOWN); i++)
        put_string(out, v->first_notes[i]);
    unknown_words_write(&v->unknown, out);
    size_t stride = v->usable / SPEAKERS_OFFERED + 1;
    put_i32(out, (int32_t)((v->usable + stride - 1) / stride));
    for (size_t i = 0, seen = 0; i < v->count; i++) {
        if (!*v->utterances.items[i].problem && seen++ % stride == 0)
            put_string(out, v->utterances.items[i].speaker);
    }
}

static void add_totals(struct validated_inputs *v, struct reader *in)
{
    add_common(&v->listed, in, &v->arena);
    buffer_clear(&v->report.notes);
    buffer_add_text(&v->report.notes, get_string(in));
    v->report.is_plain = get_bounded(in, 0, 1);
    v->knows_a_word |= get_bounded(in, 0, 1);
    v->long_count += (size_t)get_bounded(in, 0, INT32_MAX);
    int32_t rate = get_bounded(in, 0, INT32_MAX);
    v->lowest_rate = v->lowest_rate && rate ? MIN(v->lowest_rate, rate) : v->lowest_rate + rate;
    v->narrow_seconds += get_f64(in);
    int32_t notes = get_bounded(in, 0, INT32_MAX);
    for (int32_t i = 0; i < MIN(notes, NOTES_SHOWN); i++)
        validated_inputs_add_note(v, arena_strdup(&v->arena, get_string(in)));
    if (v->note_count >= NOTES_SHOWN)
        v->note_count += (size_t)MAX(notes - NOTES_SHOWN, 0);
    unknown_words_add_stored(&v->unknown, in);
    for (int32_t left = get_count(in); left > 0; left--, v->count++, v->usable++) {
        const char *speaker = arena_strdup(&v->arena, get_string(in));
        vector_push(&v->utterances, (struct utterance){.speaker = speaker, .problem = ""});
        vector_push(&v->sources, corpus_item_new("", speaker).source);
    }
}

int parts_put(struct job *job, const struct validated_inputs *validation, size_t first)
{
    return sharding_put_one(job, validation, first, validation->utterances.count)
               ? -1
               : parts_put_summary(job, validation, first);
}

int parts_put_summary(struct job *job, const struct validated_inputs *validation, size_t first)
{
    size_t end = validation->utterances.count;
    struct buffer out = job_begin_output(FORMAT_SUMMARY);
    lexicon_write(&validation->vocabulary, &out);
    put_i32(&out, (int32_t)(end - first));
    for (size_t i = first; i < end; i++)
        put_f64(&out, validation->utterances.items[i].seconds);
    write_totals(validation, &out);
    return job_put(job, FORMAT_SUMMARY, &out);
}

/* A part has all the pronunciations of each of its words. Only letters differ among parts' phones.
 */
static void add_new_words(struct lexicon *whole, const struct lexicon *part)
{
    lexicon_start(whole, &part->phones, part->first_speech_phone);
    int32_t known = whole->words.count;
    for (size_t i = 0; i < part->pronunciations.count; i++) {
        const struct pronunciation *entry = &part->pronunciations.items[i];
        int32_t word = symbols_add(&whole->words, part->words.names[entry->word]);
        if (word >= known)
            lexicon_copy_entry(whole, word, part, entry);
    }
}

int parts_merge(struct job *job, struct validated_inputs *whole, size_t *utterances)
{
    struct input_cursor in = {.format = FORMAT_SUMMARY};
    size_t usable = 0;
    while (job_next_input(job, &in)) {
        struct lexicon words = {0};
        lexicon_read(&words, &in.reader);
        if (!in.reader.failed)
            add_new_words(&whole->vocabulary, &words);
        lexicon_free(&words);
        for (int32_t left = get_count(&in.reader); left > 0; left--, ++*utterances) {
            double seconds = get_f64(&in.reader);
            whole->seconds += seconds;
            usable += seconds > 0;
            whole->longest_seconds = MAX(whole->longest_seconds, seconds);
        }
        add_totals(whole, &in.reader);
    }
    if (in.failed)
        return -1;
    whole->given = whole->listed.given;
    validate_note_unscored(whole, usable);
    return *utterances > 0
               ? 0
               : scan_refuse_empty(whole->listed.folder, &whole->listed.remarks, job->err);
}

static bool renumber(struct transcript *t, const int32_t *numbers, int32_t count)
{
    for (struct token *token = t->tokens; token < t->tokens + transcript_size(t); token++) {
        if (token->word >= count || numbers[token->word] < 0)
            return false;
        token->word = numbers[token->word];
    }
    return true;
}

int parts_load(struct job *job, const struct lexicon *vocabulary, struct validated_inputs *part)
{
    struct shard shard;
    struct source_entry *sources = NULL;
    int32_t count = 0;
    struct reader in;
    if (shard_load(job, 0, NULL, &shard) || sources_load(job, 0, &sources, &count) ||
        job_open(job, FORMAT_SUMMARY, 0, &in))
        return -1;
    lexicon_read(&part->vocabulary, &in);
    const struct symbols *words = &part->vocabulary.words;
    int32_t *numbers = arena_new(&job->arena, int32_t, words->count);
    for (int32_t i = 0; i < words->count; i++)
        numbers[i] = symbols_find(&vocabulary->words, words->names[i]);
    reader_require(&in, get_count(&in) == count && shard.count == count);
    for (int32_t i = 0; i < count && !in.failed; i++) {
        struct utterance *u = &shard.utterances[i];
        u->seconds = get_f64(&in);
        reader_require(&in, u->seconds >= 0 && renumber(&u->transcript, numbers, words->count));
        vector_push(&part->utterances, *u);
        vector_push(&part->sources, sources[i].source);
        part->count += u->role != ROLE_EXAMPLE;
        part->seconds += u->seconds;
    }
    return job_check(job, FORMAT_SUMMARY, &in);
}
