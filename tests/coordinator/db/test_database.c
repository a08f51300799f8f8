#include "coordinator/db/database.h"
#include "tests/support/testing.h"

static const char *const ONE[] = {"CREATE TABLE t (a); INSERT INTO t VALUES (41)", NULL};
static const char *const TWO[] = {"", "ALTER TABLE t ADD b; UPDATE t SET b = a + 1", NULL};
static const char *const BROKEN[] = {"", "DELETE FROM t", "nonsense", NULL};

static struct database *open_or_fail(const char *path, const char *const *migrations)
{
    struct database *db = database_open(path, migrations, NETWORK_REFUSED, &test_error);
    assert_ok(db == NULL);
    return db;
}

static void migrations_apply_once_and_whole_or_not_at_all(void **state)
{
    const char *path = scratch("m.db");
    database_close(open_or_fail(path, ONE));
    assert_null(database_open(path, BROKEN, NETWORK_REFUSED, &test_error));
    for (int repeat = 0; repeat < 2; repeat++) {
        struct database *db = open_or_fail(path, TWO);
        assert_int_equal(sql_run(db, "SELECT b FROM t WHERE a = ?", SQL_INT(41)), 42);
        database_close(db);
    }
    assert_null(database_open(path, ONE, NETWORK_REFUSED, &test_error));
    assert_contains(test_error.message, "schema version 2 and this drover knows up to 1");
}

static void a_failed_statement_undoes_its_round(void **state)
{
    struct database *db = open_or_fail(scratch("r.db"), ONE);
    database_begin(db);
    sql_run(db, "UPDATE t SET a = ?", SQL_INT(0));
    sql_run(db, "UPDATE absent SET a = ?", SQL_INT(0));
    require(database_commit(db, &test_error));
    assert_contains(test_error.message, "no such table");
    database_close(db);
    db = open_or_fail(scratch("r.db"), ONE);
    assert_int_equal(sql_run(db, "SELECT a + ? FROM t", SQL_INT(0)), 41);
    database_close(db);
}

static void a_second_writer_and_foreign_files_are_refused(void **state)
{
    struct database *db = open_or_fail(scratch("w.db"), ONE);
    assert_null(database_open(scratch("w.db"), ONE, NETWORK_REFUSED, &test_error));
    assert_contains(test_error.message, "in use by another drover");
    database_close(db);

    sqlite3 *other = NULL;
    sqlite3_open(scratch("other.db"), &other);
    sqlite3_exec(other, "CREATE TABLE mine (x)", NULL, NULL, NULL);
    sqlite3_close(other);
    assert_null(database_open(scratch("other.db"), ONE, NETWORK_REFUSED, &test_error));
    assert_contains(test_error.message, "is not drover's database");

    const char *text = "a file that is plainly no database, and long enough to have a header";
    assert_null(
        database_open(write_text(scratch("text.db"), text), ONE, NETWORK_REFUSED, &test_error));
    assert_string_equal(read_text(scratch("text.db")), text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(migrations_apply_once_and_whole_or_not_at_all),
        cmocka_unit_test(a_failed_statement_undoes_its_round),
        cmocka_unit_test(a_second_writer_and_foreign_files_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
