#include "base/files/markdown.h"

#include <ctype.h>
#include <string.h>

#define FENCE "```"

/* 0 unless the line is a fence. */
static size_t fence_length(const char *line)
{
    if (strncmp(line, FENCE, strlen(FENCE)) != 0)
        return 0;
    const char *end = line + strspn(line, "`");
    while (isalnum((unsigned char)*end))
        end++;
    end += strspn(end, " \t");
    return !*end || *end == '\n' ? (size_t)(end - line) : 0;
}

void markdown_drop_fences(char *text)
{
    if (!strstr(text, FENCE))
        return;
    char *out = text;
    for (const char *line = text; *line;) {
        line += fence_length(line);
        size_t length = strcspn(line, "\n");
        length += line[length] == '\n';
        memmove(out, line, length);
        out += length;
        line += length;
    }
    *out = '\0';
}
