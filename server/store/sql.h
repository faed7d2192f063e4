// Transactions on the catalogue's database, which is SQLite or PostgreSQL. The first failure sticks
// and later statements are skipped, so a caller checks once, at sql_commit.
//
// One text serves both: parameters are ?1, ?2 and so on, there is no RETURNING, which SQLite 3.34
// lacks, and json_each gives the members of an object as (key, value). On both, one
// transaction writes at a time, so what it has read stays true until it commits.
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "fireside/base/error.h"
#include "fireside/base/vec.h"

enum { SQL_SCHEMA_VERSION = 2, SQL_READERS = 8 };

/** Readers have connections of their own, so that none waits for a writer's sync. */
struct catalogue {
    const struct sql_driver *driver;
    char *address;   // A path or a URL.
    int64_t version; // Of its schema, which is old only if it was opened as it is.
    atomic_bool has_tokens;
    struct sql_pool {
        sem_t free;
        struct sql_connection {
            atomic_bool is_taken;
            void *handle; // The driver's; opened at first use.
        } connections[SQL_READERS];
    } writers, readers;
};

enum sql_access {
    SQL_LOOK_UP, // One statement that reads, which spares the round trips of a transaction.
    SQL_READ,    // Statements that all see the same moment.
    SQL_SCAN,    // The same, with no limit on their time.
    SQL_WRITE,
    SQL_BARE, // On the writer with no transaction and no limit, for work on the schema.
};

struct sql {
    struct catalogue *catalogue;
    enum sql_access access;
    struct sql_connection *connection; // Null if none came free in time.
    void *statement;                   // The driver's.
    int64_t changes;                   // The driver sets it when a statement has run to its end.
    struct error *error;
};

/** A parameter. A null text is NULL. */
struct sql_value {
    bool is_integer;
    int64_t integer;
    const char *text;
};
#define TEXT(value) ((struct sql_value){ .text = (value) })
#define INTEGER(value) ((struct sql_value){ .is_integer = true, .integer = (value) })

/** What differs between databases. Only `finish` and `roll_back` are called after a failure. */
struct sql_driver {
    int wait_seconds; // For a connection to come free.
    /** Connects if need be, and begins what `sql->access` calls for. */
    void (*begin)(struct sql *sql);
    void (*script)(struct sql *sql, const char *text);
    void (*start)(struct sql *sql, const char *text, const struct sql_value *values, size_t count);
    bool (*next)(struct sql *sql);
    /** Null for NULL. */
    const char *(*column)(const struct sql *sql, int column);
    /** Ends the statement, if there is one. */
    void (*finish)(struct sql *sql);
    bool (*is_in_transaction)(const struct sql *sql);
    void (*roll_back)(struct sql *sql);
    void (*disconnect)(void *handle);
};

/** It connects to nothing yet. catalogue_close calls sql_close. */
ALLOCATES struct catalogue *sql_open(const struct sql_driver *driver, const char *address);
void sql_close(struct catalogue *catalogue);
/** Refuses a schema that a later release wrote. */
MUST_USE struct error *sql_check_version(int64_t version);

struct sql sql_begin(struct catalogue *catalogue, enum sql_access access);
MUST_USE struct error *sql_commit(struct sql *sql);
/** Rolls back unless it was committed. */
void sql_end(struct sql *sql);
DEFINE_AUTO_IN_PLACE(struct sql, sql_end)
/** Fails the transaction, unless it has failed already. Takes the error, which may be null. */
void sql_fail(struct sql *sql, struct error *error);

/** Runs statements that take no parameters. */
void sql_script(struct sql *sql, const char *text);
/** Starts a statement, and ends the one before, from whose row the values may come. */
struct sql *sql_start(struct sql *sql, const char *text, const struct sql_value *values,
                      size_t count);
/** Steps to the next row. */
bool sql_next(struct sql *sql);
/** Steps to the end, and returns how many rows there were. */
int64_t sql_count_rows(struct sql *sql);
/** The same for an INSERT, UPDATE or DELETE, and the rows that it changed. */
int64_t sql_count_changes(struct sql *sql);

// These take a statement, and then a TEXT or an INTEGER for each of its parameters.
#define SQL_VALUES(...) ((const struct sql_value[]){ { 0 }, __VA_ARGS__ })
#define sql_query(sql, text, ...)                                                                  \
    sql_start(sql, text, &SQL_VALUES(__VA_ARGS__)[1], COUNT_OF(SQL_VALUES(__VA_ARGS__)) - 1)
/** Steps to the first row, and says whether there is one. */
#define sql_find(sql, ...) sql_next(sql_query(sql, __VA_ARGS__))
/** Runs it to the end, and returns how many rows it gave. */
#define sql_run(sql, ...) sql_count_rows(sql_query(sql, __VA_ARGS__))
/** Runs it, and returns how many rows it changed. */
#define sql_change(sql, ...) sql_count_changes(sql_query(sql, __VA_ARGS__))

/** Columns count from 0. The text is valid until the next step. NULL reads as "" and as 0. */
const char *sql_text(const struct sql *sql, int column);
int64_t sql_integer(const struct sql *sql, int column);
/** Appends the first column of each row that is left. */
void sql_read_strings(struct sql *sql, string_list *out);

/** The strings as the keys of a JSON object, for `IN SQL_SET(?1)`. The caller frees it. */
ALLOCATES char *sql_set_of(const string_list *strings);
#define SQL_SET(parameter) "(SELECT key FROM json_each(" #parameter "))"
