/* The files below a folder of this host. */
#ifndef DROVER_BASE_WALK_H
#define DROVER_BASE_WALK_H

#include "base/buffer.h"
#include "base/error.h"

/* As input_list(). */
int walk_folder(const char *folder, const char *ignored, struct buffer *paths, struct error *err);

#endif
