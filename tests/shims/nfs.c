/* Preloaded, this makes every folder below one named nfs look like NFS. */
#include <string.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { NFS_MAGIC = 0x6969 };

int statfs(const char *file, struct statfs *buf)
{
    int status = (int)syscall(SYS_statfs, file, buf);
    if (status == 0 && strstr(file, "/nfs/"))
        buf->f_type = NFS_MAGIC;
    return status;
}
