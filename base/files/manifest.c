#include "base/files/manifest.h"

#include "base/progress.h"
#include "base/system/host.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    BUCKETS = MANIFEST_PARTS_MAX,
    STAMP_AT = DIGEST_HEX_CHARS + 1,
    NAME_AT = STAMP_AT + STAMP_CHARS + 1,
    /* A mark is a record whose digest and stamp (but for its group) repeat one of these. */
    MARK_RELEASED = '?',
    MARK_EDITED = '!',
    READER_WAIT_MS = 30000,
    READER_POLL_MS = 20,
    COPY_BYTES = 1 << 16
};

struct manifest manifest_begin(const char *folder, char group)
{
    struct manifest m = {.folder = folder};
    snprintf(m.stamp, sizeof m.stamp, "%c%015" PRIx64, group, host_random() >> 4);
    return m;
}

bool manifest_continue(struct manifest *m, const char *folder, const char *stamp)
{
    m->folder = folder;
    return snprintf(m->stamp, sizeof m->stamp, "%s", stamp) == STAMP_CHARS;
}

struct manifest_part manifest_part_of(const json_t *object)
{
    int32_t count = CLAMP(json_get_int(object, "parts"), 1, MANIFEST_PARTS_MAX);
    return (struct manifest_part){CLAMP(json_get_int(object, "part"), 0, count - 1), count};
}

static struct file_path path_of(const struct manifest *m, const char *name)
{
    return path_printf("%s/%s", m->folder, name);
}

/* A hidden file is for drover's own use, and is no result of the user's. */
static bool is_hidden(const char *name)
{
    return *name == '.';
}

static unsigned bucket_of(const char *name)
{
    return (unsigned)(digest_hash_text(name) % BUCKETS);
}

static struct file_path bucket_path(const struct manifest *m, unsigned bucket)
{
    return path_printf("%s/" MANIFEST_FOLDER "/%02x", m->folder, bucket);
}

/* Records that cannot be read leave their files foreign, which is the safe side. */
static struct buffer read_bucket(const struct manifest *m, unsigned bucket)
{
    struct buffer records = {0};
    struct error absent;
    file_read(bucket_path(m, bucket).text, SIZE_MAX / 4, &records, &absent);
    return records;
}

/* The whole record at or after *at, or NULL. */
static const char *next_record(const struct buffer *records, size_t *at)
{
    while (*at < records->size) {
        const char *record = records->data + *at;
        size_t length = strlen(record);
        *at += length + 1;
        if (length > NAME_AT && *at <= records->size)
            return record;
    }
    return NULL;
}

static void add_record(struct buffer *records, const char *record)
{
    buffer_add(records, "", 1);
    buffer_add(records, record, strlen(record) + 1);
}

static int make_parent(const char *path, struct error *err)
{
    struct file_path parent = path_parent(path);
    return access(parent.text, X_OK) == 0 ? 0 : folder_make(parent.text, err);
}

static int append(const struct manifest *m, const char *digest, const char *stamp, const char *name,
                  enum durability durability, struct error *err)
{
    struct file_path path = bucket_path(m, bucket_of(name));
    SCOPED(buffer_free) struct buffer record = {0};
    buffer_printf(&record, "%c%s %s %s%c", 0, digest, stamp, name, 0);
    int status = make_parent(path.text, err);
    int fd = status ? -1 : open(path.text, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    /* NFS appends safely only under a lock. */
    if (fd >= 0)
        flock(fd, LOCK_EX);
    bool good = fd >= 0 && file_write_at(fd, 0, record.data, record.size) == 0 &&
                (durability != DURABLE || fdatasync(fd) == 0);
    if (status == 0 && !good)
        status = fail_errno(err, FAULT_SYSTEM, "cannot write %s", path.text);
    if (fd >= 0)
        close(fd);
    return status;
}

int manifest_record(const struct manifest *m, const char *name, const struct digest *digest,
                    enum durability durability, struct error *err)
{
    return append(m, digest->hex, m->stamp, name, durability, err);
}

int manifest_mark(const struct manifest *m, const char *name, enum ownership ownership,
                  struct error *err)
{
    struct digest mark = {0};
    char stamp[STAMP_CHARS + 1] = {m->stamp[0]};
    memset(mark.hex, ownership == OWNERSHIP_RELEASED ? MARK_RELEASED : MARK_EDITED,
           DIGEST_HEX_CHARS);
    memset(stamp + 1, mark.hex[0], STAMP_CHARS - 1);
    return append(m, mark.hex, stamp, name, NOT_DURABLE, err);
}

static bool is_in(const char *record, const char *groups)
{
    return !groups || strchr(groups, record[STAMP_AT]);
}

void manifest_list(const struct manifest *m, const char *groups, struct manifest_part part,
                   struct symbols *names)
{
    for (unsigned bucket = (unsigned)part.index; bucket < BUCKETS; bucket += (unsigned)part.count) {
        SCOPED(buffer_free) struct buffer records = read_bucket(m, bucket);
        size_t at = 0;
        for (const char *record = NULL; (record = next_record(&records, &at));) {
            if (is_in(record, groups))
                symbols_add(names, record + NAME_AT);
        }
    }
}

/* "" for a folder, or a file that cannot be read. */
static struct digest content_of(const char *path)
{
    struct digest digest = {0};
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0 && !digest_of_file(fd, &digest))
        digest = (struct digest){0};
    if (fd >= 0)
        close(fd);
    return digest;
}

static enum ownership look_up(const struct manifest *m, const char *name,
                              const struct digest *content, enum ownership unrecorded)
{
    SCOPED(buffer_free) struct buffer records = read_bucket(m, bucket_of(name));
    enum ownership ownership = unrecorded;
    size_t at = 0;
    for (const char *record = NULL;
         ownership != OWNERSHIP_OWN && (record = next_record(&records, &at));) {
        if (strcmp(record + NAME_AT, name) == 0)
            ownership = memcmp(record, content->hex, DIGEST_HEX_CHARS) == 0 ? OWNERSHIP_OWN
                        : *record == MARK_RELEASED                          ? OWNERSHIP_RELEASED
                                                                            : OWNERSHIP_EDITED;
    }
    return ownership;
}

enum ownership manifest_ownership(const struct manifest *m, const char *name,
                                  const struct digest *fresh)
{
    struct file_path path = path_of(m, name);
    struct file_path place = path_destination(path.text);
    struct stat info;
    /* A power cut can leave a new file empty. */
    if (stat(place.text, &info) != 0 || (info.st_size == 0 && !S_ISDIR(info.st_mode)))
        return OWNERSHIP_FREE;
    struct digest content = content_of(place.text);
    bool is_linked = strcmp(place.text, path.text) != 0 && S_ISREG(info.st_mode);
    return fresh && strcmp(fresh->hex, content.hex) == 0
               ? OWNERSHIP_OWN
               : look_up(m, name, &content, is_linked ? OWNERSHIP_RELEASED : OWNERSHIP_FOREIGN);
}

json_t *manifest_edited(const struct manifest *m, struct manifest_part part)
{
    SCOPED(symbols_free) struct symbols names = {0};
    manifest_list(m, (char[]){*m->stamp, '\0'}, part, &names);
    json_t *edited = json_array();
    for (int32_t i = 0; i < names.count; i++, progress_tick()) {
        if (manifest_ownership(m, names.names[i], NULL) == OWNERSHIP_EDITED)
            json_array_append_new(edited, json_text(names.names[i]));
    }
    return edited;
}

/* Returns -1 with errno set. */
static int copy_bytes(int from, FILE *to)
{
    char block[COPY_BYTES];
    int64_t got = 0;
    for (int64_t at = 0; (got = file_read_at(from, at, block, sizeof block)) > 0; at += got) {
        if (fwrite(block, 1, (size_t)got, to) < (size_t)got)
            return -1;
        progress_tick();
    }
    return got < 0 ? -1 : 0;
}

static int copy_to(int fd, const char *path, struct error *err)
{
    struct atomic_file file;
    if (atomic_open(&file, path, NULL, err))
        return -1;
    if (copy_bytes(fd, file.stream) == 0)
        return atomic_commit(&file, DURABLE, err);
    error_set_errno(err, FAULT_SYSTEM, "cannot write %s", path);
    atomic_abandon(&file);
    return -1;
}

/* `place` is where the name leads, which may be on another file system. */
static int back_up(const struct manifest *m, const char *name, const char *place, struct error *err)
{
    if (is_hidden(name))
        return 0;
    struct file_path backup;
    int number = 0;
    do
        backup = path_printf("%s/" MANIFEST_BACKUPS "/%s.~%d~", m->folder, name, ++number);
    while (access(backup.text, F_OK) == 0);
    int status = make_parent(backup.text, err);
    if (status == 0 && rename(place, backup.text) != 0) {
        int fd = errno == EXDEV ? open(place, O_RDONLY | O_CLOEXEC) : -1;
        status = fd < 0 ? fail_errno(err, FAULT_SYSTEM, "cannot move %s to %s", place, backup.text)
                        : copy_to(fd, backup.text, err);
        if (fd >= 0)
            close(fd);
    }

    return status;
}

int manifest_partial(const struct manifest *m, const char *name, struct file_path *partial,
                     struct error *err)
{
    *partial = path_partial(path_of(m, name).text);
    return make_parent(partial->text, err);
}

/* Opening a pipe that has no reader would block one of the coordinator's threads for good. */
static int copy_to_stream(int fd, const char *path, struct error *err)
{
    int held = -1;
    for (int waited_ms = 0; (held = open(path, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)) < 0 &&
                            errno == ENXIO && waited_ms < READER_WAIT_MS;
         waited_ms += READER_POLL_MS)
        usleep(READER_POLL_MS * 1000);
    if (held < 0)
        return errno == ENXIO ? fail(err, FAULT_INPUT,
                                     "nothing reads from %s; start a reader, or remove it", path)
                              : fail_errno(err, FAULT_SYSTEM, "cannot write %s", path);
    int status = copy_to(fd, path, err);
    close(held);
    return status;
}

static int rename_partial(int fd, const char *partial, const char *path, enum durability durability,
                          struct error *err)
{
    return file_publish(fd, partial, path, durability)
               ? fail_errno(err, FAULT_SYSTEM, "cannot write %s", path)
               : 0;
}

/* The partial file lies beside the name, so it cannot be renamed to where a link leads. */
static int put_in_place(int fd, const char *partial, const char *path, const char *place,
                        enum durability durability, struct error *err)
{
    if (strcmp(place, path) == 0)
        return rename_partial(fd, partial, path, durability, err);
    int status = *place ? copy_to(fd, place, err) : copy_to_stream(fd, path, err);
    if (status == 0)
        unlink(partial);
    return status;
}

int manifest_publish(const struct manifest *m, const char *name, int fd, const char *partial,
                     const struct digest *digest, enum durability durability, struct error *err)
{
    if (strncmp(name, MANIFEST_FOLDER "/", strlen(MANIFEST_FOLDER "/")) == 0)
        return rename_partial(fd, partial, path_of(m, name).text, durability, err);
    SCOPED(buffer_free) struct buffer chosen = {0};
    buffer_add_text(&chosen, name);
    int status = 0;
    for (bool is_taken = true; is_taken && status == 0; buffer_add_text(&chosen, MANIFEST_NEW)) {
        struct file_path path = path_of(m, chosen.data);
        struct file_path place = path_destination(path.text);
        enum ownership ownership = manifest_ownership(m, chosen.data, digest);
        is_taken = ownership == OWNERSHIP_EDITED || ownership == OWNERSHIP_FOREIGN;
        /* A name that is taken is recorded too, since its user may move NAME.new onto it. */
        if ((ownership == OWNERSHIP_RELEASED && *place.text &&
             back_up(m, chosen.data, place.text, err)) ||
            manifest_record(m, chosen.data, digest, durability, err) ||
            (!is_taken && put_in_place(fd, partial, path.text, place.text, durability, err)))
            status = -1;
    }
    return status;
}

int manifest_write(const struct manifest *m, const char *name, const struct buffer *bytes,
                   enum durability durability, struct error *err)
{
    struct file_path partial;
    if (manifest_partial(m, name, &partial, err))
        return -1;
    struct digest digest = digest_of(bytes->data, bytes->size);
    int fd = open(partial.text, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0666);
    int status = fd < 0 || file_write_at(fd, 0, bytes->data, bytes->size)
                     ? fail_errno(err, FAULT_SYSTEM, "cannot write %s/%s", m->folder, name)
                     : manifest_publish(m, name, fd, partial.text, &digest, durability, err);
    if (status != 0)
        unlink(partial.text);
    if (fd >= 0)
        close(fd);
    return status;
}

static void count_in_report(json_t *report, const char *key, const char *name, size_t length)
{
    if (is_hidden(name))
        return;
    json_t *entry = json_object_get(report, key);
    SCOPED_FREE char *shown = mem_printf("%.*s", (int)length, name);
    if (json_get_int(entry, "count") == 0 || strcmp(shown, json_get_text(entry, "first")) < 0)
        json_set_text(entry, "first", shown);
    json_set_int(entry, "count", json_get_int(entry, "count") + 1);
}

static void remove_empty_parents(const struct manifest *m, char *path)
{
    for (char *slash = NULL; (slash = strrchr(path + strlen(m->folder) + 1, '/'));) {
        *slash = '\0';
        if (rmdir(path) != 0)
            break;
    }
}

/* A link stays, and the file that it leads to goes. */
static int remove_outdated(const struct manifest *m, const char *name, bool backs_up,
                           json_t *report, struct error *err)
{
    struct file_path path = path_of(m, name);
    struct file_path place = path_destination(path.text);
    int status = 0;
    if (access(place.text, F_OK) == 0) {
        status = backs_up ? back_up(m, name, place.text, err) : 0;
        if (status == 0 && unlink(place.text) != 0 && errno != ENOENT)
            status = fail_errno(err, FAULT_SYSTEM, "cannot remove %s", place.text);
        count_in_report(report, "removed", name, strlen(name));
        remove_empty_parents(m, path.text);
    }
    return status;
}

static bool is_current(const struct manifest *m, const char *record)
{
    return memcmp(record + STAMP_AT, m->stamp, STAMP_CHARS) == 0;
}

static void find_current(const struct manifest *m, const struct buffer *records,
                         struct symbols *current, json_t *report)
{
    size_t at = 0;
    for (const char *record = NULL; (record = next_record(records, &at));) {
        const char *name = record + NAME_AT;
        size_t stem = strlen(name) - MIN(strlen(name), strlen(MANIFEST_NEW));
        if (!is_current(m, record) || symbols_find(current, name) >= 0)
            continue;
        symbols_add(current, name);
        if (strcmp(name + stem, MANIFEST_NEW) == 0)
            count_in_report(report, "kept", name, stem);
    }
}

static bool is_spared(const char *name, const char *spared)
{
    const char *prefix = spared + 1;
    return *spared == '!' ? strncmp(name, prefix, strlen(prefix)) != 0 : strcmp(name, spared) == 0;
}

static int prune_bucket(const struct manifest *m, unsigned bucket, const char *groups,
                        const char *spared, json_t *report, struct error *err)
{
    SCOPED(buffer_free) struct buffer records = read_bucket(m, bucket);
    SCOPED(buffer_free) struct buffer left = {0};
    /* Settled names are those whose older records are of no more use. */
    SCOPED(symbols_free) struct symbols settled = {0};
    SCOPED(symbols_free) struct symbols edited = {0};
    find_current(m, &records, &settled, report);
    int status = 0;
    size_t at = 0;
    for (const char *record = NULL; status == 0 && (record = next_record(&records, &at));) {
        const char *name = record + NAME_AT;
        bool is_old = is_in(record, groups) && !is_current(m, record) && !is_spared(name, spared);
        if (is_old && symbols_find(&settled, name) < 0 && symbols_find(&edited, name) < 0) {
            enum ownership ownership = manifest_ownership(m, name, NULL);
            symbols_add(ownership >= OWNERSHIP_EDITED ? &edited : &settled, name);
            if (ownership >= OWNERSHIP_EDITED)
                count_in_report(report, "kept", name, strlen(name));
            else
                status = remove_outdated(m, name, ownership == OWNERSHIP_RELEASED, report, err);
            progress_tick();
        }
        if (!is_old || symbols_find(&edited, name) >= 0)
            add_record(&left, record);
    }
    if (status == 0 && left.size != records.size)
        status = file_write(bucket_path(m, bucket).text, left.data, left.size, NOT_DURABLE, err);
    return status;
}

json_t *manifest_prune(const struct manifest *m, const char *groups, const char *others,
                       const char *spared, struct manifest_part part, struct error *err)
{
    json_auto_t *report = json_pack("{s:{},s:{},s:{}}", "removed", "kept", "earlier");
    for (unsigned bucket = (unsigned)part.index; bucket < BUCKETS; bucket += (unsigned)part.count) {
        if (prune_bucket(m, bucket, groups, spared, report, err))
            return NULL;
    }
    SCOPED(symbols_free) struct symbols earlier = {0};
    manifest_list(m, others, part, &earlier);
    for (int32_t i = 0; i < earlier.count; i++, progress_tick()) {
        if (path_exists(m->folder, earlier.names[i]))
            count_in_report(report, "earlier", earlier.names[i], strlen(earlier.names[i]));
    }
    json_object_set_new(report, "has_backups",
                        json_boolean(path_exists(m->folder, MANIFEST_BACKUPS)));
    return json_incref(report);
}
