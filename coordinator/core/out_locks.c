#include "coordinator/core/out_locks.h"

#include "base/files/file.h"
#include "base/memory.h"
#include "coordinator/db/queries.h"
#include "schemas/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOCK_FILE ".drover-lock"

/* A run's end shows in its database a moment before its lock goes. */
enum { LOCK_TRIES = 10, LOCK_PAUSE_US = 10000 };

struct held {
    int64_t run;
    int fd;
};

struct out_locks {
    json_t *common_fields;
    VECTOR(struct held) held;
};

json_t *run_pointer_read(const char *folder)
{
    return json_load_file(path_printf("%s/" OUTPUT_RUN_POINTER, folder).text, 0, NULL);
}

json_t *run_pointer_find_run(const json_t *run_pointer)
{
    struct error unreadable;
    struct database *db = database_open_reader(json_get_text(run_pointer, "database"), &unreadable);
    json_t *run = NULL;
    /* On another host the same path may hold another database. */
    if (db &&
        sql_run(db, "SELECT name = ? FROM realm", SQL_TEXT(json_get_text(run_pointer, "realm")))) {
        run = queries_check_identity(db, run_pointer, &unreadable)
                  ? NULL
                  : sql_row(db, "SELECT state, out FROM runs WHERE id = ?",
                            SQL_INT(json_get_i64(run_pointer, "run")));
        run = run ? run : json_object();
    }
    database_close(db);
    return run;
}

static int refuse_for(const json_t *run_pointer, const char *out, struct error *err)
{
    return fail(err, FAULT_INPUT,
                "run %lld is writing to %s, for the coordinator at %s; wait for it, end it with "
                "'drover cancel' on that folder, or choose another folder",
                (long long)json_get_i64(run_pointer, "run"), out,
                json_get_text(run_pointer, "coordinator"));
}

/* A running run keeps its folder even while its coordinator is down, but not a copy of it. */
static bool names_running_run(const json_t *run_pointer, const char *out)
{
    json_t *run = run_pointer ? run_pointer_find_run(run_pointer) : NULL;

    bool is_running = strcmp(json_get_text(run, "state"), "running") == 0 &&
                      strcmp(path_absolute(NULL, out).text,
                             path_absolute(NULL, json_get_text(run, "out")).text) == 0;
    json_decref(run);
    return is_running;
}

int out_check_free(const char *out, struct error *err)
{
    json_t *run_pointer = run_pointer_read(out);
    int status = names_running_run(run_pointer, out) ? refuse_for(run_pointer, out, err) : 0;
    json_decref(run_pointer);
    return status;
}

struct out_locks *out_locks_new(const char *database, const char *database_id, const char *store)
{
    struct out_locks *locks = mem_alloc(1, sizeof *locks);
    locks->common_fields = json_pack("{s:s}", "realm", database_id);
    json_set_text(locks->common_fields, "database", database);
    json_set_text(locks->common_fields, "store", store);
    return locks;
}

void out_locks_set_address(struct out_locks *locks, const char *address)
{
    json_set_text(locks->common_fields, "coordinator", address);
}

void out_locks_release(struct out_locks *locks, int64_t run)
{
    for (size_t i = locks ? locks->held.count : 0; i > 0; i--) {
        if (run != 0 && locks->held.items[i - 1].run != run)
            continue;
        close(locks->held.items[i - 1].fd);
        locks->held.items[i - 1] = locks->held.items[--locks->held.count];
    }
}

void out_locks_free(struct out_locks *locks)
{
    if (!locks)
        return;
    out_locks_release(locks, 0);
    json_decref(locks->common_fields);
    free(locks->held.items);
    free(locks);
}

static bool is_held(const struct out_locks *locks, int64_t run)
{
    bool held = false;
    for (size_t i = 0; i < locks->held.count; i++)
        held |= locks->held.items[i].run == run;
    return held;
}

static int report_holder(const char *out, struct error *err)
{
    json_t *run_pointer = run_pointer_read(out);
    if (run_pointer)
        refuse_for(run_pointer, out, err);
    else
        error_set(err, FAULT_INPUT,
                  "%s is in use by another drover; wait for it, or choose another folder", out);
    json_decref(run_pointer);
    return -1;
}

static int lock(struct out_locks *locks, int64_t run, const char *out, struct error *err)
{
    if (folder_make(out, err))
        return -1;
    struct file_path path = path_printf("%s/" LOCK_FILE, out);
    int fd = open(path.text, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    /* Any user who may write in the folder must be able to lock this empty file. */
    if (fd >= 0)
        fchmod(fd, 0666);
    else if (errno == EEXIST)
        fd = open(path.text, O_RDWR | O_CLOEXEC);
    int status = fd < 0 ? fail_errno(err, FAULT_SYSTEM, "cannot write %s", path.text) : 0;
    for (int tries = 1; status == 0 && flock(fd, LOCK_EX | LOCK_NB) != 0; tries++) {
        if (errno != EWOULDBLOCK)
            status = fail_errno(err, FAULT_SYSTEM, "cannot lock %s", path.text);
        else if (tries == LOCK_TRIES)
            status = report_holder(out, err);
        usleep(LOCK_PAUSE_US);
    }
    if (status == 0)
        vector_push(&locks->held, (struct held){run, fd});
    else if (fd >= 0)
        close(fd);
    return status;
}

static json_t *make_run_pointer(const struct out_locks *locks, struct database *db, int64_t run,
                                const char *out)
{
    json_t *run_pointer = json_copy(locks->common_fields);
    json_set_int(run_pointer, "run", run);
    json_set_int(run_pointer, "created_ms",
                 sql_run(db, "SELECT " QUERY_CREATED_MS " FROM runs WHERE id = ?", SQL_INT(run)));
    json_set_text(run_pointer, "out", out);
    return run_pointer;
}

static bool agree(const json_t *a, const json_t *b, const char *field)
{
    return json_equal(json_object_get(a, field), json_object_get(b, field));
}

/* The first release's run pointers have no time. */
static bool name_one_run(const json_t *found, const json_t *own)
{
    return agree(found, own, "realm") && agree(found, own, "run") &&
           (!json_object_get(found, "created_ms") || agree(found, own, "created_ms"));
}

/* A local run's database is in the folder, and needs no run pointer. */
static int replace_run_pointer(const json_t *found, const json_t *own, const char *out,
                               struct error *err)
{
    struct file_path path = path_printf("%s/" OUTPUT_RUN_POINTER, out);
    int status = 0;
    if (json_object_get(own, "coordinator") && !json_equal(found, own)) {
        char *text = json_canonical(own);
        status = file_write(path.text, text, strlen(text), DURABLE, err);
        free(text);
    } else if (found && !name_one_run(found, own) && unlink(path.text) != 0) {
        status = fail_errno(err, FAULT_SYSTEM, "cannot remove %s", path.text);
    }
    return status;
}

int out_locks_acquire(struct out_locks *locks, struct database *db, int64_t run, const char *out,
                      struct error *err)
{
    if (!locks || !*out)
        return 0;
    bool was_held = is_held(locks, run);
    if (!was_held && lock(locks, run, out, err))
        return -1;
    json_t *found = run_pointer_read(out);
    json_t *own = make_run_pointer(locks, db, run, out);
    /* This database's other runs would hold the lock. */
    bool is_foreign = !name_one_run(found, own) && !agree(found, own, "database");
    int status = is_foreign && names_running_run(found, out)
                     ? refuse_for(found, out, err)
                     : replace_run_pointer(found, own, out, err);
    json_decref(found);
    json_decref(own);
    if (status != 0 && !was_held)
        out_locks_release(locks, run);
    return status;
}

int out_locks_reacquire(struct out_locks *locks, struct database *db, int64_t run, const char *out,
                        struct error *err)
{
    if (!locks || !*out)
        return 0;
    if (lock(locks, run, out, err))
        return -1;
    json_t *found = run_pointer_read(out);
    json_t *own = make_run_pointer(locks, db, run, out);

    bool is_taken = found ? !name_one_run(found, own) : path_exists(out, "jobs.db");
    json_decref(found);
    json_decref(own);
    return is_taken ? fail(err, FAULT_INPUT,
                           "another run has taken %s since this one's state was saved; submit this "
                           "one again with another folder",
                           out)
                    : 0;
}
