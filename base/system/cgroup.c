#include "base/system/cgroup.h"

#include "base/memory.h"

#include <fnmatch.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

/* A new string, which is empty if there is no such file. */
static char *read_file(const char *folder, const char *name)
{
    SCOPED_FREE char *path = mem_printf("%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    char text[BUFSIZ] = "";
    if (file) {
        text[fread(text, 1, sizeof text - 1, file)] = '\0';
        fclose(file);
    }
    return mem_strdup(text);
}

/* The first or second number in a file. "max" and an absent file give 0. */
static int64_t read_number(const char *folder, const char *name, bool second)
{
    SCOPED_FREE char *text = read_file(folder, name);
    return strtoll(text + (second ? strcspn(text, " ") : 0), NULL, 10);
}

static int64_t read_cores(const char *folder, bool is_v2)
{
    int64_t quota = read_number(folder, is_v2 ? "cpu.max" : "cpu.cfs_quota_us", false);
    int64_t period =
        quota > 0 ? read_number(folder, is_v2 ? "cpu.max" : "cpu.cfs_period_us", is_v2) : 0;
    return period > 0 ? (quota - 1) / period + 1 : 0;
}

static int64_t read_bytes(const char *folder, bool is_v2)
{
    return read_number(folder, is_v2 ? "memory.max" : "memory.limit_in_bytes", false);
}

/* Each line of /proc/self/cgroup is ID:CONTROLLERS:GROUP, with no controllers in version 2. A
 * container may see its own group at the top of the hierarchy, where the walk ends. */
static int64_t least_limit(const char *root, const char *controller,
                           int64_t (*read_limit)(const char *folder, bool is_v2))
{
    int64_t least = INT64_MAX;
    SCOPED_FREE char *listed = mem_printf("?(*,)%s?(,*)", controller);
    SCOPED_FREE char *lines = read_file(root, "proc/self/cgroup");
    for (char *rest = lines; rest;) {
        char *group = strsep(&rest, "\n");
        strsep(&group, ":");
        char *controllers = strsep(&group, ":");
        bool is_v2 = group && !*controllers;
        if (!group || !(is_v2 || fnmatch(listed, controllers, FNM_EXTMATCH) == 0))
            continue;
        for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
            *end = '\0';
            SCOPED_FREE char *folder =
                mem_printf("%s/sys/fs/cgroup/%s%s", root, is_v2 ? "" : controller, group);
            int64_t limit = read_limit(folder, is_v2);
            least = limit > 0 ? MIN(least, limit) : least;
        }
    }
    return least;
}

int64_t cgroup_cores(const char *root)
{
    return least_limit(root, "cpu", read_cores);
}

int64_t cgroup_bytes(const char *root)
{
    return least_limit(root, "memory", read_bytes);
}
