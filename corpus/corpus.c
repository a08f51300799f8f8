#include "corpus/corpus.h"

#include "corpus/data_folder.h"
#include "corpus/scan.h"
#include "corpus/transcripts/textgrid_turns.h"

#include <string.h>
#include <strings.h>

struct corpus_item corpus_item_new(const char *id, const char *speaker)
{
    return (struct corpus_item){.id = id,
                                .speaker = speaker,
                                .problem = "",
                                .place = "",
                                .origin = {.audio = {.path = "", .folder = ""},
                                           .features.path = "",
                                           .recording = id,
                                           .file = id,
                                           .note = "",
                                           .grid = ""}};
}

static bool is_textgrid(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, ".TextGrid") == 0;
}

static int read_folder(const struct corpus_options *o, struct arena *arena, struct corpus *corpus,
                       struct error *err)
{
    struct corpus_listing found;
    struct scan_options scan = {o->folder, json_get_text(o->recipe, "lexicon"), o->needs_text};
    if (corpus_scan(&scan, arena, &found, &corpus->remarks, err))
        return -1;
    struct probe *probes = arena_new(arena, struct probe, found.count);
    for (size_t i = 0; i < found.count; i++) {
        const struct corpus_entry *entry = &found.entries[i];
        probes[i] = (struct probe){.audio = {.path = *entry->problem ? "" : entry->audio_path,
                                             .folder = "",
                                             .channel = probe_channel(o->recipe)},
                                   .text_path = *entry->problem ? "" : entry->text_path};
    }
    probes_run(probes, found.count, json_get_text(o->recipe, "input.encoding"), arena);
    for (size_t i = 0; i < found.count; i++) {
        const struct corpus_entry *entry = &found.entries[i];
        struct corpus_item item = corpus_item_new(entry->id, entry->speaker);
        item.problem = *entry->problem ? entry->problem : probes[i].problem;
        item.origin.note = entry->note;
        if (!*item.problem && is_textgrid(entry->text_path)) {
            turns_add(corpus, &item, &probes[i], o->recipe, arena);
            continue;
        }
        item.text = probes[i].text;
        item.place = entry->text_path;
        if (!*item.problem)
            probe_give_span(&probes[i], 0, -1, entry->audio_path, &item, arena);
        vector_push(&corpus->items, item);
    }
    return 0;
}

int corpus_read(const struct corpus_options *options, struct arena *arena, struct corpus *corpus,
                struct error *err)
{
    return is_data_folder(options->folder) ? data_folder_read(options, arena, corpus, err)
                                           : read_folder(options, arena, corpus, err);
}
