#include "base/host.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"

#include <mntent.h>
#include <pwd.h>
#include <sched.h>
#include <string.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { SYSTEM_FILE_BYTES_MAX = 1 << 20, FUSE_MAGIC = 0x65735546 };

int32_t host_cores(void)
{
    cpu_set_t allowed;
    long cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                     ? CPU_COUNT(&allowed)
                     : sysconf(_SC_NPROCESSORS_ONLN);
    return (int32_t)MAX(cores, 1);
}

/* The rest of the line after `label`, as a new string; "" if there is none. */
static char *read_after(const char *path, const char *label)
{
    struct buffer text = {0};
    struct error absent;
    const char *found = file_read(path, SYSTEM_FILE_BYTES_MAX, &text, &absent)
                            ? NULL
                            : strstr(buffer_text(&text), label);
    found = found ? found + strlen(label) : "";
    char *rest = mem_printf("%.*s", (int)strcspn(found, "\n"), found);
    buffer_free(&text);
    return rest;
}

static int64_t read_number(const char *path, const char *label)
{
    char *text = read_after(path, label);
    int64_t number = strtoll(text, NULL, 10);
    free(text);
    return number;
}

/* A limit may be set on any group above this process's own. */
static int64_t within_groups(int64_t bytes, const char *label, const char *root, const char *file)
{
    char *group = read_after("/proc/self/cgroup", label);
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        *end = '\0';
        char *path = mem_printf("%s%s/%s", root, group, file);
        int64_t limit = read_number(path, "");
        bytes = limit > 0 ? MIN(bytes, limit) : bytes;
        free(path);
    }
    free(group);
    return bytes;
}

int64_t host_megabytes(void)
{
    int64_t bytes = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    bytes = within_groups(bytes, "0::", "/sys/fs/cgroup", "memory.max");
    bytes = within_groups(bytes, ":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes");
    const char *granted = getenv("SLURM_MEM_PER_NODE");
    int64_t slurm = granted ? strtoll(granted, NULL, 10) : 0;
    return slurm > 0 ? MIN(slurm, bytes >> 20) : bytes >> 20;
}

int64_t host_memory_kills(void)
{
    return read_number("/proc/vmstat", "\noom_kill ");
}

void host_allow_many_files(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

/* FUSE serves local disks too, and only the table of mounts tells them apart. */
static const char *network_fuse(const char *path)
{
    static const char *const kinds[] = {"fuse.sshfs",  "fuse.glusterfs", "fuse.ceph-fuse",
                                        "fuse.rclone", "fuse.s3fs",      "fuse.gcsfuse",
                                        "fuse.juicefs"};
    struct stat place;
    FILE *mounts = stat(path, &place) == 0 ? setmntent("/proc/self/mounts", "re") : NULL;
    if (!mounts)
        return NULL;
    const char *found = NULL;
    for (struct mntent *mount = getmntent(mounts); mount && !found; mount = getmntent(mounts)) {
        struct stat root;
        for (size_t i = 0; i < COUNT_OF(kinds); i++) {
            if (strcmp(mount->mnt_type, kinds[i]) == 0 && stat(mount->mnt_dir, &root) == 0 &&
                root.st_dev == place.st_dev)
                found = kinds[i];
        }
    }
    endmntent(mounts);
    return found;
}

const char *host_network_file_system(const char *path)
{
    static const struct {
        uint32_t magic;
        const char *name;
    } kinds[] = {{0x6969, "NFS"},        {0x517b, "SMB"},        {0xff534d42, "SMB"},
                 {0xfe534d42, "SMB"},    {0x0bd00bd0, "Lustre"}, {0x47504653, "GPFS"},
                 {0x00c36400, "CephFS"}, {0x19830326, "BeeGFS"}, {0x5346414f, "AFS"},
                 {0x6b414653, "AFS"},    {0xaad7aaea, "PanFS"},  {0x01161970, "GFS2"},
                 {0x7461636f, "OCFS2"}};
    struct statfs info;
    if (statfs(path, &info) != 0)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if ((uint32_t)info.f_type == kinds[i].magic)
            return kinds[i].name;
    }
    return info.f_type == FUSE_MAGIC ? network_fuse(path) : NULL;
}

char *host_private_folder(const char *name, struct error *err)
{
    const char *temporary = getenv("TMPDIR");
    char *path = mem_printf("%s/drover-%s-%u", temporary && *temporary ? temporary : "/tmp", name,
                            (unsigned)geteuid());
    struct stat info;
    mkdir(path, 0700);
    if (lstat(path, &info) != 0)
        error_set_errno(err, FAULT_SYSTEM,
                        "set TMPDIR to a folder that you can write; cannot make %s", path);
    else if (!S_ISDIR(info.st_mode) || info.st_uid != geteuid() || (info.st_mode & 077))
        error_set(err, FAULT_SYSTEM, "%s is not a folder for you alone; remove it, or set TMPDIR",
                  path);
    else
        return path;
    free(path);
    return NULL;
}

char *host_home_path(const char *name)
{
    const char *home = getenv("HOME");
    const struct passwd *user = home && *home ? NULL : getpwuid(geteuid());
    return mem_printf("%s/%s", user ? user->pw_dir : home ? home : "", name);
}

uint64_t host_unguessable(void)
{
    uint64_t value = 0;
    if (getrandom(&value, sizeof value, 0) != sizeof value)
        value = (uint64_t)clock_unix_ms() << 22 ^ (uint64_t)getpid();
    return value;
}
