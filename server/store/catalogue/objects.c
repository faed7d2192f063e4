#include "store/catalogue/objects.h"

#include "store/catalogue/rows.h"

// Leases run on the database's clock, so the servers' need not agree.
#define LEASE_END(seconds) "clock_timestamp() + " #seconds " * interval '1 second'"
#define IN_KEYS "= ANY (ARRAY" SQL_SET(?1) ")"

struct error *objects_reserve(struct catalogue *catalogue, const char *bucket,
                              const struct blob_name *name, const char *key)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_WRITE);
    if (!sql_run(&sql,
                 "INSERT INTO objects SELECT ?1, ?2, ?3, ?4, 'writing', " LEASE_END(?5)
                 " FROM shared_store WHERE bucket = ?6 RETURNING 1",
                 TEXT(key), TEXT(name->digest), TEXT(name->variant), INTEGER(name->version),
                 INTEGER(OBJECT_LEASE_SECONDS), TEXT(bucket)))
        sql_fail(&sql, error_new(ERROR_UNAVAILABLE, "the store has moved to another bucket; give "
                                                    "every server the same --bucket"));
    return sql_commit(&sql);
}

/** Runs a statement that must change the row of every key. */
static void require_leases(struct sql *sql, const string_list *keys)
{
    if (sql_count_rows(sql) != (int64_t)keys->count)
        sql_fail(sql, error_new(ERROR_UNAVAILABLE,
                                "the write to the bucket stalled for more than %d s; try again",
                                OBJECT_LEASE_SECONDS));
}

struct error *objects_renew(struct catalogue *catalogue, const string_list *keys)
{
    AUTO(free) char *set = sql_set_of(keys);
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_WRITE);
    sql_query(&sql,
              "UPDATE objects SET lease_ends = " LEASE_END(?2) " WHERE key " IN_KEYS
              " AND state = 'writing' RETURNING 1",
              TEXT(set), INTEGER(OBJECT_LEASE_SECONDS));
    require_leases(&sql, keys);
    return sql_commit(&sql);
}

void objects_claim(struct sql *sql, const char *digest, const string_list *keys)
{
    if (!keys->count)
        return;
    AUTO(free) char *set = sql_set_of(keys);
    // During an upgrade, servers of two releases each keep the index that they can read.
    sql_run(sql,
            "UPDATE objects SET state = 'dead' FROM objects AS new WHERE new.key " IN_KEYS
            " AND objects.digest = new.digest AND objects.variant = new.variant"
            " AND objects.version <= new.version AND objects.state = 'live'",
            TEXT(set));
    sql_query(sql,
              "UPDATE objects SET state = 'live', lease_ends = NULL WHERE key " IN_KEYS
              " AND state = 'writing' RETURNING 1",
              TEXT(set));
    require_leases(sql, keys);
    sql_run(sql, "INSERT INTO loose SELECT ?1 WHERE NOT " IS_USED("?1") " ON CONFLICT DO NOTHING",
            TEXT(digest));
}

struct error *objects_claim_derived(struct catalogue *catalogue, const char *digest,
                                    const string_list *keys)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_WRITE);
    objects_claim(&sql, digest, keys);
    return sql_commit(&sql);
}

struct error *objects_find(struct catalogue *catalogue, const struct blob_name *name, char **key,
                           bool *is_used)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_LOOK_UP);
    sql_find(&sql,
             "SELECT (SELECT key FROM objects WHERE digest = ?1 AND variant = ?2 AND version = ?3"
             " AND state = 'live'), " IS_USED("?1") "::integer",
             TEXT(name->digest), TEXT(name->variant), INTEGER(name->version));
    *key = *sql_text(&sql, 0) ? mem_strdup(sql_text(&sql, 0)) : NULL;
    *is_used = sql_integer(&sql, 1);
    return sql_commit(&sql);
}

struct error *objects_find_dead(struct catalogue *catalogue, int64_t limit, string_list *keys,
                                string_list *digests)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_WRITE);
    sql_run(&sql, "UPDATE objects SET state = 'dead'"
                  " WHERE state = 'writing' AND lease_ends < clock_timestamp()");
    sql_run(&sql,
            "WITH taken AS (DELETE FROM loose"
            " WHERE digest = ANY (ARRAY(SELECT digest FROM loose LIMIT ?1)) RETURNING digest)"
            " UPDATE objects SET state = 'dead' WHERE state = 'live' AND digest = ANY"
            " (ARRAY(SELECT digest FROM taken WHERE NOT " IS_USED("taken.digest") "))",
            INTEGER(limit));
    // At random, so that servers share the work, and a key that cannot be deleted blocks no other.
    sql_query(
        &sql,
        "SELECT key, digest FROM (SELECT * FROM objects WHERE state = 'dead' LIMIT 1000) AS dead"
        " ORDER BY random() LIMIT ?1",
        INTEGER(limit));
    while (sql_next(&sql)) {
        vec_push(keys, mem_strdup(sql_text(&sql, 0)));
        vec_push(digests, mem_strdup(sql_text(&sql, 1)));
    }
    return sql_commit(&sql);
}

struct error *objects_forget(struct catalogue *catalogue, const string_list *keys)
{
    AUTO(free) char *set = sql_set_of(keys);
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_WRITE);
    sql_run(&sql, "DELETE FROM objects WHERE key " IN_KEYS, TEXT(set));
    return sql_commit(&sql);
}

struct error *objects_find_unknown(struct catalogue *catalogue, const string_list *keys,
                                   string_list *unknown)
{
    AUTO(free) char *set = sql_set_of(keys);
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_LOOK_UP);
    sql_query(&sql,
              "SELECT key FROM json_each(?1) AS given"
              " WHERE NOT EXISTS (SELECT 1 FROM objects WHERE key = given.key)",
              TEXT(set));
    sql_read_strings(&sql, unknown);
    return sql_commit(&sql);
}

struct error *objects_count_unused(struct catalogue *catalogue, int64_t *pending,
                                   int64_t *forgotten)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_SCAN);
    sql_find(&sql,
             "SELECT count(*) FILTER (WHERE is_due), count(*) FILTER (WHERE NOT is_due) FROM"
             " (SELECT state <> 'live' OR digest IN (SELECT digest FROM loose) AS is_due"
             "  FROM objects WHERE state <> 'live' OR NOT " IS_USED("objects.digest") ")"
                                                                                      " AS unused");
    *pending = sql_integer(&sql, 0);
    *forgotten = sql_integer(&sql, 1);
    return sql_commit(&sql);
}

struct error *objects_describe(struct catalogue *catalogue, char **id, char **bucket,
                               string_list *sample)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_READ);
    sql_find(&sql, "SELECT id, bucket FROM shared_store");
    *id = mem_strdup(sql_text(&sql, 0));
    *bucket = mem_strdup(sql_text(&sql, 1));
    sql_query(&sql, "SELECT key FROM objects WHERE state = 'live' ORDER BY key LIMIT 5");
    sql_read_strings(&sql, sample);
    return sql_commit(&sql);
}

struct error *objects_set_bucket(struct catalogue *catalogue, const char *bucket)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_WRITE);
    sql_run(&sql, "UPDATE shared_store SET bucket = ?1", TEXT(bucket));
    return sql_commit(&sql);
}
