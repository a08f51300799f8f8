#include "corpus/remarks.h"

static const char *const SENTENCES[REMARK_KINDS] = {
    [REMARK_HIDDEN_FOLDER] = "hidden folders, passed over unless they are renamed",
    [REMARK_HIDDEN_FILE] = "hidden recordings and transcripts, passed over unless they are renamed",
    [REMARK_REPEATED_FOLDER] = "further names of folders, each of which is read once",
    [REMARK_REPEATED_RECORDING] = "further names of recordings, each used as one more recording",
    [REMARK_OUTPUTS] = "folders with a run's outputs and no recordings, passed over",
    [REMARK_UNLISTED_RECORDING] = "recordings that wav.scp does not list, passed over",
    [REMARK_OTHER_FILE] = "files that are not taken for recordings or transcripts, passed over",
    [REMARK_UNSCORED] = "utterances with no transcript, which the word error rate leaves out",
    [REMARK_UNUSED_CLIP] = "clips beyond what a corpus of this size needs, passed over"};

void remarks_add(struct remarks *remarks, enum remark kind, const char *name, struct arena *arena)
{
    if (remarks->counts[kind] < REMARK_NAMES_MAX)
        remarks->names[kind][remarks->counts[kind]] = arena_strdup(arena, name);
    remarks->counts[kind]++;
}

void remarks_write(const struct remarks *remarks, const char *folder, struct buffer *out)
{
    for (size_t kind = 0; kind < REMARK_KINDS; kind++) {
        size_t count = remarks->counts[kind];
        if (count == 0)
            continue;
        buffer_printf(out, "%s has %s: %zu (", folder, SENTENCES[kind], count);
        for (size_t i = 0; i < MIN(count, (size_t)REMARK_NAMES_MAX); i++)
            buffer_printf(out, "%s%s", i ? ", " : "", remarks->names[kind][i]);
        buffer_add_text(out, count > REMARK_NAMES_MAX ? ", ...)\n" : ")\n");
    }
}
