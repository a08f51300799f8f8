/* Tables with a named number on each line, such as /proc/meminfo and /proc/vmstat. This is inline
 * because the CUDA plug-in links nothing of base/. */
#ifndef DROVER_BASE_SYSTEM_KERNEL_TABLE_H
#define DROVER_BASE_SYSTEM_KERNEL_TABLE_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The number on the line that starts with `label`, or 0. */
static inline int64_t kernel_table_number(const char *path, const char *label)
{
    FILE *table = fopen(path, "re");
    if (!table)
        return 0;
    int64_t number = 0;
    char line[256];
    while (fgets(line, sizeof line, table)) {
        if (strncmp(line, label, strlen(label)) == 0)
            number = strtoll(line + strlen(label), NULL, 10);
    }
    fclose(table);
    return number;
}

#endif
