// A row of `symbols` joins a debug file to a key of its build id. Where dwz has moved part of the
// file to a shared one, another row has that one's key, after SHARING.
#include "store/catalogue/rows.h"

#define SHARING "sharing "

/** Trends then work their costs out again, from the profiles as they are now named. */
static struct error *forget_costs(struct catalogue *catalogue, const string_list *keys)
{
    AUTO(string_list_deinit) string_list digests = { 0 };
    AUTO(sql_end) struct sql scan = sql_begin(catalogue, SQL_SCAN);
    vec_each (key, keys) {
        AUTO(free) char *pattern = mem_format("%%\"%s\"%%", *key);
        sql_read_strings(
            sql_query(&scan, "SELECT digest FROM contents WHERE summary LIKE ?1", TEXT(pattern)),
            &digests);
    }
    TRY(sql_commit(&scan));
    if (!digests.count)
        return NULL;
    AUTO(free) char *set = sql_set_of(&digests);
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_WRITE);
    sql_run(&sql, "UPDATE contents SET costs = '' WHERE digest IN " SQL_SET(?1), TEXT(set));
    return sql_commit(&sql);
}

static struct error *insert(struct catalogue *catalogue, const string_list *keys,
                            const char *shared_key, const char *digest,
                            const struct blob_hold *hold)
{
    static const char statement[] = "INSERT INTO symbols VALUES (?1, ?2) ON CONFLICT DO NOTHING";
    AUTO(free) char *sharing = mem_format(SHARING "%s", shared_key);
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_WRITE);
    vec_each (key, keys)
        sql_run(&sql, statement, TEXT(*key), TEXT(digest));
    if (*shared_key)
        sql_run(&sql, statement, TEXT(sharing), TEXT(digest));
    rows_claim_bytes(&sql, digest, hold);
    return sql_commit(&sql);
}

struct error *catalogue_add_symbols(struct catalogue *catalogue, const string_list *keys,
                                    const char *shared_key, const char *digest,
                                    const struct blob_hold *hold)
{
    TRY(insert(catalogue, keys, shared_key, digest, hold));
    return forget_costs(catalogue, keys);
}

struct error *catalogue_find_symbols(struct catalogue *catalogue, const string_list *keys,
                                     string_list *digests)
{
    AUTO(free) char *wanted = sql_set_of(keys);
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_LOOK_UP);
    sql_query(&sql,
              "WITH own AS (SELECT digest FROM symbols WHERE build_id IN " SQL_SET(?1) ")"
              " SELECT digest FROM own UNION SELECT digest FROM symbols WHERE build_id IN"
              " (SELECT replace(build_id, '" SHARING "', '') FROM symbols"
              " WHERE digest IN (SELECT digest FROM own) AND build_id LIKE '" SHARING "%')"
              " ORDER BY 1",
              TEXT(wanted));
    sql_read_strings(&sql, digests);
    return sql_commit(&sql);
}

struct error *catalogue_count_symbols(struct catalogue *catalogue, int64_t *count)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_LOOK_UP);
    *count = sql_find(&sql, "SELECT count(*) FROM symbols") ? sql_integer(&sql, 0) : 0;
    return sql_commit(&sql);
}
