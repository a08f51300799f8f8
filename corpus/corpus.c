#include "corpus/corpus.h"

#include "base/files/file.h"
#include "base/files/inputs.h"
#include "base/progress.h"
#include "corpus/data_folder.h"
#include "corpus/kaldi/given.h"
#include "corpus/layout.h"
#include "corpus/probes.h"
#include "corpus/scan.h"
#include "corpus/single_recording.h"
#include "corpus/table_rows.h"
#include "corpus/table_search.h"
#include "corpus/transcripts/transcript_format.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct corpus_item corpus_item_new(const char *id, const char *speaker)
{
    return (struct corpus_item){.id = id,
                                .speaker = speaker,
                                .problem = "",
                                .place = "",
                                .source_place = "",
                                .span_place = "",
                                .end = -1,
                                .source = {.audio = {.path = "", .folder = ""},
                                           .features.path = "",
                                           .recording = id,
                                           .file = id,
                                           .note = "",
                                           .grid = "",
                                           .speakers = ""}};
}

static void add_turns(const struct transcript_file *file, const struct corpus_item *whole,
                      const struct probe *probe, bool by_channel, struct corpus *corpus)
{
    for (size_t i = 0; i < file->turns.count; i++) {
        const struct turn *turn = &file->turns.items[i];
        struct corpus_item item = *whole;
        struct probe own = *probe;
        if (file->turns.count > 1)
            item.id = arena_printf(file->arena, "%s#%zu", whole->id, i + 1);
        if (turn->speaker)
            item.speaker = arena_printf(file->arena, "%s%s%s", whole->speaker,
                                        *whole->speaker ? "/" : "", turn->speaker);
        if (by_channel && file->speakers > 1)
            own.audio.channel = 1 + (int32_t)((int64_t)turn->speaker_index *
                                              probe->header.channels / file->speakers);
        item.text = turn->text;
        item.place = turn->place;
        item.changes = turn->changes;
        item.change_count = turn->change_count;
        item.source.tier = turn->tier;
        item.source.grid = i == 0 && turn->tier > 0 ? file->grid : "";
        item.source.recording_seconds = file->seconds;
        probe_give_span(&own, turn->start, isinf(turn->end) ? -1 : turn->end, item.place, &item,
                        file->arena);
        item.source.note = i == 0 ? item.source.note : "";
        vector_push(&corpus->items, item);
    }
}

/* Adds the utterances of a row with a transcript file, or one item with a problem. */
static void add_transcribed(const struct corpus_item *row, const struct probe *probe,
                            const json_t *recipe, struct arena *arena, struct corpus *corpus)
{
    struct corpus_item item = corpus_item_new(row->id, row->speaker);
    item.problem = *row->problem ? row->problem : probe->problem;
    struct transcript_file file = {row->place,
                                   probe->text,
                                   probe->audio.path,
                                   probe->header.seconds,
                                   json_object_get(recipe, "input.tiers"),
                                   .arena = arena};
    struct error problem;
    if (!*item.problem && transcript_read(&file, &problem))
        item.problem = arena_strdup(arena, problem.message);
    const char *note = row->source.note;
    item.source.note =
        file.note ? arena_printf(arena, "%s%s%s", note, *note ? ". " : "", file.note) : note;
    if (*item.problem)
        vector_push(&corpus->items, item);
    else
        add_turns(&file, &item, probe, strcmp(json_get_text(recipe, "input.channel"), "tiers") == 0,
                  corpus);
    free(file.turns.items);
}

static struct corpus_item read_span(struct corpus_item row, struct probe probe, struct arena *arena)
{
    if (*probe.problem && *row.source_place)
        probe.problem = arena_printf(arena, "%s: %s", row.source_place, probe.problem);
    probe.audio.channel = row.source.audio.channel ? row.source.audio.channel : probe.audio.channel;
    row.source.audio = corpus_item_new("", "").source.audio;
    if (!*row.problem)
        probe_give_span(&probe, row.start, row.end, *row.source_place ? row.span_place : row.place,
                        &row, arena);
    return row;
}

static void read_audio_rows(const struct corpus *rows, const json_t *recipe,
                            struct search_path *search_path, struct arena *arena,
                            struct corpus *corpus)
{
    struct probe *probes = arena_new(arena, struct probe, rows->items.count);
    size_t *probe_of = arena_new(arena, size_t, rows->items.count);
    size_t *probe_of_line = arena_new(arena, size_t, rows->items.count); /* from 1 */
    SCOPED(symbols_free) struct symbols lines = {0};
    size_t count = 0;
    for (size_t i = 0; i < rows->items.count; i++, progress_tick()) {
        const struct corpus_item *row = &rows->items.items[i];
        bool is_named = *row->source_place && !*row->problem;
        size_t *known =
            is_named ? &probe_of_line[symbols_add(&lines, row->source_place)] : &(size_t){0};
        if (!*known) {
            struct audio_source audio = row->source.audio;
            audio.channel = probe_channel(recipe);
            if (is_named && !audio.is_command)
                audio.path = search_path_resolve(search_path, audio.path, arena);
            audio.path = *row->problem ? "" : audio.path;
            probes[count++] = (struct probe){
                .audio = audio, .text_path = *row->problem || row->text ? "" : row->place};
            *known = count;
        }
        probe_of[i] = *known - 1;
    }
    probes_run(probes, count, json_get_text(recipe, "input.encoding"), arena);
    for (size_t i = 0; i < rows->items.count; i++) {
        const struct corpus_item *row = &rows->items.items[i];
        if (!row->text && *row->place)
            add_transcribed(row, &probes[probe_of[i]], recipe, arena, corpus);
        else
            vector_push(&corpus->items, read_span(*row, probes[probe_of[i]], arena));
    }
}

static void read_feature_rows(struct corpus *corpus, struct search_path *search_path,
                              struct arena *arena)
{
    SCOPED(given_reader_close) struct given_reader reader = {0};
    for (size_t i = 0; i < corpus->items.count; i++, progress_tick()) {
        struct corpus_item *item = &corpus->items.items[i];
        struct rxfilename *place = &item->source.features;
        struct input_info info;
        struct error problem;
        if (*item->problem)
            continue;
        place->path = search_path_resolve(search_path, place->path, arena);
        input_inspect(place->path, &info);
        if (given_read(&reader, place, item->id, corpus->given.dim, &problem)) {
            item->problem = arena_printf(arena, "%s: %s", item->source_place, problem.message);
            continue;
        }
        corpus->given.dim = reader.matrix.columns;
        item->seconds = reader.matrix.rows * corpus->given.frame_shift_ms / 1000;
        item->source.bytes = info.bytes;
        item->source.stamp = info.changed_ns;
    }
}

void corpus_read_listed(const json_t *recipe, struct arena *arena, struct corpus *corpus)
{
    if (corpus->items.count == 0)
        return;
    struct search_path search_path = search_path_for(arena_printf(arena, "%s/text", corpus->folder),
                                                     json_get_text(recipe, "input.folder"), arena);
    if (corpus->given.frame_shift_ms > 0) {
        read_feature_rows(corpus, &search_path, arena);
        return;
    }
    struct corpus rows = *corpus;
    *corpus =
        (struct corpus){.remarks = rows.remarks, .folder = rows.folder, .layout = rows.layout};
    read_audio_rows(&rows, recipe, &search_path, arena, corpus);
    free(rows.items.items);
}

struct scan_options corpus_scan_options(const struct corpus_options *o)
{
    return (struct scan_options){o->folder,     json_get_text(o->recipe, "lexicon"),
                                 o->needs_text, json_get_text(o->recipe, "input.encoding"),
                                 o->names_max,  o->walked,
                                 o->names,      json_get_text(o->recipe, "language")};
}

struct corpus_item corpus_item_of_entry(const struct corpus_entry *e, struct arena *arena)
{
    struct corpus_item item = corpus_item_new(e->id, e->speaker);
    item.problem = e->problem;
    item.text = e->text;
    item.place = e->text ? arena_printf(arena, "%s:%d", e->text_path, e->line) : e->text_path;
    item.source.audio.path = e->audio_path;
    item.source.note = e->note;
    return item;
}

static int list_walked(const struct corpus_options *o, struct arena *arena, struct corpus *corpus,
                       struct error *err)
{
    struct corpus_listing found;
    struct scan_options scan = corpus_scan_options(o);
    if (corpus_scan(&scan, arena, &found, &corpus->remarks, err))
        return -1;
    corpus->layout = found.layout ? found.layout : corpus->layout;
    corpus->is_too_large = found.is_too_large;
    vector_reserve(&corpus->items, found.count);
    for (size_t i = 0; i < found.count; i++)
        vector_push(&corpus->items, corpus_item_of_entry(&found.entries[i], arena));
    return 0;
}

static bool has_scp(const struct corpus_options *options)
{
    return is_data_folder(options->folder);
}

const struct layout LAYOUTS[] = {
    {"a Kaldi data folder", .matches = has_scp, .list = data_folder_list},
    {"one recording", .matches = is_single_recording, .list = single_recording_list},
    {"tables", .matches = is_table_corpus, .list = table_rows_list},
    {"lhotse's manifest", .recognises = lhotse_recognises, .read = lhotse_read},
    {"NeMo's manifest", .recognises = nemo_recognises, .read = json_lines_read},
    {"JSON lines", .recognises = json_lines_recognises, .read = json_lines_read},
    {"Sphinx", .recognises = sphinx_recognises, .read = sphinx_read},
    {"Common Voice", .recognises = common_voice_recognises, .read = spreadsheet_read},
    {"LJSpeech", .recognises = ljspeech_recognises, .read = ljspeech_read},
    {"a CSV or TSV table", .recognises = spreadsheet_recognises, .read = spreadsheet_read},
    {"a list of transcripts", .recognises = transcript_list_recognises,
     .read = transcript_list_read},
    {"LibriSpeech", .pair = librispeech_pair},
    {"LibriTTS", .pair = libritts_pair},
    {"TIMIT", .pair = timit_pair},
    {"recordings with their transcripts beside them", .list = list_walked},
    {0}};

static const struct layout *layout_of(const struct corpus_options *options)
{
    const struct layout *layout = LAYOUTS;
    while (!layout->list || (layout->matches && !layout->matches(options)))
        layout++;
    return layout;
}

bool corpus_is_walked(const char *folder)
{
    return layout_of(&(struct corpus_options){.folder = folder})->list == list_walked;
}

int corpus_list(const struct corpus_options *options, struct arena *arena, struct corpus *corpus,
                struct error *err)
{
    corpus->folder = options->folder;
    const struct layout *layout = layout_of(options);
    corpus->layout = layout->name;
    int status = layout->list(options, arena, corpus, err);
    corpus->has_too_many_rows = row_choice_overflowed(options->rows);
    return status;
}

int corpus_read(const struct corpus_options *options, struct arena *arena, struct corpus *corpus,
                struct error *err)
{
    if (corpus_list(options, arena, corpus, err))
        return -1;
    corpus_read_listed(options->recipe, arena, corpus);
    return 0;
}

/* True too if the folder cannot be read, which is reported elsewhere. */
static bool may_use(const char *folder, bool wants_textgrids)
{
    if (!corpus_is_walked(folder))
        return !wants_textgrids || !is_data_folder(folder);
    struct arena arena = {0};
    struct corpus_listing found;
    struct error unreadable;
    bool uses = corpus_scan(&(struct scan_options){.folder = folder, .lexicon = ""}, &arena, &found,
                            &(struct remarks){0}, &unreadable) != 0;
    for (size_t i = 0; wants_textgrids && i < found.count; i++) {
        const struct transcript_format *format = transcript_format_of(found.entries[i].text_path);
        uses |= format && format->has_tiers;
    }
    arena_free(&arena);
    return uses;
}

const char *corpus_why_no_effect(const json_t *recipe, const char *key)
{
    bool is_tiers = strcmp(key, "input.tiers") == 0;
    if (!is_tiers && strcmp(key, "input.folder") != 0)
        return NULL;
    bool has_corpus = false;
    json_each_key (name, recipe) {
        if (strcmp(name, "corpus") != 0 && strcmp(path_extension(name), ".corpus") != 0)
            continue;
        if (may_use(json_get_text(recipe, name), is_tiers))
            return NULL;
        has_corpus = true;
    }
    if (!has_corpus)
        return NULL;
    return is_tiers ? "no transcript is a TextGrid, or an ELAN or CHAT file; drop it"
                    : "it is for the paths in a table or a Kaldi data folder, and there is none; "
                      "drop it";
}
