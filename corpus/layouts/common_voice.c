/* Common Voice: validated.tsv, train.tsv and so on are spreadsheets with the columns client_id,
 * path and sentence, and the recordings are in clips/. */
#include "corpus/layouts/table.h"

#include <string.h>

bool common_voice_recognises(struct table *table)
{
    static const char start[] = "client_id\tpath\t";
    if (table->head_count == 0 || strncmp(table->head[0], start, strlen(start)) != 0 ||
        !strstr(table->head[0], "\tsentence"))
        return false;
    table->audio_folder = "clips";
    return table->head_count > 1 || table->is_named;
}
