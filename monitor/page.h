/* The monitor's one page. Its style and scripts are inline, so all other routes can need the token.
 */
#ifndef DROVER_MONITOR_PAGE_H
#define DROVER_MONITOR_PAGE_H

#include "base/buffer.h"

/* `nonce` is that of the response's content security policy. */
void page_write(const char *nonce, struct buffer *out);

#endif
