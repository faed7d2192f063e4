#include "store/local/sqlite.h"

#include <errno.h>

enum { BUSY_SECONDS = 20 };

// A short log leaves room to delete on a disk that is nearly full, and what is deleted is private.
static const char SETTINGS[] = "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
                               "PRAGMA wal_autocheckpoint = 64; PRAGMA secure_delete = ON;"
                               "PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 1048576;";

static bool is_out_of_space(sqlite3 *db, int code)
{
    // SQLite knows ENOSPC, but reports a quota or a limit on file size as a failed write.
    int number = sqlite3_system_errno(db);
    return code == SQLITE_FULL || sqlite3_extended_errcode(db) == SQLITE_IOERR_SHMSIZE ||
           (code == SQLITE_IOERR && (number == ENOSPC || number == EDQUOT || number == EFBIG));
}

static void check(struct sql *sql, int code)
{
    if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE)
        return;
    sqlite3 *db = sql->connection->handle;
    if (is_out_of_space(db, code))
        sql_fail(sql, error_new(ERROR_NO_SPACE, "no space is left for the catalogue"));
    else if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
        sql_fail(sql, error_new(ERROR_SYSTEM, "the catalogue is damaged (%s); restore a backup",
                                sqlite3_errmsg(db)));
    else
        sql_fail(sql, error_new(code == SQLITE_BUSY ? ERROR_UNAVAILABLE : ERROR_SYSTEM,
                                "the catalogue: %s", sqlite3_errmsg(db)));
}

static void connect_to_file(struct sql *sql)
{
    sqlite3 *db = NULL;
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX;
    int code = sqlite3_open_v2(sql->catalogue->address, &db, flags, NULL);
    sql->connection->handle = db;
    check(sql, code);
    sqlite3_busy_timeout(db, BUSY_SECONDS * 1000);
    // Keeping the log's files, emptied, lets a server start and read when the disk is full.
    if (!sql->error)
        sqlite3_file_control(db, NULL, SQLITE_FCNTL_PERSIST_WAL, &(int){ 1 });
    sql_script(sql, SETTINGS);
    if (sql->error)
        sqlite3_close(TAKE(sql->connection->handle));
}

static void begin(struct sql *sql)
{
    if (!sql->connection->handle)
        connect_to_file(sql);
    if (sql->access != SQL_BARE && sql->access != SQL_LOOK_UP)
        sql_script(sql, sql->access == SQL_WRITE ? "BEGIN IMMEDIATE" : "BEGIN");
}

static void script(struct sql *sql, const char *text)
{
    check(sql, sqlite3_exec(sql->connection->handle, text, NULL, NULL, NULL));
}

static void start(struct sql *sql, const char *text, const struct sql_value *values, size_t count)
{
    sqlite3_stmt *statement = NULL;
    check(sql, sqlite3_prepare_v2(sql->connection->handle, text, -1, &statement, NULL));
    sql->statement = statement;
    for (int i = 0; i < (int)count && !sql->error; i++)
        check(sql, values[i].is_integer
                       ? sqlite3_bind_int64(statement, i + 1, values[i].integer)
                       : sqlite3_bind_text(statement, i + 1, values[i].text, -1, SQLITE_TRANSIENT));
}

static bool next(struct sql *sql)
{
    int code = sqlite3_step(sql->statement);
    check(sql, code);
    sql->changes = sqlite3_changes(sql->connection->handle);
    return code == SQLITE_ROW;
}

static const char *column(const struct sql *sql, int index)
{
    return (const char *)sqlite3_column_text(sql->statement, index);
}

static void finish(struct sql *sql)
{
    check(sql, sqlite3_finalize(TAKE(sql->statement)));
}

static bool is_in_transaction(const struct sql *sql)
{
    return sql->connection->handle && !sqlite3_get_autocommit(sql->connection->handle);
}

static void roll_back(struct sql *sql)
{
    if (is_in_transaction(sql))
        sqlite3_exec(sql->connection->handle, "ROLLBACK", NULL, NULL, NULL);
}

static void disconnect(void *handle)
{
    sqlite3_close(handle);
}

const struct sql_driver sqlite_driver = {
    .wait_seconds = 3 * BUSY_SECONDS,
    .begin = begin,
    .script = script,
    .start = start,
    .next = next,
    .column = column,
    .finish = finish,
    .is_in_transaction = is_in_transaction,
    .roll_back = roll_back,
    .disconnect = disconnect,
};
