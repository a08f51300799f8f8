#include "corpus/corpus.h"

#include "corpus/data_folder.h"
#include "corpus/probes.h"
#include "corpus/scan.h"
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
                                .source = {.audio = {.path = "", .folder = ""},
                                           .features.path = "",
                                           .recording = id,
                                           .file = id,
                                           .note = "",
                                           .grid = ""}};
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
        item.source.tier = turn->tier;
        item.source.grid = i == 0 && turn->tier > 0 ? file->text : "";
        item.source.recording_seconds = file->seconds;
        probe_give_span(&own, turn->start, isinf(turn->end) ? -1 : turn->end, item.place, &item,
                        file->arena);
        item.source.note = i == 0 ? item.source.note : "";
        vector_push(&corpus->items, item);
    }
}

/* Adds a recording's utterances, or one item with a problem. */
static void add_recording(const struct corpus_item *listed, const struct probe *probe,
                          const json_t *recipe, struct arena *arena, struct corpus *corpus)
{
    struct corpus_item item = corpus_item_new(listed->id, listed->speaker);
    item.problem = *listed->problem ? listed->problem : probe->problem;
    item.source.note = listed->source.note;
    struct transcript_file file = {listed->place, listed->text ? listed->text : probe->text,
                                   probe->header.seconds, json_object_get(recipe, "input.tiers"),
                                   .arena = arena};
    /* A test set's recording may have no transcript, and is then one turn with no text. */
    const struct transcript_format *format = listed->text ? NULL : transcript_format_of(file.path);
    struct error problem;
    if (!*item.problem && (format ? format->read : plain_text_read_turns)(&file, &problem))
        item.problem = arena_strdup(arena, problem.message);
    if (*item.problem)
        vector_push(&corpus->items, item);
    else
        add_turns(&file, &item, probe, strcmp(json_get_text(recipe, "input.channel"), "tiers") == 0,
                  corpus);
    free(file.turns.items);
}

void corpus_read_listed(const json_t *recipe, struct arena *arena, struct corpus *corpus)
{
    if (!corpus->is_unread)
        return;
    struct corpus listed = *corpus;
    *corpus = (struct corpus){.remarks = listed.remarks};
    struct probe *probes = arena_new(arena, struct probe, listed.items.count);
    for (size_t i = 0; i < listed.items.count; i++) {
        const struct corpus_item *item = &listed.items.items[i];
        probes[i] = (struct probe){.audio = {.path = *item->problem ? "" : item->source.audio.path,
                                             .folder = "",
                                             .channel = probe_channel(recipe)},
                                   .text_path = *item->problem || item->text ? "" : item->place};
    }
    probes_run(probes, listed.items.count, json_get_text(recipe, "input.encoding"), arena);
    for (size_t i = 0; i < listed.items.count; i++)
        add_recording(&listed.items.items[i], &probes[i], recipe, arena, corpus);
    free(listed.items.items);
}

int corpus_list(const struct corpus_options *o, struct arena *arena, struct corpus *corpus,
                struct error *err)
{
    if (is_data_folder(o->folder))
        return data_folder_read(o, arena, corpus, err);
    struct corpus_listing found;
    struct scan_options scan = {o->folder, json_get_text(o->recipe, "lexicon"), o->needs_text,
                                json_get_text(o->recipe, "input.encoding")};
    if (corpus_scan(&scan, arena, &found, &corpus->remarks, err))
        return -1;
    corpus->is_unread = true;
    vector_reserve(&corpus->items, found.count);
    for (const struct corpus_entry *e = found.entries; e < found.entries + found.count; e++) {
        struct corpus_item item = corpus_item_new(e->id, e->speaker);
        item.problem = e->problem;
        item.text = e->text;
        item.place = e->text ? arena_printf(arena, "%s:%d", e->text_path, e->line) : e->text_path;
        item.source.audio.path = e->audio_path;
        item.source.note = e->note;
        vector_push(&corpus->items, item);
    }
    return 0;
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
    if (is_data_folder(folder))
        return !wants_textgrids;
    struct arena arena = {0};
    struct corpus_listing found;
    struct error unreadable;
    bool uses = corpus_scan(&(struct scan_options){folder, "", false, NULL}, &arena, &found,
                            &(struct remarks){0}, &unreadable) != 0;
    for (size_t i = 0; wants_textgrids && i < found.count; i++) {
        const struct transcript_format *format = transcript_format_of(found.entries[i].text_path);
        uses |= format && format->read == textgrid_read_turns;
    }
    arena_free(&arena);
    return uses;
}

const char *corpus_why_no_effect(const json_t *recipe, const char *key)
{
    bool is_tiers = strcmp(key, "input.tiers") == 0;
    const char *corpus = json_get_text(recipe, "corpus");
    const char *test = json_get_text(recipe, "test.corpus");
    if ((!is_tiers && strcmp(key, "input.folder") != 0) || (!*corpus && !*test) ||
        (*corpus && may_use(corpus, is_tiers)) || (*test && may_use(test, is_tiers)))
        return NULL;
    return is_tiers ? "no transcript is a TextGrid; drop it"
                    : "it is for the paths in a Kaldi data folder, and there is none; drop it";
}
