#include "coordinator/db/database.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/files/file.h"
#include "base/memory.h"
#include "base/system/host.h"
#include "schemas/migrations.h"

enum {
    BUSY_MS = 30000,
    LOCK_TRIES = 20,
    LOCK_PAUSE_US = 50000,
    ASK_TRIES = 3,
    ASK_PAUSE_US = 1000
};

struct prepared {
    const char *sql;
    sqlite3_stmt *statement;
};

struct database {
    sqlite3 *connection;
    char *path;
    int lock;
    VECTOR(struct prepared) prepared;
    bool writes, opened, failed;
    struct error failure;
};

static bool check(struct database *db, int code)
{
    if (code != SQLITE_OK && code != SQLITE_ROW && code != SQLITE_DONE && !db->failed) {
        int cause = sqlite3_system_errno(db->connection);
        bool full = code == SQLITE_FULL || ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) &&
                                            (cause == ENOSPC || cause == EDQUOT));
        bool damaged = code == SQLITE_NOTADB || code == SQLITE_CORRUPT;
        db->failed = true;
        error_set(&db->failure, full ? FAULT_DISK_FULL : FAULT_SYSTEM, "%s: %s%s", db->path,
                  sqlite3_errmsg(db->connection),
                  full      ? "; nothing is lost, so free some space"
                  : damaged ? "; move it away to start afresh"
                            : "");
    }
    return !db->failed;
}

static void execute(struct database *db, const char *script)
{
    if (!db->failed)
        check(db, sqlite3_exec(db->connection, script, NULL, NULL, NULL));
}

/* The lock is on a separate file, since closing a descriptor of the database drops SQLite's locks.
 */
static int take_lock(struct database *db, int kind, struct error *err)
{
    struct file_path path = path_printf("%s.lock", db->path);
    db->lock = open(path.text, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    int status = db->lock < 0 ? fail_errno(err, FAULT_SYSTEM, "cannot write %s", path.text) : 0;
    /* A coordinator that was just killed may take a moment to let go. */
    for (int tries = 1; status == 0 && flock(db->lock, kind | LOCK_NB) != 0; tries++) {
        if (errno != EWOULDBLOCK)
            status = fail_errno(err, FAULT_SYSTEM, "cannot lock %s", db->path);
        else if (tries == LOCK_TRIES)
            status = fail(err, FAULT_SYSTEM,
                          "%s is in use by another drover; wait for it, or choose another folder",
                          db->path);
        usleep(LOCK_PAUSE_US);
    }
    return status;
}

/* The file's schema version, or -1 if `migrations` cannot bring it up to date. */
static int64_t check_version(struct database *db, const char *const *migrations, struct error *err)
{
    int known = 0;
    while (migrations[known])
        known++;
    int64_t version = sql_run(db, "PRAGMA user_version");
    if (sql_run(db, "SELECT count(*) FROM sqlite_master") > 0 &&
        sql_run(db, "PRAGMA application_id") != DATABASE_APPLICATION_ID)
        return fail(err, FAULT_INPUT, "%s is not drover's database; choose another folder",
                    db->path);
    if (version > known || version < 0)
        return fail(err, FAULT_INPUT,
                    "%s has schema version %d and this drover knows up to %d; upgrade drover",
                    db->path, (int)version, known);
    return version;
}

static int migrate(struct database *db, const char *const *migrations, struct error *err)
{

    execute(db, "PRAGMA foreign_keys = ON; PRAGMA cache_size = -32000; PRAGMA journal_size_limit = "
                "67108864");
    database_begin(db);
    int64_t version = check_version(db, migrations, err);
    if (version < 0) {
        database_commit(db, err);
        return -1;
    }
    for (; migrations[version]; version++) {
        SCOPED_FREE char *stamp = mem_printf("PRAGMA application_id = %d; PRAGMA user_version = %d",
                                             DATABASE_APPLICATION_ID, (int)version + 1);
        execute(db, migrations[version]);
        execute(db, stamp);
    }
    return database_commit(db, err);
}

static struct database *database_new(const char *path, bool writes)
{
    struct database *db = mem_alloc(1, sizeof *db);
    db->path = mem_strdup(path);
    db->writes = writes;
    db->lock = -1;
    return db;
}

struct database *database_open_reader(const char *path, struct error *err)
{
    struct database *db = database_new(path, false);
    check(db, sqlite3_open_v2(path, &db->connection, SQLITE_OPEN_READONLY, NULL));
    sqlite3_busy_timeout(db->connection, BUSY_MS);

    database_begin(db);
    int64_t version = check_version(db, MIGRATIONS, err);
    bool refused = database_commit(db, err) != 0 || version < 0;
    if (!refused && !MIGRATIONS[version])
        return db;
    if (!refused)
        error_set(err, FAULT_SYSTEM,
                  "%s is not yet in this release's form; start or resume its run first", path);
    database_close(db);
    return NULL;
}

bool database_has_writer(const char *path)
{
    int lock = open(path_printf("%s.lock", path).text, O_RDONLY | O_CLOEXEC);
    if (lock < 0)
        return false;
    /* A writer holds the lock for long, and another caller of this only for a moment. On NFS a
     * reader can take only a shared lock, which misses writers that share it. */
    bool held = true;
    for (int tries = 0; held && tries < ASK_TRIES; tries++) {
        usleep(tries ? ASK_PAUSE_US : 0);
        held = flock(lock, LOCK_EX | LOCK_NB) != 0 &&
               (errno == EWOULDBLOCK || flock(lock, LOCK_SH | LOCK_NB) != 0);
    }
    close(lock);
    return held;
}

struct database *database_open(const char *path, const char *const *migrations,
                               enum on_network on_network, struct error *err)
{
    const char *network = host_network_file_system(path_parent(path).text);
    if (network && on_network == NETWORK_REFUSED) {
        error_set(err, FAULT_INPUT,
                  "%s is on %s, where SQLite's write-ahead log is not safe; put --state on a local "
                  "disk, such as /var/tmp/drover, and name the shared folder with --store",
                  path, network);
        return NULL;
    }
    struct database *db = database_new(path, true);
    if (take_lock(db, LOCK_EX, err) == 0) {
        check(db, sqlite3_open(path, &db->connection));
        sqlite3_busy_timeout(db->connection, BUSY_MS);

        /* A file that is refused is left as it was. */
        if (check_version(db, migrations, err) >= 0) {
            execute(db, network ? "PRAGMA journal_mode = DELETE" : "PRAGMA journal_mode = WAL");
            execute(db, "PRAGMA synchronous = FULL");
            db->opened = migrate(db, migrations, err) == 0;
        }
    }
    if (db->opened)
        return db;
    database_close(db);
    return NULL;
}

struct database *database_open_shared(const char *path, struct error *err)
{
    struct database *db = database_new(path, true);
    if (strcmp(path, DATABASE_IN_MEMORY) == 0 || take_lock(db, LOCK_SH, err) == 0) {
        check(db, sqlite3_open(path, &db->connection));
        sqlite3_busy_timeout(db->connection, BUSY_MS);
        /* A rollback journal works on any file system, and for writers on several hosts. */
        execute(db, "PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = NORMAL");
        if (migrate(db, MIGRATIONS, err) == 0)
            return db;
    }
    database_close(db);
    return NULL;
}

void database_close(struct database *db)
{
    if (!db)
        return;
    for (size_t i = 0; i < db->prepared.count; i++)
        sqlite3_finalize(db->prepared.items[i].statement);
    /* At rest the database is one file, which can be copied, or read in a read-only folder. With a
     * reader attached this fails, and the file stays in WAL mode. */
    if (db->opened) {
        sqlite3_busy_timeout(db->connection, 0);
        sqlite3_exec(db->connection, "PRAGMA journal_mode = DELETE", NULL, NULL, NULL);
    }
    sqlite3_close(db->connection);
    if (db->lock >= 0)
        close(db->lock);
    free(db->prepared.items);
    free(db->path);
    free(db);
}

void database_begin(struct database *db)
{
    execute(db, db->writes ? "BEGIN IMMEDIATE" : "BEGIN");
}

int database_commit(struct database *db, struct error *err)
{
    for (size_t i = 0; i < db->prepared.count; i++)
        sqlite3_reset(db->prepared.items[i].statement);
    execute(db, "COMMIT");
    if (!db->failed)
        return 0;
    sqlite3_exec(db->connection, "ROLLBACK", NULL, NULL, NULL);
    *err = db->failure;
    db->failed = false;
    return -1;
}

static sqlite3_stmt *find_statement(struct database *db, const char *sql)
{
    for (size_t i = 0; i < db->prepared.count; i++) {
        if (db->prepared.items[i].sql == sql)
            return db->prepared.items[i].statement;
    }
    sqlite3_stmt *statement = NULL;
    if (check(db, sqlite3_prepare_v2(db->connection, sql, -1, &statement, NULL)))
        vector_push(&db->prepared, (struct prepared){sql, statement});
    return statement;
}

sqlite3_stmt *database_prepare(struct database *db, const char *sql, const struct sql_value *values)
{
    sqlite3_stmt *statement = db->failed ? NULL : find_statement(db, sql);
    sqlite3_reset(statement);
    for (int i = 0; statement && values[i].type; i++) {
        if (values[i].type == SQLITE_INTEGER)
            check(db, sqlite3_bind_int64(statement, i + 1, values[i].integer));
        else if (values[i].type == SQLITE_FLOAT)
            check(db, sqlite3_bind_double(statement, i + 1, values[i].real));
        else
            check(db, sqlite3_bind_text(statement, i + 1, values[i].text, -1, SQLITE_TRANSIENT));
    }
    return statement;
}

bool database_next(struct database *db, sqlite3_stmt *statement)
{
    int code = db->failed ? SQLITE_DONE : sqlite3_step(statement);
    return check(db, code) && code == SQLITE_ROW;
}

int64_t database_finish(struct database *db, sqlite3_stmt *statement)
{
    int64_t first = database_next(db, statement) ? sqlite3_column_int64(statement, 0) : 0;
    check(db, sqlite3_reset(statement));
    return first;
}

const char *database_text(sqlite3_stmt *statement, int column)
{
    const unsigned char *text = sqlite3_column_text(statement, column);
    return text ? (const char *)text : "";
}

json_t *database_json(sqlite3_stmt *statement, int column)
{
    return json_loads(database_text(statement, column), 0, NULL);
}

static json_t *row_object(sqlite3_stmt *statement)
{
    json_t *row = json_object();
    for (int i = 0; i < sqlite3_column_count(statement); i++) {
        const char *name = sqlite3_column_name(statement, i);
        int type = sqlite3_column_type(statement, i);
        if (type == SQLITE_INTEGER)
            json_set_int(row, name, sqlite3_column_int64(statement, i));
        else if (type == SQLITE_FLOAT)
            json_set_real(row, name, sqlite3_column_double(statement, i));
        else if (type == SQLITE_NULL)
            json_object_set_new(row, name, json_null());
        else
            json_set_text(row, name, database_text(statement, i));
    }
    return row;
}

json_t *database_rows(struct database *db, sqlite3_stmt *statement)
{
    json_t *rows = json_array();
    while (database_next(db, statement))
        json_array_append_new(rows, row_object(statement));
    return rows;
}

json_t *database_row(struct database *db, sqlite3_stmt *statement)
{
    json_t *row = database_next(db, statement) ? row_object(statement) : NULL;
    sqlite3_reset(statement);
    return row;
}
