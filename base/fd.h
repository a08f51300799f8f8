/* pread() and pwrite() that repeat until they are done. They return -1 with errno set. */
#ifndef DROVER_BASE_FD_H
#define DROVER_BASE_FD_H

#include <stddef.h>
#include <stdint.h>

/* Returns the bytes read, which are fewer only at the end of the file. */
int64_t file_read_at(int fd, int64_t offset, void *data, size_t bytes);
int file_write_at(int fd, int64_t offset, const void *data, size_t bytes);

#endif
