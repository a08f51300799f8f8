#include "coordinator/server/io_requests.h"

#include "base/clock.h"
#include "base/files/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "coordinator/db/queries.h"
#include "coordinator/db/sweep.h"
#include "coordinator/server/transfers.h"
#include "schemas/recipe/recipe.h"

#include <string.h>
#include <unistd.h>

bool errands_include_for_user(const json_t *request)
{
    return queries_include(request) || wire_is(request, "prepare") || wire_is(request, "sweep");
}

static json_t *prepare(const json_t *request, struct error *err)
{
    const char *out = json_get_text(request, "out");
    json_t *recipe = json_object();
    bool failed =
        recipe_set_all(recipe, json_object_get(request, "recipe"), "the recipe", err) ||
        recipe_check_paths(recipe, "on the coordinator's host", err) ||
        (*out != '/' && fail(err, FAULT_INPUT, "name the output folder by its whole path")) ||
        folder_make(out, err) ||
        (access(out, W_OK) != 0 &&
         fail_errno(err, FAULT_INPUT, "choose another folder; the coordinator cannot write in %s",
                    out));
    json_decref(recipe);
    if (failed && err->fault == FAULT_SYSTEM)
        err->fault = FAULT_INPUT;
    if (failed)
        return NULL;
    char *resolved = path_absolute(NULL, out);
    json_t *answer = json_pack("{s:s}", "out", text_is_valid(resolved) ? resolved : out);
    free(resolved);
    return answer;
}

static json_t *answer_user(const struct errand_site *site, const json_t *request, struct error *err)
{
    if (wire_is(request, "prepare"))
        return prepare(request, err);
    if (wire_is(request, "sweep"))
        return sweep_store(site->database, site->store, clock_unix_ms(), err);
    json_t *answer = queries_answer_at(site->database, request, err);
    if (answer && wire_is(request, "demand"))
        json_set_text(answer, "address", site->address);
    return answer;
}

void errand_run(const struct errand_site *site, struct errand *errand)
{
    struct error err;
    struct buffer answer = {0};
    json_t *reply = wire_reply(errand->request);
    bool failed =
        transfers_include(errand->request)
            ? transfer_serve(&(struct transfer){site->store, errand->rights, errand->request,
                                                &errand->payload, reply, &answer, &err})
            : json_object_set_new(reply, "answer", answer_user(site, errand->request, &err));
    if (failed)
        json_object_set_new(reply, "failure", wire_failure(&err));
    wire_encode(reply, failed ? NULL : &answer, &errand->frame);
    json_decref(reply);
    buffer_free(&answer);
}

void errand_free(struct errand *errand)
{
    json_decref(errand->request);
    json_decref(errand->rights);
    buffer_free(&errand->payload);
    buffer_free(&errand->frame);
    free(errand);
}
