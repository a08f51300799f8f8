#include "worker/jobs/tables.h"

#include "worker/outputs.h"

int tables_write_file(struct job *job, struct buffer tables[TABLE_COUNT], const char *name,
                      const struct buffer *bytes)
{
    json_t *text = json_string(name);
    char *line = json_canonical(text);
    buffer_printf(&tables[TABLE_WRITTEN], "%s\n", line);
    free(line);
    json_decref(text);
    return output_write(job, name, bytes, NOT_DURABLE);
}
