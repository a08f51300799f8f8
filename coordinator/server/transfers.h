/* Files for workers that share no folder with the coordinator. Every request stands alone, moves at
 * most one chunk, and may be repeated.
 *
 *   has     {digests}                               {missing}
 *   get     {digest or output, offset}              {bytes} and a chunk
 *   put     {digest, offset, bytes} and a chunk     {stored}, or {next}: the offset that is wanted
 *   put     {output, stamp, whole, durable, ...}    the same; `whole` is the file's digest
 *   reserve {stamp, terms}                          {answer}: reservation_make(), with the entries
 *                                                   that were put as OUTPUT_RESERVATION.PART
 *   prune   {stamp, groups, others, spared,         {answer}: manifest_prune()
 *            part, parts}
 *   edited  {stamp}                                 {answer}: manifest_edited()
 *   read    {offset, size} and a path               {bytes, changed_ns, inode, is_folder} and a
 *                                                   chunk, or {errno}
 *   list    {offset, names, crowded} and FOLDER,    {bytes} and a chunk of walk_folder()'s listing
 *           IGNORED, FROM, TO and SHARED, each
 *           with its NUL */
#ifndef DROVER_COORDINATOR_SERVER_TRANSFERS_H
#define DROVER_COORDINATOR_SERVER_TRANSFERS_H

#include "base/buffer.h"
#include "base/error.h"
#include "base/json.h"

struct transfer {
    const char *store;
    const json_t *permissions; /* from coordinator_permissions() */
    const json_t *request;
    const struct buffer *payload;
    json_t *reply;
    struct buffer *answer;
    struct error *err;
};

bool transfers_include(const json_t *request);
int transfer_serve(const struct transfer *t);

#endif
