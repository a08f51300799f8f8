#include "corpus/remarks.h"

static const char *const SENTENCES[REMARK_KINDS] = {
    [REMARK_HIDDEN_FOLDER] = "hidden folders, passed over unless they are renamed",
    [REMARK_HIDDEN_FILE] = "hidden recordings and transcripts, passed over unless they are renamed",
    [REMARK_REPEATED_FOLDER] = "further names of folders, each of which is read once",
    [REMARK_REPEATED_RECORDING] = "further names of recordings, each used as one more recording",
    [REMARK_OUTPUTS] = "folders with a run's outputs and no recordings, passed over",
    [REMARK_UNLISTED_RECORDING] = "recordings that wav.scp does not list, passed over",
    [REMARK_NOT_IN_TABLE] = "recordings that are in no table that was read, passed over",
    [REMARK_OTHER_TABLE] = "other tables, passed over unless one is named as the corpus",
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

void remarks_store(const struct remarks *remarks, struct buffer *out)
{
    for (size_t kind = 0; kind < REMARK_KINDS; kind++) {
        put_i32(out, (int32_t)remarks->counts[kind]);
        for (size_t i = 0; i < MIN(remarks->counts[kind], (size_t)REMARK_NAMES_MAX); i++)
            put_string(out, remarks->names[kind][i]);
    }
}

void remarks_add_stored(struct remarks *remarks, struct reader *in, struct arena *arena)
{
    for (enum remark kind = 0; kind < REMARK_KINDS; kind++) {
        int32_t count = get_bounded(in, 0, INT32_MAX);
        for (int32_t i = 0; i < MIN(count, REMARK_NAMES_MAX); i++)
            remarks_add(remarks, kind, get_string(in), arena);
        remarks->counts[kind] += (size_t)MAX(count - REMARK_NAMES_MAX, 0);
    }
}
