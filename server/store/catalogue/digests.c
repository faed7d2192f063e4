// Which stored bytes are in use, and which may not be.
#include "store/catalogue/rows.h"

struct error *catalogue_digests(struct catalogue *catalogue, string_list *digests,
                                int64_t *profile_count, int64_t *service_count)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_SCAN);
    sql_find(&sql, "SELECT count(*) FROM profiles WHERE " IS_LIVE);
    *profile_count = sql_integer(&sql, 0);
    if (!catalogue_is_old(catalogue) &&
        sql_find(&sql, "SELECT count(DISTINCT service) FROM service_metrics"))
        *service_count = sql_integer(&sql, 0);
    // The lowest levels are the soonest to be replaced, so a backup wants them first.
    if (!catalogue_is_old(catalogue))
        sql_read_strings(
            sql_query(&sql, "SELECT digest FROM blocks GROUP BY digest ORDER BY max(level)"),
            digests);
    sql_query(&sql, "SELECT digest FROM profiles GROUP BY digest ORDER BY min(number)");
    sql_read_strings(&sql, digests);
    if (!catalogue_is_old(catalogue))
        sql_read_strings(sql_query(&sql, "SELECT DISTINCT digest FROM symbols WHERE NOT EXISTS"
                                         " (SELECT 1 FROM profiles WHERE digest = symbols.digest)"),
                         digests);
    return sql_commit(&sql);
}

struct error *catalogue_users(struct catalogue *catalogue, const char *digest, string_list *users)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_READ);
    sql_query(&sql, "SELECT name || ' (' || id || ')' FROM profiles WHERE digest = ?1",
              TEXT(digest));
    sql_read_strings(&sql, users);
    if (catalogue_is_old(catalogue))
        return sql_commit(&sql);
    sql_query(&sql, "SELECT 'the symbols of build ' || build_id FROM symbols WHERE digest = ?1",
              TEXT(digest));
    sql_read_strings(&sql, users);
    sql_query(&sql,
              "SELECT DISTINCT 'windows of the service ' || service FROM blocks"
              " WHERE digest = ?1 AND level >= 0",
              TEXT(digest));
    sql_read_strings(&sql, users);
    return sql_commit(&sql);
}

struct error *catalogue_find_unused(struct catalogue *catalogue, const string_list *digests,
                                    string_list *unused)
{
    AUTO(free) char *set = sql_set_of(digests);
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_LOOK_UP);
    sql_query(&sql, "SELECT key FROM json_each(?1) AS given WHERE NOT " IS_USED("given.key"),
              TEXT(set));
    sql_read_strings(&sql, unused);
    return sql_commit(&sql);
}

struct error *catalogue_mark_loose(struct catalogue *catalogue, const char *digest)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_WRITE);
    sql_run(&sql, "INSERT INTO loose VALUES (?1) ON CONFLICT DO NOTHING", TEXT(digest));
    return sql_commit(&sql);
}

struct error *catalogue_loose(struct catalogue *catalogue, string_list *digests)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_LOOK_UP);
    sql_query(&sql, "SELECT digest FROM loose WHERE NOT " IS_USED("loose.digest") " LIMIT ?1",
              INTEGER(LOOSE_AT_ONCE));
    sql_read_strings(&sql, digests);
    return sql_commit(&sql);
}

struct error *catalogue_forget_loose(struct catalogue *catalogue, const string_list *digests)
{
    AUTO(free) char *set = sql_set_of(digests);
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_WRITE);
    sql_run(&sql, "DELETE FROM loose WHERE digest IN " SQL_SET(?1) " OR " IS_USED("loose.digest"),
            TEXT(set));
    return sql_commit(&sql);
}
