// Adding windows, and listing the services that they are of.
#include <inttypes.h>

#include "fireside/base/units.h"
#include "store/catalogue/window_rows.h"

static const char *text_of(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key)) ?: "";
}

static int64_t integer_of(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static bool is_known(struct sql *sql, const json_t *facts)
{
    int64_t start = integer_of(facts, "start");
    return sql_find(sql,
                    "SELECT 1 FROM blocks WHERE service = ?1 AND level = 0 AND start = ?2"
                    " AND window_keys = ?4 UNION ALL SELECT 1 FROM blocks WHERE service = ?1"
                    " AND level = 1 AND start = ?3 AND window_keys LIKE '%' || ?4 || '%'",
                    TEXT(text_of(facts, "service")), INTEGER(start),
                    INTEGER(round_down(start, LEVELS[LEVEL_FINE].span)),
                    TEXT(text_of(facts, "key")));
}

/** Weights of one name are added up, so they must mean the same in every window. */
static struct error *check_metrics(struct sql *sql, const json_t *facts)
{
    sql_query(sql, "SELECT name, metric FROM service_metrics WHERE service = ?1",
              TEXT(text_of(facts, "service")));
    while (sql_next(sql)) {
        size_t i;
        const json_t *metric;
        json_array_foreach (json_object_get(facts, "metrics"), i, metric) {
            if (strcmp(text_of(metric, "name"), sql_text(sql, 0)) != 0)
                continue;
            AUTO(json_decref) json_t *known = json_loads(sql_text(sql, 1), 0, NULL);
            bool is_gauge = json_is_true(json_object_get(known, "gauge"));
            if (strcmp(text_of(known, "unit"), text_of(metric, "unit")) != 0 ||
                is_gauge != json_is_true(json_object_get(metric, "gauge")))
                return error_new(ERROR_USAGE,
                                 "in this service the metric '%s' is %s of %s, and in this window "
                                 "it is not; send it under another name",
                                 sql_text(sql, 0), is_gauge ? "a mean" : "a sum",
                                 text_of(known, "unit"));
        }
    }
    return NULL;
}

struct batch {
    struct sql *sql;
    int64_t now, max_series;
    int64_t live_series; // Negative until they have been counted.
    json_t *touched;     // As keys: the spans whose roll-ups have been dropped.
};

static struct error *admit_series(struct batch *batch, const char *series)
{
    struct sql *sql = batch->sql;
    int64_t since = batch->now - LIVE_SERIES_SECONDS;
    sql_find(sql,
             "SELECT count(*) FROM json_each(?1) AS given WHERE NOT EXISTS"
             " (SELECT 1 FROM series WHERE series.id = given.key AND arrived > ?2)",
             TEXT(series), INTEGER(since));
    int64_t added = sql_integer(sql, 0);
    if (!added)
        return NULL;
    if (batch->live_series < 0 &&
        sql_find(sql, "SELECT count(*) FROM series WHERE arrived > ?1", INTEGER(since)))
        batch->live_series = sql_integer(sql, 0);
    if (batch->live_series + added > batch->max_series)
        return error_new(ERROR_USAGE,
                         "its labels would add %s series, past the limit of %s live ones; drop a "
                         "label that has many values, or raise the limit with --max-series",
                         format_count(added).text, format_count(batch->max_series).text);
    batch->live_series += added;
    return NULL;
}

static void note_times(struct batch *batch, const json_t *facts, const char *series)
{
    struct sql_value service = TEXT(text_of(facts, "service"));
    struct sql_value start = INTEGER(integer_of(facts, "start"));
    struct sql_value until = INTEGER(integer_of(facts, "until"));
    sql_run(batch->sql,
            "INSERT INTO series SELECT key, ?2, value, ?3, ?4, ?5 FROM json_each(?1) WHERE true"
            " ON CONFLICT (id)" WIDEN_TIMES("series") ", arrived = excluded.arrived",
            TEXT(series), service, start, until, INTEGER(batch->now));
    size_t i;
    const json_t *metric;
    json_array_foreach (json_object_get(facts, "metrics"), i, metric) {
        AUTO(free) char *text = json_dumps(metric, JSON_COMPACT);
        sql_run(batch->sql,
                "INSERT INTO service_metrics VALUES (?1, ?2, ?3, ?4, ?5)"
                " ON CONFLICT (service, name)" WIDEN_TIMES("service_metrics"),
                service, TEXT(text_of(metric, "name")), TEXT(text), start, until);
    }
}

static struct error *add_window(struct batch *batch, const json_t *facts, struct stored_block block)
{
    if (is_known(batch->sql, facts))
        return NULL;
    const char *service = text_of(facts, "service");
    AUTO(free) char *series = json_dumps(json_object_get(facts, "series"), JSON_COMPACT);
    AUTO(free) char *key = mem_strdup(text_of(facts, "key"));
    TRY(check_metrics(batch->sql, facts));
    TRY(admit_series(batch, series));
    note_times(batch, facts, series);
    block.start = integer_of(facts, "start");
    block.source = integer_of(facts, "source");
    block.keys = key;
    window_rows_insert(batch->sql, service, &block);
    AUTO(free) char *span =
        mem_format("%" PRId64 " %s", block.start / LEVELS[LEVEL_FINE].span, service);
    if (!json_object_get(batch->touched, span))
        window_rows_touch(batch->sql, service, block.start);
    json_object_set_new(batch->touched, span, json_true());
    return NULL;
}

struct error *windows_add(struct catalogue *catalogue, struct new_window *const *windows,
                          size_t count, int64_t max_series, const char *digest,
                          const struct blob_hold *hold)
{
    AUTO(json_decref) json_t *touched = json_object();
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_WRITE);
    struct batch batch = { &sql, catalogue_now_ms() / 1000, max_series, -1, touched };
    struct stored_block block = { .level = LEVEL_RAW };
    memcpy(block.digest.text, digest, sizeof block.digest.text);
    for (size_t i = 0; i < count && !sql.error; i++, block.first_byte += block.size) {
        block.size = (int64_t)windows[i]->block.length;
        windows[i]->refusal = error_wrap(add_window(&batch, windows[i]->facts, block),
                                         "a window of '%s'", text_of(windows[i]->facts, "service"));
    }
    window_rows_claim(&sql, digest, hold);
    return sql_commit(&sql);
}

#define SERVICE_ROWS(condition)                                                                    \
    "SELECT service, metric, earliest, latest FROM service_metrics WHERE latest > ?1" condition    \
    " ORDER BY service, name"

struct error *windows_services(struct catalogue *catalogue, const char *name, int64_t oldest,
                               json_t **out)
{
    AUTO(json_decref) json_t *services = json_array();
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_LOOK_UP);
    if (name)
        sql_query(&sql, SERVICE_ROWS(" AND service = ?2"), INTEGER(oldest), TEXT(name));
    else
        sql_query(&sql, SERVICE_ROWS(""), INTEGER(oldest));
    for (json_t *service = NULL; sql_next(&sql);) {
        int64_t from = MAX(sql_integer(&sql, 2), oldest), until = sql_integer(&sql, 3);
        if (!service || strcmp(text_of(service, "name"), sql_text(&sql, 0)) != 0) {
            service = json_pack("{ss sI sI s[]}", "name", sql_text(&sql, 0), "from", from, "until",
                                until, "metrics");
            json_array_append_new(services, service);
        }
        json_integer_set(json_object_get(service, "from"), MIN(from, integer_of(service, "from")));
        json_integer_set(json_object_get(service, "until"),
                         MAX(until, integer_of(service, "until")));
        json_array_append_new(json_object_get(service, "metrics"),
                              json_loads(sql_text(&sql, 1), 0, NULL));
    }
    TRY(sql_commit(&sql));
    *out = TAKE(services);
    return NULL;
}

struct error *windows_labels(struct catalogue *catalogue, const char *service, int64_t oldest,
                             json_t **out)
{
    AUTO(json_decref) json_t *labels = json_object();
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_LOOK_UP);
    sql_query(&sql,
              "SELECT DISTINCT pair.key, pair.value FROM series, json_each(series.labels) AS pair"
              " WHERE service = ?1 AND latest > ?2 ORDER BY 1, 2",
              TEXT(service), INTEGER(oldest));
    while (sql_next(&sql)) {
        if (!json_object_get(labels, sql_text(&sql, 0)))
            json_object_set_new(labels, sql_text(&sql, 0), json_array());
        json_array_append_new(json_object_get(labels, sql_text(&sql, 0)),
                              json_string(sql_text(&sql, 1)));
    }
    TRY(sql_commit(&sql));
    *out = TAKE(labels);
    return NULL;
}
