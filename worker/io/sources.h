/* FORMAT_RECORDINGS: where the sound of each of a shard's utterances is. */
#ifndef DROVER_WORKER_IO_SOURCES_H
#define DROVER_WORKER_IO_SOURCES_H

#include "corpus/corpus.h"
#include "corpus/labels/tiers.h"
#include "worker/job.h"

struct source_entry {
    const char *speaker;
    bool is_example;
    struct utterance_source source;
};

/* Whether the utterance is written to the file of the one before it. */
bool source_shares_file(const struct utterance_source *source);
/* Shifts a tier from the utterance's times to those of its recording. */
void source_move_tier(const struct utterance_source *source, struct tier *tier);
/* Writes a shifted tier with the recording's id and channel, as sclite wants. */
void source_write_ctm(const struct utterance_source *source, const struct tier *tier,
                      struct buffer *out);
/* A source's `speakers` has a line "WORD NAME" for each change of speaker: the index of the first
 * word, and the name as a table's cell. */
void source_add_speaker(struct buffer *speakers, int32_t word, const char *name);
/* Moves past the changes up to this word. Returns the last of their names, or NULL. */
const char *source_next_speaker(const char **speakers, int32_t word, struct arena *arena);
void source_entry_write(const struct source_entry *entry, struct buffer *out);
void source_entry_read(struct source_entry *entry, struct reader *in);
/* Reads one of the job's shards. The entries point into its input. */
int sources_load(struct job *job, size_t index, struct source_entry **all, int32_t *count);

#endif
