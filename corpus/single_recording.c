#include "corpus/single_recording.h"

#include "base/files/file.h"
#include "base/files/inputs.h"
#include "base/files/walk.h"
#include "corpus/layout.h"

#include <string.h>

#define TEXT_NAMES "*.@(csv|tsv|json|jsonl|gz|txt|lab|transcription|fileids)"

bool is_single_recording(const struct corpus_options *options)
{
    const char *path = options->folder;
    struct input_info info;
    struct audio_header header;
    struct error ignored;
    return input_inspect(path, &info) == 0 && !info.is_folder &&
           (has_audio_extension(path) ||
            (!table_name_is(path, TEXT_NAMES) &&
             audio_probe(&(struct audio_source){.path = path}, &header, &ignored) == 0));
}

/* Its folder is scanned as if it held no other recording. */
int single_recording_list(const struct corpus_options *options, struct arena *arena,
                          struct corpus *corpus, struct error *err)
{
    const char *path = options->folder;
    struct file_path folder = path_parent(path);
    SCOPED(buffer_free) struct buffer all = {0};
    SCOPED(buffer_free) struct buffer walked = {0};
    struct scan_options scan = corpus_scan_options(options);
    scan.folder = folder.text;
    scan.walked = &walked;
    struct corpus_listing listing;
    struct walk_entry entry;
    if (input_walk(folder.text, scan.lexicon, WALK_ONE_FOLDER, &all, err))
        return -1;
    for (size_t from = 0, at = 0; walk_next(&all, &at, &entry); from = at) {
        if (entry.kind != WALK_START && !walk_is_unentered(entry.kind) &&
            (!has_audio_extension(entry.path) ||
             strcmp(path_name(entry.path), path_name(path)) == 0))
            buffer_add(&walked, all.data + from, MIN(at, all.size) - from);
    }
    if (corpus_scan(&scan, arena, &listing, &(struct remarks){0}, err))
        return -1;
    for (size_t i = 0; i < listing.count; i++) {
        if (strcmp(path_name(listing.entries[i].audio_path), path_name(path)) == 0)
            vector_push(&corpus->items, corpus_item_of_entry(&listing.entries[i], arena));
    }
    if (corpus->items.count > 0)
        return 0;
    return fail(err, FAULT_INPUT,
                "%s is hidden, or has no transcript and an unusual extension; rename it, or add a "
                ".txt file of the same name",
                path);
}
