/* A connection to a job database.
 *
 * Statements report nothing. The first failure sticks, makes later statements do nothing, and is
 * reported by database_commit(). */
#ifndef DROVER_COORDINATOR_DB_DATABASE_H
#define DROVER_COORDINATOR_DB_DATABASE_H

#include <sqlite3.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "base/json.h"

struct database;

/* A write-ahead log needs shared memory, which a network file system does not give. */
enum on_network { NETWORK_REFUSED, NETWORK_WITHOUT_WAL };

/* Opens for writing, creating the file or bringing it up to date with `migrations` (see
 * schemas/migrations.h). Refuses a newer schema, another program's file, and a second writer. */
struct database *database_open(const char *path, const char *const *migrations,
                               enum on_network on_network, struct error *err);
#define DATABASE_IN_MEMORY ":memory:"
/* Opens for one of several writers with short transactions. They and a coordinator exclude each
 * other. */
struct database *database_open_shared(const char *path, struct error *err);
/* For reading alone. */
struct database *database_open_reader(const char *path, struct error *err);
/* Whether some process has the database open for writing. */
bool database_has_writer(const char *path);
void database_close(struct database *db);

void database_begin(struct database *db);
/* Durable when it returns 0. After a failure nothing since database_begin() has happened,
 * and the connection can be used again. */
int database_commit(struct database *db, struct error *err);

struct sql_value {
    int type; /* SQLITE_INTEGER, SQLITE_FLOAT or SQLITE_TEXT */
    int64_t integer;
    double real;
    const char *text; /* NULL binds NULL */
};

#define SQL_INT(value) ((struct sql_value){.type = SQLITE_INTEGER, .integer = (int64_t)(value)})
#define SQL_REAL(value) ((struct sql_value){.type = SQLITE_FLOAT, .real = (value)})
#define SQL_TEXT(value) ((struct sql_value){.type = SQLITE_TEXT, .text = (value)})
#define SQL_TIME(ms) SQL_REAL((double)(ms) / 1000)

/* `sql` must be a literal, since its prepared statement is kept under its address. */
#define sql_select(db, sql, ...)                                                                   \
    database_prepare(db, "" sql, &(const struct sql_value[]){{0}, ##__VA_ARGS__, {0}}[1])
/* The first column of the first row, or 0; with RETURNING it gives the id of a new row. */
#define sql_run(db, ...) database_finish(db, sql_select(db, __VA_ARGS__))

/* `values` end with one of type 0. */
sqlite3_stmt *database_prepare(struct database *db, const char *sql,
                               const struct sql_value *values);
/* Moves to the next row; false at the end. A statement may be left before its end. */
bool database_next(struct database *db, sqlite3_stmt *statement);
int64_t database_finish(struct database *db, sqlite3_stmt *statement);
/* "" for NULL. */
const char *database_text(sqlite3_stmt *statement, int column);

/* A column of JSON text as a new value, or NULL. */
json_t *database_json(sqlite3_stmt *statement, int column);
/* The remaining rows, as a new array of objects. */
json_t *database_rows(struct database *db, sqlite3_stmt *statement);
/* The next row as a new object, or NULL. The statement is then reset. */
json_t *database_row(struct database *db, sqlite3_stmt *statement);

#define sql_rows(db, ...) database_rows(db, sql_select(db, __VA_ARGS__))
#define sql_row(db, ...) database_row(db, sql_select(db, __VA_ARGS__))

#endif
