// Adding, changing and removing the catalogue's entries.
#include "fireside/base/sink.h"
#include "store/catalogue/objects.h"
#include "store/catalogue/rows.h"
#include "store/naming.h"
#include "store/summary.h"

/** Few enough that other writers do not wait long. */
enum { EXPIRED_AT_ONCE = 50 };

/** Sorted, so that equal objects are equal text. */
static char *text_of_object(const json_t *object)
{
    return json_dumps(object, JSON_COMPACT | JSON_SORT_KEYS);
}

static char *search_text(const char *name, const char *about, json_t *labels)
{
    AUTO(sink_deinit) struct sink words = { 0 };
    sink_printf(&words, "%s %s", name, about);
    const char *key;
    json_t *value;
    json_object_foreach (labels, key, value)
        sink_printf(&words, " %s=%s", key, json_string_value(value));
    AUTO(free) char *text = sink_take_string(&words);
    return search_fold_case(text);
}

static bool require_found(struct sql *sql, bool found)
{
    if (!found)
        sql_fail(sql,
                 error_new(ERROR_NOT_FOUND, "no profile has this id; it may have been deleted"));
    return found;
}

/** In the trash or not. */
static int64_t find_number(struct sql *sql, const char *id)
{
    require_found(sql, sql_find(sql, "SELECT number FROM profiles WHERE id = ?1", TEXT(id)));
    return sql_integer(sql, 0);
}

/** A summary without costs leaves those that are stored. */
static void put_summary(struct sql *sql, const struct content *content, json_t *summary)
{
    AUTO(json_decref) json_t *rest = json_copy(summary);
    json_object_del(rest, "costs");
    AUTO(free) char *text = text_of_object(rest);
    sql_run(sql,
            "INSERT INTO contents VALUES (?1, ?2, ?3, ?4) ON CONFLICT (digest, format) DO UPDATE"
            " SET summary = ?3, costs = coalesce(nullif(?4, ''), contents.costs)",
            TEXT(content->digest.text), TEXT(content->format), TEXT(text),
            TEXT(summary_text(summary, "costs")));
}

static void insert_entry(struct sql *sql, struct entry *entry, const char *labels)
{
    sql_fail(sql, hex_random(ID_LENGTH / 2, entry->id));
    entry->created_ms = catalogue_now_ms();
    put_summary(sql, &entry->content, entry->summary);
    json_object_del(entry->summary, "costs");
    AUTO(free) char *about =
        mem_format("%s %s %s", summary_text(entry->summary, "command"),
                   summary_text(entry->summary, "commit"), summary_text(entry->summary, "host"));
    AUTO(free) char *search = search_text(entry->name, about, entry->labels);
    sql_run(sql,
            "INSERT INTO profiles"
            " (id, digest, format, size, created_ms, name, labels, about, search)"
            " VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)",
            TEXT(entry->id), TEXT(entry->content.digest.text), TEXT(entry->content.format),
            INTEGER(entry->size), INTEGER(entry->created_ms), TEXT(entry->name), TEXT(labels),
            TEXT(about), TEXT(search));
    if (sql_find(sql, "SELECT number FROM profiles WHERE id = ?1", TEXT(entry->id)))
        rows_index(sql, sql_integer(sql, 0));
}

/** For a digest that has just gained a user. */
void rows_claim_bytes(struct sql *sql, const char *digest, const struct blob_hold *hold)
{
    objects_claim(sql, digest, &hold->keys);
    sql_run(sql, "DELETE FROM loose WHERE digest = ?1", TEXT(digest));
}

struct error *catalogue_add(struct catalogue *catalogue, struct entry *entry,
                            const struct blob_hold *hold, bool *is_new)
{
    AUTO(free) char *labels = text_of_object(entry->labels);
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_WRITE);
    // The coalesce keeps the planner from the indexes of live profiles, where names repeat.
    *is_new = !sql_find(&sql,
                        "SELECT " ENTRY_COLUMNS " FROM profiles WHERE digest = ?1 AND format = ?2"
                        " AND name = ?3 AND labels = ?4 AND coalesce(trashed_ms, 0) = 0",
                        TEXT(entry->content.digest.text), TEXT(entry->content.format),
                        TEXT(entry->name), TEXT(labels));
    if (*is_new) {
        insert_entry(&sql, entry, labels);
    } else {
        entry_deinit(entry);
        *entry = rows_read_entry(&sql);
    }
    rows_claim_bytes(&sql, entry->content.digest.text, hold);
    return sql_commit(&sql);
}

struct error *catalogue_get(struct catalogue *catalogue, const char *id, struct entry *out)
{
    static const char query[] = "SELECT " ENTRY_COLUMNS " FROM profiles WHERE id = ?1 AND " IS_LIVE;
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_LOOK_UP);
    if (require_found(&sql, sql_find(&sql, query, TEXT(id))))
        *out = rows_read_entry(&sql);
    return sql_commit(&sql);
}

struct error *catalogue_has_size(struct catalogue *catalogue, int64_t size, bool *found)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_LOOK_UP);
    *found = sql_find(&sql, "SELECT 1 FROM profiles WHERE size = ?1 AND " IS_LIVE " LIMIT 1",
                      INTEGER(size));
    return sql_commit(&sql);
}

struct error *catalogue_find_summary(struct catalogue *catalogue, const struct content *content,
                                     json_t **out)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_LOOK_UP);
    bool found = sql_find(&sql, "SELECT summary FROM contents WHERE digest = ?1 AND format = ?2",
                          TEXT(content->digest.text), TEXT(content->format));
    *out = found ? json_loads(sql_text(&sql, 0), 0, NULL) : NULL;
    return sql_commit(&sql);
}

struct error *catalogue_set_summary(struct catalogue *catalogue, const struct content *content,
                                    json_t *summary)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_WRITE);
    if (sql_find(&sql, "SELECT 1 FROM contents WHERE digest = ?1 AND format = ?2",
                 TEXT(content->digest.text), TEXT(content->format)))
        put_summary(&sql, content, summary);
    return sql_commit(&sql);
}

struct error *catalogue_set_costs(struct catalogue *catalogue, const struct content *content,
                                  const char *costs)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_WRITE);
    sql_run(&sql, "UPDATE contents SET costs = ?3 WHERE digest = ?1 AND format = ?2",
            TEXT(content->digest.text), TEXT(content->format), TEXT(costs));
    return sql_commit(&sql);
}

static json_t *changed_labels(const char *stored, const struct entry_change *change)
{
    json_t *labels = change->labels ? json_deep_copy(change->labels) : json_loads(stored, 0, NULL);
    const char *key;
    json_t *value;
    json_object_foreach (change->label_changes, key, value) {
        if (json_is_null(value))
            json_object_del(labels, key);
        else
            json_object_set(labels, key, value);
    }
    return labels;
}

struct error *catalogue_change(struct catalogue *catalogue, const char *id,
                               const struct entry_change *change)
{
    static const char query[] =
        "SELECT number, name, labels, pinned, about FROM profiles WHERE id = ?1 AND " IS_LIVE;
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_WRITE);
    if (!require_found(&sql, sql_find(&sql, query, TEXT(id))))
        return sql_commit(&sql);
    int64_t number = sql_integer(&sql, 0);
    AUTO(free) char *name = mem_strdup(change->name ? change->name : sql_text(&sql, 1));
    AUTO(json_decref) json_t *labels = changed_labels(sql_text(&sql, 2), change);
    bool pinned = change->pinned ? *change->pinned : sql_integer(&sql, 3);
    TRY(labels_check(labels));
    AUTO(free) char *search = search_text(name, sql_text(&sql, 4), labels);
    AUTO(free) char *labels_text = text_of_object(labels);
    rows_count(&sql, number, -1);
    sql_run(&sql,
            "UPDATE profiles SET name = ?2, labels = ?3, pinned = ?4, search = ?5"
            " WHERE number = ?1",
            INTEGER(number), TEXT(name), TEXT(labels_text), INTEGER(pinned), TEXT(search));
    rows_index(&sql, number);
    return sql_commit(&sql);
}

struct error *catalogue_set_trashed(struct catalogue *catalogue, const char *id, bool trashed)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_WRITE);
    int64_t number = find_number(&sql, id);
    rows_count(&sql, number, -1);
    sql_run(&sql,
            "UPDATE profiles SET trashed_ms = CASE WHEN ?2 > 0 THEN coalesce(trashed_ms, ?2) END"
            " WHERE number = ?1",
            INTEGER(number), INTEGER(trashed ? catalogue_now_ms() : 0));
    rows_count(&sql, number, 1);
    return sql_commit(&sql);
}

static void remove_entry(struct sql *sql, const char *id)
{
    int64_t number = find_number(sql, id);
    rows_count(sql, number, -1);
    sql_find(sql, "SELECT digest, format FROM profiles WHERE number = ?1", INTEGER(number));
    struct content content = rows_read_content(sql, 0);
    sql_run(sql, "DELETE FROM profiles WHERE number = ?1", INTEGER(number));
    if (sql_change(sql,
                   "DELETE FROM contents WHERE digest = ?1 AND format = ?2 AND NOT EXISTS"
                   " (SELECT 1 FROM profiles WHERE digest = ?1 AND format = ?2)",
                   TEXT(content.digest.text), TEXT(content.format)))
        sql_run(sql, "INSERT INTO loose VALUES (?1) ON CONFLICT DO NOTHING",
                TEXT(content.digest.text));
}

/** Removes the entries whose ids the statement gives, and returns how many they were. */
static size_t remove_entries(struct sql *sql)
{
    AUTO(string_list_deinit) string_list ids = { 0 };
    sql_read_strings(sql, &ids);
    vec_each (id, &ids)
        remove_entry(sql, *id);
    return ids.count;
}

struct error *catalogue_remove(struct catalogue *catalogue, const char *id)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_WRITE);
    remove_entry(&sql, id);
    return sql_commit(&sql);
}

struct error *catalogue_remove_users(struct catalogue *catalogue, const char *digest)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_WRITE);
    if (sql_find(&sql, "SELECT 1 FROM blocks WHERE digest = ?1", TEXT(digest)))
        return error_new(ERROR_UNAVAILABLE,
                         "windows were rolled up before they could be copied; run it again");
    remove_entries(sql_query(&sql, "SELECT id FROM profiles WHERE digest = ?1", TEXT(digest)));
    return sql_commit(&sql);
}

struct error *catalogue_expire(struct catalogue *catalogue, int64_t trashed_before_ms,
                               int64_t created_before_ms, int64_t *expired_count, bool *has_more)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_WRITE);
    sql_run(&sql, "DELETE FROM sessions WHERE expires_ms < ?1", INTEGER(catalogue_now_ms()));
    sql_run(&sql, "DELETE FROM notes WHERE trashed_ms < ?1", INTEGER(trashed_before_ms));
    size_t emptied = remove_entries(sql_query(
        &sql, "SELECT id FROM profiles WHERE trashed_ms < ?1 ORDER BY trashed_ms LIMIT ?2",
        INTEGER(trashed_before_ms), INTEGER(EXPIRED_AT_ONCE)));
    size_t expired = remove_entries(
        sql_query(&sql,
                  "SELECT id FROM profiles WHERE " IS_LIVE " AND created_ms < ?1 AND pinned = 0"
                  " AND NOT EXISTS (SELECT 1 FROM notes WHERE profile = number)"
                  " ORDER BY created_ms LIMIT ?2",
                  INTEGER(created_before_ms), INTEGER(EXPIRED_AT_ONCE)));
    TRY(sql_commit(&sql));
    *expired_count += (int64_t)expired;
    *has_more = MAX(emptied, expired) == EXPIRED_AT_ONCE;
    return NULL;
}
