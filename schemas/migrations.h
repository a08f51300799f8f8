/* The job database's schema, as the steps that lead to it. `PRAGMA user_version` is the number of
 * steps that a file has had. */
#ifndef DROVER_SCHEMAS_MIGRATIONS_H
#define DROVER_SCHEMAS_MIGRATIONS_H

/* `PRAGMA application_id`: "drov". */
enum { DATABASE_APPLICATION_ID = 0x64726f76 };

/* SQL scripts, with NULL at the end. */
extern const char *const MIGRATIONS[];

#endif
