#include "corpus/transcripts/transcript_format.h"

#include <strings.h>

#include "base/files/file.h"

const struct transcript_format TRANSCRIPT_FORMATS[] = {{".lab", plain_text_read_turns},
                                                       {".txt", plain_text_read_turns},
                                                       {".TextGrid", textgrid_read_turns},
                                                       {0}};

const struct transcript_format *transcript_format_of(const char *path)
{
    const struct transcript_format *format = TRANSCRIPT_FORMATS;
    while (format->extension && strcasecmp(path_extension(path), format->extension) != 0)
        format++;
    return format->extension ? format : NULL;
}
