#include "store/local/sql.h"

#include <errno.h>
#include <stdatomic.h>

enum { BUSY_TIMEOUT_MS = 20000 };

// A short log leaves room to delete on a disk that is nearly full, and what is deleted is private.
static const char SETTINGS[] = "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
                               "PRAGMA wal_autocheckpoint = 64; PRAGMA secure_delete = ON;"
                               "PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 1048576;";

void sql_fail(struct sql *sql, struct error *error)
{
    if (sql->error)
        error_free(error);
    else
        sql->error = error;
}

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
    sqlite3 *db = sql->connection->db;
    if (is_out_of_space(db, code))
        sql_fail(sql, error_new(ERROR_NO_SPACE, "no space is left for the store's catalogue"));
    else if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
        sql_fail(sql, error_new(ERROR_SYSTEM, "the catalogue is damaged (%s); restore a backup",
                                sqlite3_errmsg(db)));
    else
        sql_fail(sql, error_new(ERROR_SYSTEM, "the catalogue: %s", sqlite3_errmsg(db)));
}

static struct sql_connection *lock_connection(struct catalogue *catalogue, enum sql_access access)
{
    static atomic_uint next;
    struct sql_connection *connection = &catalogue->writer;
    if (access == SQL_READ) {
        for (size_t i = 0; i < SQL_READERS; i++)
            if (pthread_mutex_trylock(&catalogue->readers[i].mutex) == 0)
                return &catalogue->readers[i];
        connection = &catalogue->readers[next++ % SQL_READERS];
    }
    pthread_mutex_lock(&connection->mutex);
    return connection;
}

static void connect_to(struct sql *sql, const char *path)
{
    sqlite3 **db = &sql->connection->db;
    check(sql, sqlite3_open_v2(path, db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL));
    sqlite3_busy_timeout(*db, BUSY_TIMEOUT_MS);
    // Keeping the log's files, emptied, lets a server start and read when the disk is full.
    if (!sql->error)
        sqlite3_file_control(*db, NULL, SQLITE_FCNTL_PERSIST_WAL, &(int){ 1 });
    sql_script(sql, SETTINGS);
    if (sql->error)
        sqlite3_close(TAKE(*db));
}

struct sql sql_begin(struct catalogue *catalogue, enum sql_access access)
{
    struct sql sql = { .connection = lock_connection(catalogue, access) };
    if (!sql.connection->db)
        connect_to(&sql, catalogue->path);
    if (access != SQL_BARE)
        sql_script(&sql, access == SQL_WRITE ? "BEGIN IMMEDIATE" : "BEGIN");
    return sql;
}

static bool is_in_transaction(const struct sql *sql)
{
    return sql->connection->db && !sqlite3_get_autocommit(sql->connection->db);
}

struct error *sql_commit(struct sql *sql)
{
    if (is_in_transaction(sql))
        sql_script(sql, "COMMIT");
    return TAKE(sql->error);
}

void sql_end(struct sql *sql)
{
    sqlite3_finalize(sql->statement);
    if (is_in_transaction(sql))
        sqlite3_exec(sql->connection->db, "ROLLBACK", NULL, NULL, NULL);
    error_free(sql->error);
    pthread_mutex_unlock(&sql->connection->mutex);
}

void sql_script(struct sql *sql, const char *text)
{
    sqlite3_finalize(TAKE(sql->statement));
    if (!sql->error)
        check(sql, sqlite3_exec(sql->connection->db, text, NULL, NULL, NULL));
}

void sql_prepare(struct sql *sql, const char *text)
{
    sqlite3_finalize(TAKE(sql->statement));
    if (!sql->error)
        check(sql, sqlite3_prepare_v2(sql->connection->db, text, -1, &sql->statement, NULL));
}

void sql_bind_text(struct sql *sql, int parameter, const char *text)
{
    if (!sql->error)
        check(sql, sqlite3_bind_text(sql->statement, parameter, text, -1, SQLITE_TRANSIENT));
}

void sql_bind_integer(struct sql *sql, int parameter, int64_t value)
{
    if (!sql->error)
        check(sql, sqlite3_bind_int64(sql->statement, parameter, value));
}

bool sql_next(struct sql *sql)
{
    if (sql->error)
        return false;
    int code = sqlite3_step(sql->statement);
    check(sql, code);
    return code == SQLITE_ROW;
}

int64_t sql_run(struct sql *sql)
{
    while (sql_next(sql))
        continue;
    return sql->error ? 0 : sqlite3_changes64(sql->connection->db);
}

const char *sql_text(const struct sql *sql, int column)
{
    const char *text = (const char *)sqlite3_column_text(sql->statement, column);
    return text ? text : "";
}

int64_t sql_integer(const struct sql *sql, int column)
{
    return sqlite3_column_int64(sql->statement, column);
}
