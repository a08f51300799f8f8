/* The monitor's one page, with its style and scripts in it, so that nothing else need be open to
 * all. */
#ifndef DROVER_MONITOR_PAGE_H
#define DROVER_MONITOR_PAGE_H

#include "base/buffer.h"

/* `nonce` is that of the response's content security policy. */
void page_write(const char *nonce, struct buffer *out);

#endif
