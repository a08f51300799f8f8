#include "monitor/page.h"

#include "base/embed.h"
#include "base/memory.h"

EMBED(page_style, "monitor/page/style.css");
EMBED(page_elements, "monitor/page/elements.js");
EMBED(page_charts, "monitor/page/charts.js");
EMBED(page_overview, "monitor/page/overview.js");
EMBED(page_timeline, "monitor/page/timeline.js");
EMBED(page_failures, "monitor/page/failures.js");
EMBED(page_spectrogram, "monitor/page/spectrogram.js");
EMBED(page_strip, "monitor/page/strip.js");
EMBED(page_errors, "monitor/page/errors.js");
EMBED(page_compare, "monitor/page/compare.js");
EMBED(page_utterances, "monitor/page/utterances.js");
EMBED(page_main, "monitor/page/main.js");

void page_write(const char *nonce, struct buffer *out)
{
    const char *const scripts[] = {page_elements, page_charts,      page_overview, page_timeline,
                                   page_failures, page_spectrogram, page_strip,    page_utterances,
                                   page_errors,   page_compare,     page_main};
    buffer_printf(
        out,
        "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\"><title>drover</title>\n"
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\"><link "
        "rel=\"icon\" href=\"data:,\">\n"
        "<style nonce=\"%s\">\n%s</style></head>\n"
        "<body><nav id=\"runs\" aria-label=\"Runs\"></nav><main><div id=\"trouble\" "
        "role=\"alert\"></div>"
        "<header id=\"head\"></header><div id=\"view\"></div></main>\n<script nonce=\"%s\">\n\"use "
        "strict\";\n",
        nonce, page_style, nonce);
    for (size_t i = 0; i < COUNT_OF(scripts); i++)
        buffer_add_text(out, scripts[i]);
    buffer_add_text(out, "</script></body></html>\n");
}
