#include "coordinator/errands.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "coordinator/queries.h"
#include "coordinator/sweep.h"
#include "coordinator/transfers.h"
#include "schemas/paths.h"
#include "schemas/recipe.h"

#include <string.h>
#include <unistd.h>

bool errands_include_for_user(const json_t *request)
{
    return queries_include(request) || wire_is(request, "prepare") ||
           wire_is(request, "signpost") || wire_is(request, "sweep");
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
    return failed ? NULL : json_object();
}

static json_t *plant_signpost(const struct errand_site *site, const json_t *request,
                              struct error *err)
{
    json_t *question = wire_message("run");
    json_set_int(question, "run", json_get_i64(request, "run"));
    json_t *run = queries_answer_at(site->database, question, err);
    json_decref(question);
    if (!*json_get_text(run, "out"))
        return run;
    json_t *signpost =
        json_pack("{s:s,s:O}", "realm", site->realm, "run", json_object_get(run, "id"));
    json_set_text(signpost, "coordinator", site->address);
    json_set_text(signpost, "database", site->database);
    json_set_text(signpost, "store", site->store);
    char *path = mem_printf("%s/" OUTPUT_SIGNPOST, json_get_text(run, "out"));
    char *text = json_canonical(signpost);
    int status = file_write(path, text, strlen(text), DURABLE, err);
    free(text);
    free(path);
    json_decref(signpost);
    json_decref(run);
    return status ? NULL : json_object();
}

static json_t *answer_user(const struct errand_site *site, const json_t *request, struct error *err)
{
    if (wire_is(request, "prepare"))
        return prepare(request, err);
    if (wire_is(request, "signpost"))
        return plant_signpost(site, request, err);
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
