#include "store/sql.h"

#include <errno.h>
#include <inttypes.h>
#include <time.h>
#include <unistd.h>

#include "fireside/base/escape.h"

struct catalogue *sql_open(const struct sql_driver *driver, const char *address)
{
    struct catalogue *catalogue = NEW(struct catalogue);
    catalogue->driver = driver;
    catalogue->address = mem_strdup(address);
    sem_init(&catalogue->writers.free, 0, 1);
    sem_init(&catalogue->readers.free, 0, SQL_READERS);
    return catalogue;
}

static void close_pool(const struct sql_driver *driver, struct sql_pool *pool)
{
    for (size_t i = 0; i < COUNT_OF(pool->connections); i++)
        if (pool->connections[i].handle)
            driver->disconnect(pool->connections[i].handle);
    sem_destroy(&pool->free);
}

void sql_close(struct catalogue *catalogue)
{
    close_pool(catalogue->driver, &catalogue->readers);
    close_pool(catalogue->driver, &catalogue->writers);
    free(catalogue->address);
    free(catalogue);
}

struct error *sql_check_version(int64_t version)
{
    if (version >= 0 && version <= SQL_SCHEMA_VERSION)
        return NULL;
    return error_new(ERROR_SYSTEM,
                     "a newer release wrote it (schema version %" PRId64
                     "; this one reads up to %d), so it was left untouched; upgrade fireside",
                     version, SQL_SCHEMA_VERSION);
}

void sql_fail(struct sql *sql, struct error *error)
{
    if (sql->error)
        error_free(error);
    else
        sql->error = error;
}

static struct sql_pool *pool_of(const struct sql *sql)
{
    bool writes = sql->access == SQL_WRITE || sql->access == SQL_BARE;
    return writes ? &sql->catalogue->writers : &sql->catalogue->readers;
}

/** Takes the first that is free, so that a quiet server opens few. */
static struct sql_connection *take_connection(struct sql_pool *pool, int wait_seconds)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += wait_seconds;
    if (TEMP_FAILURE_RETRY(sem_timedwait(&pool->free, &deadline)) < 0)
        return NULL;
    size_t i = 0;
    while (atomic_exchange(&pool->connections[i].is_taken, true))
        i = (i + 1) % COUNT_OF(pool->connections);
    return &pool->connections[i];
}

struct sql sql_begin(struct catalogue *catalogue, enum sql_access access)
{
    struct sql sql = { .catalogue = catalogue, .access = access };
    int wait_seconds = catalogue->driver->wait_seconds;
    sql.connection = take_connection(pool_of(&sql), wait_seconds);
    if (sql.connection)
        catalogue->driver->begin(&sql);
    else
        sql.error = error_new(ERROR_UNAVAILABLE,
                              "the catalogue's connections were all busy for %d s", wait_seconds);
    return sql;
}

/** Ends the statement, and says whether another may follow. */
static bool finish(struct sql *sql)
{
    if (sql->connection)
        sql->catalogue->driver->finish(sql);
    return !sql->error;
}

struct error *sql_commit(struct sql *sql)
{
    if (finish(sql) && sql->catalogue->driver->is_in_transaction(sql))
        sql_script(sql, "COMMIT");
    return TAKE(sql->error);
}

void sql_end(struct sql *sql)
{
    finish(sql);
    if (sql->connection) {
        sql->catalogue->driver->roll_back(sql);
        sql->connection->is_taken = false;
        sem_post(&pool_of(sql)->free);
    }
    error_free(sql->error);
}

void sql_script(struct sql *sql, const char *text)
{
    if (finish(sql))
        sql->catalogue->driver->script(sql, text);
}

struct sql *sql_start(struct sql *sql, const char *text, const struct sql_value *values,
                      size_t count)
{
    // PostgreSQL fails a statement for a text that is not UTF-8, such as a mistyped link's id.
    AUTO(string_list_deinit) string_list texts = { 0 };
    AUTO(vec_deinit) VEC(struct sql_value) copies = { 0 };
    for (size_t i = 0; i < count; i++) {
        if (values[i].text)
            vec_push(&texts, utf8_mend(slice_of(values[i].text)));
        vec_push(&copies, values[i].text ? TEXT(vec_last(&texts)) : values[i]);
    }
    if (finish(sql))
        sql->catalogue->driver->start(sql, text, copies.at, count);
    return sql;
}

bool sql_next(struct sql *sql)
{
    return !sql->error && sql->catalogue->driver->next(sql);
}

int64_t sql_count_rows(struct sql *sql)
{
    int64_t count = 0;
    while (sql_next(sql))
        count++;
    return sql->error ? 0 : count;
}

int64_t sql_count_changes(struct sql *sql)
{
    sql_count_rows(sql);
    return sql->error ? 0 : sql->changes;
}

const char *sql_text(const struct sql *sql, int column)
{
    const char *text = sql->error ? NULL : sql->catalogue->driver->column(sql, column);
    return text ? text : "";
}

int64_t sql_integer(const struct sql *sql, int column)
{
    return strtoll(sql_text(sql, column), NULL, 10);
}

void sql_read_strings(struct sql *sql, string_list *out)
{
    while (sql_next(sql))
        vec_push(out, mem_strdup(sql_text(sql, 0)));
}

char *sql_set_of(const string_list *strings)
{
    AUTO(sink_deinit) struct sink object = { 0 };
    sink_char(&object, '{');
    vec_each (text, strings) {
        sink_text(&object, text == strings->at ? "" : ",");
        escape_json(&object, *text);
        sink_text(&object, ":0");
    }
    sink_char(&object, '}');
    return sink_take_string(&object);
}
