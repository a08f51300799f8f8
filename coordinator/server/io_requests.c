#include "coordinator/server/io_requests.h"

#include "base/clock.h"
#include "base/files/file.h"
#include "base/text.h"
#include "coordinator/db/queries.h"
#include "coordinator/db/store_gc.h"
#include "coordinator/server/transfers.h"
#include "schemas/recipe/recipe.h"

#include <dirent.h>
#include <unistd.h>

bool io_requests_include_for_user(const json_t *request)
{
    return queries_include(request) || wire_is(request, "prepare") || wire_is(request, "sweep");
}

static bool has_visible_files(const char *path)
{
    DIR *folder = opendir(path);
    if (!folder)
        return false;
    const struct dirent *entry = readdir(folder);
    while (entry && *entry->d_name == '.')
        entry = readdir(folder);
    bool has_files = entry != NULL;
    closedir(folder);
    return has_files;
}

static json_t *prepare(const json_t *request, struct error *err)
{
    const char *out = json_get_text(request, "out");
    json_auto_t *recipe = json_object();
    bool failed =
        recipe_set_all(recipe, json_object_get(request, "recipe"), "the recipe", err) ||
        recipe_check_paths(recipe, "on the coordinator's host", err) ||
        (*out != '/' && fail(err, FAULT_INPUT, "name the output folder by its whole path")) ||
        folder_make(out, err) ||
        (access(out, W_OK) != 0 &&
         fail_errno(err, FAULT_INPUT, "choose another folder; the coordinator cannot write in %s",
                    out));
    if (failed && err->fault == FAULT_SYSTEM)
        err->fault = FAULT_INPUT;
    if (failed)
        return NULL;
    struct file_path resolved = path_absolute(NULL, out);
    return json_pack("{s:s,s:b}", "out", text_is_valid(resolved.text) ? resolved.text : out,
                     "has_files", has_visible_files(out));
}

static json_t *answer_user(const struct io_context *context, const json_t *request,
                           struct error *err)
{
    if (wire_is(request, "prepare"))
        return prepare(request, err);
    if (wire_is(request, "sweep"))
        return store_gc(context->database, context->store, clock_unix_ms(), err);
    json_t *answer = queries_answer_at(context->database, request, err);
    if (answer && wire_is(request, "demand"))
        json_set_text(answer, "address", context->address);
    return answer;
}

void io_request_run(const struct io_context *context, struct io_request *io)
{
    struct error err;
    SCOPED(buffer_free) struct buffer answer = {0};
    json_auto_t *reply = wire_reply(io->request);
    bool failed =
        transfers_include(io->request)
            ? transfer_serve(&(struct transfer){context->store, io->permissions, io->request,
                                                &io->payload, reply, &answer, &err})
            : json_object_set_new(reply, "answer", answer_user(context, io->request, &err));
    if (failed)
        json_object_set_new(reply, "failure", wire_failure(&err));
    wire_encode(reply, failed ? NULL : &answer, &io->frame);
}

void io_request_free(struct io_request *io)
{
    json_decref(io->request);
    json_decref(io->permissions);
    buffer_free(&io->payload);
    buffer_free(&io->frame);
    free(io);
}
