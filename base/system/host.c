#include "base/system/host.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/system/cgroup.h"
#include "base/system/kernel_table.h"

#include <mntent.h>
#include <pwd.h>
#include <sched.h>
#include <string.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { FUSE_MAGIC = 0x65735546 };

/* A number from one of Slurm's variables, or 0. Slurm sets them even if it enforces nothing. */
static int64_t granted(const char *variable)
{
    const char *text = getenv(variable);
    int64_t number = text ? strtoll(text, NULL, 10) : 0;
    return CLAMP(number, 0, INT32_MAX);
}

static int64_t granted_cpus(void)
{
    int64_t cpus = granted("SLURM_CPUS_ON_NODE");
    return cpus ? cpus : granted("SLURM_CPUS_PER_TASK");
}

static int64_t granted_megabytes(void)
{
    int64_t for_node = granted("SLURM_MEM_PER_NODE");
    int64_t for_cpus = granted("SLURM_MEM_PER_CPU") * MAX(granted_cpus(), 1);
    int64_t for_gpus = granted("SLURM_MEM_PER_GPU") * granted("SLURM_GPUS_ON_NODE");
    return for_node ? for_node : for_gpus ? for_gpus : for_cpus;
}

int32_t host_cores(void)
{
    cpu_set_t allowed;
    int64_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                        ? CPU_COUNT(&allowed)
                        : sysconf(_SC_NPROCESSORS_ONLN);
    int64_t quota = cgroup_cores("");
    int64_t slurm = granted_cpus();
    cores = MIN(cores, quota);
    return (int32_t)MAX(slurm ? MIN(cores, slurm) : cores, 1);
}

int64_t host_megabytes(void)
{
    int64_t bytes = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    int64_t limit = cgroup_bytes("");
    int64_t megabytes = MIN(bytes, limit) >> 20;
    int64_t slurm = granted_megabytes();
    return slurm ? MIN(slurm, megabytes) : megabytes;
}

int64_t host_memory_kills(void)
{
    return kernel_table_number("/proc/vmstat", "oom_kill ");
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
    SCOPED_FREE char *path = mem_printf(
        "%s/drover-%s-%u", temporary && *temporary ? temporary : "/tmp", name, (unsigned)geteuid());
    struct stat info;
    mkdir(path, 0700);
    if (lstat(path, &info) != 0)
        error_set_errno(err, FAULT_SYSTEM,
                        "set TMPDIR to a folder that you can write; cannot make %s", path);
    else if (!S_ISDIR(info.st_mode) || info.st_uid != geteuid() || (info.st_mode & 077))
        error_set(err, FAULT_SYSTEM, "%s is not a folder for you alone; remove it, or set TMPDIR",
                  path);
    else
        return mem_strdup(path);
    return NULL;
}

char *host_home_path(const char *name)
{
    const char *home = getenv("HOME");
    const struct passwd *user = home && *home ? NULL : getpwuid(geteuid());
    return mem_printf("%s/%s", user ? user->pw_dir : home ? home : "", name);
}

uint64_t host_random(void)
{
    uint64_t value = 0;
    if (getrandom(&value, sizeof value, 0) != sizeof value)
        value = (uint64_t)clock_unix_ms() << 22 ^ (uint64_t)getpid();
    return value;
}
