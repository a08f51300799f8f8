/* Whole files and folders. */
#ifndef DROVER_BASE_FILES_FILE_H
#define DROVER_BASE_FILES_FILE_H

#include <linux/limits.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/fd.h"

/* Replaces the contents of `out`. Any failure is FAULT_INPUT. */
int file_read(const char *path, size_t bytes_max, struct buffer *out, struct error *err);

/* As file_read(), for a local copy of the file that messages call `name`. */
int file_read_as(const char *path, const char *name, size_t bytes_max, struct buffer *out,
                 struct error *err);

/* Makes the folder and any missing parents. */
int folder_make(const char *path, struct error *err);
/* Removes the files directly inside a folder that match an extended pattern and were last written
 * before then, as far as it can. */
void folder_remove_older(const char *path, const char *pattern, int64_t unix_ms);

/* A path by value, which needs no freeing. One that does not fit stays too long for the kernel. */
struct file_path {
    char text[PATH_MAX + 1];
};

struct file_path path_printf(const char *format, ...) __attribute__((format(printf, 1, 2)));
bool path_exists(const char *folder, const char *name);
/* These two point into `path`: at its last part, and at that part's last dot or else its end. */
const char *path_name(const char *path);
const char *path_extension(const char *path);

struct file_path path_parent(const char *path);
/* `path` taken relative to `base`, or to the current folder when that is NULL. */
struct file_path path_absolute(const char *base, const char *path);

/* The regular file that writing to `path` would make or replace, after any links. "" for a
 * stream: a pipe, a device, or an open descriptor such as /dev/stdout. */
struct file_path path_destination(const char *path);
/* Whether writing to `path` would replace something. */
bool path_is_taken(const char *path);
/* Whether both lead to one file, so that replacing the first changes what the second reads. */
bool path_is_same_file(const char *a, const char *b);

/* A file that appears under its name whole or not at all. Write to `stream`. */
struct atomic_file {
    FILE *stream;
    struct file_path path, temporary; /* the latter is "" for a stream */
};

enum durability {
    DURABLE,     /* survives a power cut once committed */
    NOT_DURABLE, /* survives the process; for many small files that can be written again */
};

/* With `temporary` NULL, a fixed hidden name beside `path` is used, so that a retry takes over
 * whatever a killed process left. A link is then followed, and a stream is written as it is. */
int atomic_open(struct atomic_file *file, const char *path, const char *temporary,
                struct error *err);
/* Committing and abandoning both close the stream. */
int atomic_commit(struct atomic_file *file, enum durability durability, struct error *err);
void atomic_abandon(struct atomic_file *file);
/* Gives the open file `temporary` its name. Returns -1 with errno set. */
int file_publish(int fd, const char *temporary, const char *path, enum durability durability);
/* The fixed hidden name under which a file is written. */
struct file_path path_partial(const char *path);

int file_write(const char *path, const void *data, size_t bytes, enum durability durability,
               struct error *err);

#endif
