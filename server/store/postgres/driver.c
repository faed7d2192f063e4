#include "store/postgres/driver.h"

#include <errno.h>
#include <inttypes.h>
#include <libpq-fe.h>
#include <poll.h>
#include <unistd.h>

#include "fireside/base/slice.h"

enum { SILENCE_SECONDS = 10, OID_INT8 = 20, OID_TEXT = 25 };

// What the URL says overrides what comes before it here.
static const char *const KEYWORDS[] = { "connect_timeout",           "keepalives_idle",
                                        "keepalives_interval",       "keepalives_count",
                                        "fallback_application_name", "dbname",
                                        "client_encoding",           NULL };
#define CONNECTION_VALUES(url)                                                                     \
    ((const char *[]){ "5", "30", "5", "3", "fireside", url, "UTF8", NULL })

// The database gives up before the driver does, and takes the lock back from a server that stalls.
static const char SETTINGS[] =
    "SET statement_timeout = '8s'; SET idle_in_transaction_session_timeout = '5s';"
    "SET default_transaction_isolation = 'read committed'; SET jit = off;"
    "SELECT set_config('synchronous_commit', 'local', false)"
    " WHERE current_setting('synchronous_commit') = 'off'";

#define BEGIN_READING "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"

struct error *postgres_check_url(const char *url)
{
    PQconninfoOption *options = PQconninfoParse(url, NULL);
    if (!options)
        return error_new(ERROR_USAGE, "the database must be given as a URL, such as "
                                      "postgresql://USER:PASSWORD@HOST/NAME, with any special "
                                      "character of the password percent-encoded");
    PQconninfoFree(options);
    return NULL;
}

bool postgres_is_up(const char *url)
{
    return PQpingParams(KEYWORDS, CONNECTION_VALUES(url), true) == PQPING_OK;
}

static void hang_up(struct sql *sql)
{
    PQfinish(TAKE(sql->connection->handle));
}

static void fail_connection(struct sql *sql)
{
    struct slice message = slice_of(PQerrorMessage(sql->connection->handle));
    sql_fail(sql, error_new(ERROR_UNAVAILABLE, "the database is unavailable: %.*s",
                            (int)strcspn(message.at, "\n"), message.at));
    hang_up(sql);
}

static void fail_statement(struct sql *sql, const PGresult *result)
{
    // The classes of SQLSTATE that pass: connection, rollback, resources, and intervention. A
    // standby that has not been promoted yet is read-only, and connecting again may find the
    // primary.
    static const char *const passing[] = { "08", "40", "53", "57", "25006", "25P03" };
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    if (!state || !message) {
        fail_connection(sql);
        return;
    }
    enum error_kind kind = ERROR_SYSTEM;
    for (size_t i = 0; i < COUNT_OF(passing); i++)
        if (slice_starts_with(slice_of(state), passing[i]))
            kind = strcmp(state, "53100") == 0 ? ERROR_NO_SPACE : ERROR_UNAVAILABLE;
    sql_fail(sql, error_new(kind, "the database: %s", message));
    if (kind == ERROR_UNAVAILABLE)
        hang_up(sql);
}

/** libpq's own waiting has no deadline. */
static void await_result(struct sql *sql)
{
    bool is_patient = sql->access == SQL_SCAN || sql->access == SQL_BARE;
    for (PGconn *connection; (connection = sql->connection->handle);) {
        int unsent = PQflush(connection);
        if (!unsent && !PQisBusy(connection))
            return;
        struct pollfd socket = { PQsocket(connection), unsent ? POLLIN | POLLOUT : POLLIN, 0 };
        if (unsent >= 0 &&
            !TEMP_FAILURE_RETRY(poll(&socket, 1, is_patient ? -1 : SILENCE_SECONDS * 1000))) {
            sql_fail(sql, error_new(ERROR_UNAVAILABLE, "the database did not answer within %d s",
                                    SILENCE_SECONDS));
            hang_up(sql);
        } else if (unsent < 0 || !PQconsumeInput(connection)) {
            fail_connection(sql);
        }
    }
}

/** The statement is the result that holds the current row. */
static bool next(struct sql *sql)
{
    for (;;) {
        PQclear(TAKE(sql->statement));
        await_result(sql);
        PGresult *result = sql->connection->handle ? PQgetResult(sql->connection->handle) : NULL;
        if (!result)
            return false;
        sql->statement = result;
        if (PQresultStatus(result) == PGRES_FATAL_ERROR)
            fail_statement(sql, result);
        else if (PQntuples(result))
            return true;
        else
            sql->changes = strtoll(PQcmdTuples(result), NULL, 10);
    }
}

static void finish(struct sql *sql)
{
    while (next(sql))
        continue;
}

static void send_script(struct sql *sql, const char *text)
{
    if (!PQsendQuery(sql->connection->handle, text))
        fail_connection(sql);
}

static void script(struct sql *sql, const char *text)
{
    send_script(sql, text);
    finish(sql);
}

static void start(struct sql *sql, const char *text, const struct sql_value *values, size_t count)
{
    AUTO(free) char *query = mem_strdup(text);
    for (char *mark = query; (mark = strchr(mark, '?'));)
        *mark = '$';
    AUTO(free) Oid *types = NEW_ARRAY(Oid, count);
    AUTO(free) const char **texts = NEW_ARRAY(const char *, count);
    AUTO(string_list_deinit) string_list numbers = { 0 };
    for (size_t i = 0; i < count; i++) {
        if (values[i].is_integer)
            vec_push(&numbers, mem_format("%" PRId64, values[i].integer));
        types[i] = values[i].is_integer ? OID_INT8 : OID_TEXT;
        texts[i] = values[i].is_integer ? vec_last(&numbers) : values[i].text;
    }
    PGconn *connection = sql->connection->handle;
    if (!PQsendQueryParams(connection, query, (int)count, types, texts, NULL, NULL, 0) ||
        !PQsetSingleRowMode(connection))
        fail_connection(sql);
}

static const char *column(const struct sql *sql, int index)
{
    return PQgetisnull(sql->statement, 0, index) ? NULL : PQgetvalue(sql->statement, 0, index);
}

static void ignore_notice(__attribute__((unused)) void *context,
                          __attribute__((unused)) const char *message)
{
}

static void connect_to_server(struct sql *sql)
{
    PGconn *connection =
        PQconnectdbParams(KEYWORDS, CONNECTION_VALUES(sql->catalogue->address), true);
    sql->connection->handle = connection;
    PQsetNoticeProcessor(connection, ignore_notice, NULL);
    if (PQstatus(connection) != CONNECTION_OK || PQsetnonblocking(connection, true) < 0)
        fail_connection(sql);
    sql_script(sql, SETTINGS);
    if (sql->error)
        hang_up(sql);
}

/** The row that holds the schema's version is the lock that writers take turns with. */
static void begin_writing(struct sql *sql)
{
    send_script(sql, "BEGIN; SELECT value FROM counters WHERE name = 'schema' FOR UPDATE");
    if (!sql_next(sql) || sql_integer(sql, 0) != SQL_SCHEMA_VERSION)
        sql_fail(sql, error_new(ERROR_UNAVAILABLE, "another release has changed the database's "
                                                   "schema; upgrade this server"));
}

static void begin(struct sql *sql)
{
    // An idle connection has nothing to read unless the database has closed it.
    PGconn *idle = sql->connection->handle;
    if (idle && poll(&(struct pollfd){ .fd = PQsocket(idle), .events = POLLIN }, 1, 0))
        hang_up(sql);
    if (!sql->connection->handle)
        connect_to_server(sql);
    if (sql->access == SQL_READ)
        sql_script(sql, BEGIN_READING);
    else if (sql->access == SQL_SCAN)
        sql_script(sql, BEGIN_READING "; SET LOCAL statement_timeout = 0;"
                                      "SET LOCAL idle_in_transaction_session_timeout = 0");
    else if (sql->access == SQL_WRITE && !sql->error)
        begin_writing(sql);
}

static bool is_in_transaction(const struct sql *sql)
{
    return sql->connection->handle && PQtransactionStatus(sql->connection->handle) != PQTRANS_IDLE;
}

static void roll_back(struct sql *sql)
{
    if (is_in_transaction(sql))
        script(sql, "ROLLBACK");
}

static void disconnect(void *handle)
{
    PQfinish(handle);
}

const struct sql_driver postgres_driver = {
    .wait_seconds = 5,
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
