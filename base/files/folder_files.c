#include "base/files/folder_files.h"

#include "base/files/reservation.h"

#include <stdlib.h>

void folder_write(struct folder_files *files, const char *name, struct buffer *text)
{
    char *whole = mem_printf("%s%s", files->prefix ? files->prefix : "", name);
    vector_push(&files->all, (struct folder_file){whole, *text});
    *text = (struct buffer){0};
}

void folder_files_free(struct folder_files *files)
{
    for (size_t i = 0; i < files->all.count; i++) {
        free(files->all.items[i].name);
        buffer_free(&files->all.items[i].bytes);
    }
    free(files->all.items);
}

static int reserve(const struct manifest *m, const struct folder_files *files, const json_t *inputs,
                   bool overwrites, struct error *err)
{
    SCOPED(buffer_free) struct buffer entries = {0};
    json_each_item (path, inputs)
        reservation_add(&entries, RESERVE_INPUT, json_string_value(path));
    for (size_t i = 0; i < files->all.count; i++) {
        const struct folder_file *file = &files->all.items[i];
        struct digest digest = digest_of(file->bytes.data, file->bytes.size);
        reservation_add(&entries, RESERVE_OUTPUT, file->name);
        /* Nothing is lost by replacing a file with the same bytes, whoever wrote it. */
        if (manifest_ownership(m, file->name, &digest) == OWNERSHIP_OWN &&
            manifest_record(m, file->name, &digest, NOT_DURABLE, err))
            return -1;
    }
    json_auto_t *terms = json_pack("{s:s#,s:b}", "groups", m->stamp, 1, "overwrite", overwrites);
    json_auto_t *granted = reservation_make(m, terms, &entries, err);
    return granted ? 0 : -1;
}

json_t *folder_files_store(const struct folder_files *files, const char *folder, char group,
                           const json_t *inputs, bool overwrites, struct error *err)
{
    struct manifest m = manifest_begin(folder, group);
    int status = reserve(&m, files, inputs, overwrites, err);
    for (size_t i = 0; i < files->all.count && status == 0; i++)
        status = manifest_write(&m, files->all.items[i].name, &files->all.items[i].bytes,
                                NOT_DURABLE, err);
    return status ? NULL : manifest_prune(&m, (char[]){group, '\0'}, "", "", MANIFEST_WHOLE, err);
}
