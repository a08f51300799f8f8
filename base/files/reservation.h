/* Decides, before any work, whether a command may write its files in a folder
 * (base/files/manifest.h).
 *
 * Entries are NUL-terminated strings, each after a byte that gives its kind. Terms are:
 *
 *   groups           those that the command replaces or removes
 *   overwrite        edited and foreign files and another corpus's results give way
 *   other_corpus     present if the folder's results are of another corpus: its path, or ""
 *   results          how the names of those results start
 *   counted          how the names start of the outputs that count as `present` if they are there
 *   model            {name, path}: an input that may be this output, which is then left as it is
 *   lacks_inputs     the entries leave out some inputs, which matter only if a file is at stake
 *   inherited_until  when the inherited files had all been written, in seconds since 1970
 *   step             an enum reservation_step, with `part` and `parts` (struct manifest_part)
 *
 * A reservation of very many files is made in steps, each in parts that all end before the next
 * step begins. An input and the output that it is may be named in different parts, so the first
 * step deals the files out by inode, in lists that it leaves in MANIFEST_FOLDER. */
#ifndef DROVER_BASE_FILES_RESERVATION_H
#define DROVER_BASE_FILES_RESERVATION_H

#include "base/files/manifest.h"

enum reservation_entry {
    RESERVE_OUTPUT = 'o', /* a name that will be written */
    RESERVE_INPUT = 'i',  /* the path of a file that is read, or of a folder of such files */
    /* A group's letter, and a name that a release with no manifest may have written. */
    RESERVE_INHERITED = 'h',
    RESERVE_RECORDED = 'r' /* a name in the manifest; only the steps themselves add these */
};

enum reservation_step {
    RESERVE_WHOLE,
    /* Takes a part of the entries. Returns {spared, present}. */
    RESERVE_DEAL,
    /* Refuses if an input would be lost. Returns findings for reservation_judge(), which are
     * {results, foreign: {count, first}}, and add up over the parts. */
    RESERVE_INSPECT,
    /* Once the findings are judged: with `overwrite`, lets the files give way. Removes the lists.
     */
    RESERVE_RELEASE
};

void reservation_add(struct buffer *entries, enum reservation_entry kind, const char *text);

/* Refuses with FAULT_INPUT. Otherwise the whole returns {spared}: the model's name if it is the
 * input; or {needs_inputs: true, present}, having decided nothing. */
json_t *reservation_make(const struct manifest *m, const json_t *terms,
                         const struct buffer *entries, struct error *err);

/* Refuses what only `overwrite` allows. `other_corpus` is that term, or NULL. */
int reservation_judge(const char *folder, const json_t *findings, const char *other_corpus,
                      struct error *err);

#endif
