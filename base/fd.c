#include "base/fd.h"

#include <errno.h>
#include <unistd.h>

#include "base/memory.h"

int64_t file_read_at(int fd, int64_t offset, void *data, size_t bytes)
{
    size_t done = 0;
    while (done < bytes) {
        ssize_t got = pread(fd, (char *)data + done, bytes - done, offset + (int64_t)done);
        if (got == 0)
            break;
        if (got < 0 && errno != EINTR)
            return -1;
        done += (size_t)MAX(got, 0);
    }
    return (int64_t)done;
}

int file_write_at(int fd, int64_t offset, const void *data, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t put = pwrite(fd, (const char *)data + done, bytes - done, offset + (int64_t)done);
        if (put < 0 && errno != EINTR)
            return -1;
        done += (size_t)MAX(put, 0);
    }
    return 0;
}
