/* Decides, before any work, whether a command may write its files in a folder
 * (base/files/manifest.h).
 *
 * Entries are NUL-terminated strings, each after a byte that gives its kind. Terms are:
 *
 *   groups           those that the command replaces or removes
 *   overwrite        edited and foreign files and another corpus's results give way
 *   other_corpus     present if the folder's results are of another corpus: its path, or ""
 *   results          how the names of those results start
 *   model            {name, path}: an input that may be this output, which is then left as it is
 *   lacks_inputs     the entries leave out some inputs, which matter only if a file is at stake
 *   inherited_until  when the inherited files had all been written, in seconds since 1970 */
#ifndef DROVER_BASE_FILES_RESERVATION_H
#define DROVER_BASE_FILES_RESERVATION_H

#include "base/files/manifest.h"

enum reservation_entry {
    RESERVE_OUTPUT = 'o', /* a name that will be written */
    RESERVE_INPUT = 'i',  /* the path of a file that is read, or of a folder of such files */
    /* A group's letter, and a name that a release with no manifest may have written. */
    RESERVE_INHERITED = 'h'
};

void reservation_add(struct buffer *entries, enum reservation_entry kind, const char *text);

/* Refuses with FAULT_INPUT. Otherwise returns {spared}: the model's name if it is the input;
 * or {needs_inputs: true}, having decided nothing. */
json_t *reservation_make(const struct manifest *m, const json_t *terms,
                         const struct buffer *entries, struct error *err);

#endif
