/* The paths that a message may name. */
#ifndef DROVER_SCHEMAS_PATHS_H
#define DROVER_SCHEMAS_PATHS_H

#include "base/json.h"
#include "base/memory.h"

/* Whether `path` is one of an array of roots, or lies below one with no hidden or upward step on
 * the way. */
bool path_is_within_any(const char *path, const json_t *roots);

/* Whether `path` is an output folder, its textgrids/, or within that. */
bool path_holds_textgrids_of(const char *path, const char *out);

/* Release 0.1.0's list of its TextGrids and archives, as lines of JSON strings. */
#define OUTPUT_WRITTEN_LIST ".written"
#define OUTPUT_MODEL "model.drover"
/* Followed by a group's letter, and by _NAME for a test set with a name: the corpus that its files
 * are of (worker/prepare/fingerprint.h). */
#define OUTPUT_FINGERPRINT ".drover-outputs/corpus."
/* Followed by a dot and a part's number: the entries of a reservation, on their way from a worker.
 */
#define OUTPUT_RESERVATION ".drover-outputs/reservation"
/* For the monitor, a line for each row of utterances.tsv: the name of its TextGrid, its tier, and
 * its audio's path, offset, channel, start and end. A test set's folder has one too, with a line
 * for each hypothesis: the id, its errors, the reference's words, the speaker, the seconds, the
 * audio's path, offset, channel and start, and the start and end of each word. */
#define OUTPUT_SOURCES ".sources"
/* In the output folder of a service's run: {coordinator, database, store, realm, run}. */
#define OUTPUT_RUN_POINTER ".drover-run"

/* The groups of base/files/manifest.h. The first three are a run's. */
enum output_group {
    GROUP_ALIGNMENT = 'a',
    GROUP_DECODE = 'd',
    GROUP_NETWORK = 'n',
    GROUP_LANG = 'l',
    GROUP_EXPORT = 'x',
    GROUP_SINGLE = 's' /* files that stand alone */
};

/* Ends with a NULL pattern. */
extern const struct output_name {
    const char *pattern;
    char group;
} OUTPUT_NAMES[];

/* The letters of the groups that go out of date when one is written. */
const char *output_groups_outdated_by(char group);
/* 0 for a name that no job may write. */
char output_group(const char *name);
/* With its slash. */
const char *output_decode_folder(const char *test_set, struct arena *arena);
const char *output_textgrid_name(const char *file, struct arena *arena);
/* Of a recording's file in one of `export.formats`. The folder is "" or a test set's. */
const char *output_export_name(const char *folder, const char *file, const char *format,
                               struct arena *arena);
/* Whether a job may write this name, which is relative to the run's output folder. */
bool output_name_is_valid(const char *name);

#endif
