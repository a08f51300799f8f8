#include "schemas/formats.h"

#define ROW(constant, name, version, traits) [constant] = {{name, version}, traits},
const struct format_info FORMATS[FORMAT_COUNT] = {FORMAT_LIST(ROW)};

const char *format_name(enum format format)
{
    return FORMATS[format].header.kind;
}
