#include "monitor/search.h"

#include "base/text.h"

#include <string.h>

struct search search_for(const char *typed)
{
    size_t length = strlen(typed);
    struct search search = {.is_whole = length > 2 && *typed == '"' && typed[length - 1] == '"',
                            .is_ascii = true};
    for (size_t i = 0; i < length; i++)
        search.is_ascii &= (unsigned char)typed[i] < 0x80;
    size_t quote = search.is_whole;
    text_key(typed + quote, length - 2 * quote, FOLD_CASE, &search.wanted);
    return search;
}

void search_free(struct search *search)
{
    buffer_free(&search->wanted);
    buffer_free(&search->folded);
}

bool search_finds(struct search *search, const char *text)
{
    if (!text || search->wanted.size == 0)
        return text != NULL;
    /* strcasestr() knows the cases of ASCII alone, but is much quicker than folding. */
    if (!search->is_ascii)
        text = text_key(text, strlen(text), FOLD_CASE, &search->folded);
    const char *wanted = buffer_text(&search->wanted);
    for (const char *at = strcasestr(text, wanted); at; at = strcasestr(at + 1, wanted)) {
        if (!search->is_whole ||
            ((at == text || strchr(" \t", at[-1])) && strchr(" \t", at[search->wanted.size])))
            return true;
    }
    return false;
}
