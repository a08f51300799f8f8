/* LJSpeech: metadata.csv has lines "NAME|TEXT|NORMALISED TEXT", with no header and with quotes as
 * part of the text. The recordings are wavs/NAME.wav. */
#include "base/files/file.h"
#include "base/files/inputs.h"
#include "corpus/layouts/delimited.h"

static bool find_columns(struct table *table, struct columns *columns)
{
    *columns = columns_new('|', 0);
    columns->of[FIELD_FILE] = 0;
    return columns_choose_by_content(table, columns);
}

bool ljspeech_recognises(struct table *table)
{
    struct input_info info;
    struct columns columns;
    table->audio_folder = "wavs";
    return table_name_is(table->path, "metadata*.csv") &&
           input_inspect(path_printf("%s/wavs", path_parent(table->path).text).text, &info) == 0 &&
           find_columns(table, &columns) && !spreadsheet_has_header(table);
}

int ljspeech_read(struct table *table, struct error *err)
{
    struct columns columns;
    find_columns(table, &columns);
    return delimited_read(table, &columns, err);
}
