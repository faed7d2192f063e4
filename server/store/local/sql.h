// Transactions on the catalogue's SQLite file, for the catalogue's own sources. The first failure
// sticks and later statements are skipped, so a caller checks once, at sql_commit.
#pragma once

#include <pthread.h>
#include <sqlite3.h>

#include "fireside/base/error.h"
#include "fireside/base/slice.h"

enum { SQL_READERS = 4 };

/** Readers have connections of their own, so that none waits for a writer's sync. */
struct catalogue {
    char *path;
    struct sql_connection {
        pthread_mutex_t mutex;
        sqlite3 *db; // Opened at first use.
    } writer, readers[SQL_READERS];
};

struct sql {
    struct sql_connection *connection;
    sqlite3_stmt *statement;
    struct error *error;
};

enum sql_access {
    SQL_READ,
    SQL_WRITE,
    SQL_BARE, // On the writer with no transaction, as some pragmas and VACUUM need.
};

struct sql sql_begin(struct catalogue *catalogue, enum sql_access access);
MUST_USE struct error *sql_commit(struct sql *sql);
/** Rolls back unless it was committed. */
void sql_end(struct sql *sql);
DEFINE_AUTO_IN_PLACE(struct sql, sql_end)

/** Starts a statement, and ends the one before. Bind its parameters, then step it. */
void sql_prepare(struct sql *sql, const char *text);
/** Parameters count from 1. A null text binds NULL. */
void sql_bind_text(struct sql *sql, int parameter, const char *text);
void sql_bind_integer(struct sql *sql, int parameter, int64_t value);
/** Steps to the next row. */
bool sql_next(struct sql *sql);
/** Steps to the end, and returns how many rows it changed. */
int64_t sql_run(struct sql *sql);
/** Runs statements that take no parameters. */
void sql_script(struct sql *sql, const char *text);
/** Fails the transaction, unless it has failed already. Takes the error. */
void sql_fail(struct sql *sql, struct error *error);

/** Columns count from 0. The text is valid until the next step, and never null. */
const char *sql_text(const struct sql *sql, int column);
int64_t sql_integer(const struct sql *sql, int column);
