// The catalogue's entries.
#include "store/catalogue.h"

#include <gnutls/crypto.h>
#include <stdio.h>

#include "fireside/base/sink.h"
#include "store/local/sql.h"
#include "store/naming.h"

#define SELECT_ENTRIES                                                                             \
    "SELECT id, digest, format, name, labels, summary, created_ms, size, pinned,"                  \
    " (SELECT count(*) FROM notes WHERE profile = number AND notes.trashed_ms IS NULL), "          \
    "trashed_ms FROM profiles "
#define SELECT_LABELS "SELECT key, value, count(*) FROM labels "
#define COMMONEST_FIRST "GROUP BY key, value ORDER BY 3 DESC, 1, 2 LIMIT 30"
#define WHERE_LIVE "WHERE trashed_ms IS NULL "

static json_t *read_object(const struct sql *sql, int column)
{
    json_t *value = json_loads(sql_text(sql, column), 0, NULL);
    return value ? value : json_object();
}

/** Sorted, so that equal objects are equal text. */
static void bind_object(struct sql *sql, int parameter, const json_t *object)
{
    AUTO(free) char *text = object ? json_dumps(object, JSON_COMPACT | JSON_SORT_KEYS) : NULL;
    sql_bind_text(sql, parameter, text);
}

static struct entry read_entry(const struct sql *sql)
{
    struct entry entry = {
        .name = mem_strdup(sql_text(sql, 3)),
        .labels = read_object(sql, 4),
        .summary = read_object(sql, 5),
        .created_ms = sql_integer(sql, 6),
        .size = sql_integer(sql, 7),
        .pinned = sql_integer(sql, 8),
        .note_count = sql_integer(sql, 9),
        .trashed_ms = sql_integer(sql, 10),
    };
    snprintf(entry.id, sizeof entry.id, "%s", sql_text(sql, 0));
    snprintf(entry.content.digest.text, sizeof entry.content.digest.text, "%s", sql_text(sql, 1));
    snprintf(entry.content.format, sizeof entry.content.format, "%s", sql_text(sql, 2));
    return entry;
}

static void read_strings(struct sql *sql, string_list *out)
{
    while (sql_next(sql))
        vec_push(out, mem_strdup(sql_text(sql, 0)));
}

static int64_t run_with(struct sql *sql, const char *text, const char *parameter)
{
    sql_prepare(sql, text);
    sql_bind_text(sql, 1, parameter);
    return sql_run(sql);
}

static void require_found(struct sql *sql, bool found)
{
    if (!found)
        sql_fail(sql,
                 error_new(ERROR_NOT_FOUND, "no profile has this id; it may have been deleted"));
}

static void index_labels(struct sql *sql, const char *id)
{
    run_with(sql, "DELETE FROM labels WHERE profile = (SELECT number FROM profiles WHERE id = ?1)",
             id);
    run_with(sql,
             "INSERT INTO labels SELECT label.key, label.value, number"
             " FROM profiles, json_each(profiles.labels) AS label " WHERE_LIVE
             "AND profiles.id = ?1",
             id);
}

static void bind_identity(struct sql *sql, const struct entry *entry)
{
    sql_bind_text(sql, 1, entry->content.digest.text);
    sql_bind_text(sql, 2, entry->content.format);
    sql_bind_text(sql, 3, entry->name);
    bind_object(sql, 4, entry->labels);
}

static void set_costs(struct sql *sql, const struct content *content, const char *costs)
{
    sql_prepare(sql, "REPLACE INTO costs VALUES (?1, ?2, ?3)");
    sql_bind_text(sql, 1, content->digest.text);
    sql_bind_text(sql, 2, content->format);
    sql_bind_text(sql, 3, costs);
    sql_run(sql);
}

static void insert_entry(struct sql *sql, struct entry *entry)
{
    uint8_t random[ID_LENGTH / 2] = { 0 };
    if (gnutls_rnd(GNUTLS_RND_KEY, random, sizeof random) < 0)
        sql_fail(sql, error_new(ERROR_SYSTEM, "the system has no random numbers for an id"));
    hex_encode(random, sizeof random, entry->id);
    entry->created_ms = catalogue_now_ms();
    const char *costs = json_string_value(json_object_get(entry->summary, "costs"));
    if (costs)
        set_costs(sql, &entry->content, costs);
    json_object_del(entry->summary, "costs");
    sql_prepare(sql, "INSERT INTO profiles"
                     " (digest, format, name, labels, id, size, created_ms, summary, about)"
                     " VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, printf('%s %s %s',"
                     " ?8 ->> 'command', ?8 ->> 'commit', ?8 ->> 'host'))");
    bind_identity(sql, entry);
    sql_bind_text(sql, 5, entry->id);
    sql_bind_integer(sql, 6, entry->size);
    sql_bind_integer(sql, 7, entry->created_ms);
    bind_object(sql, 8, entry->summary);
    sql_run(sql);
    index_labels(sql, entry->id);
}

struct error *catalogue_add(struct catalogue *catalogue, struct entry *entry, bool *is_new)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_WRITE);
    sql_prepare(&sql,
                SELECT_ENTRIES "INDEXED BY profiles_by_digest " WHERE_LIVE
                               "AND digest = ?1 AND format = ?2 AND name = ?3 AND labels = ?4");
    bind_identity(&sql, entry);
    *is_new = !sql_next(&sql);
    if (*is_new) {
        insert_entry(&sql, entry);
    } else {
        entry_deinit(entry);
        *entry = read_entry(&sql);
    }
    run_with(&sql, "DELETE FROM loose WHERE digest = ?1", entry->content.digest.text);
    return sql_commit(&sql);
}

struct error *catalogue_get(struct catalogue *catalogue, const char *id, struct entry *out)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_READ);
    sql_prepare(&sql, SELECT_ENTRIES WHERE_LIVE "AND id = ?1");
    sql_bind_text(&sql, 1, id);
    require_found(&sql, sql_next(&sql));
    if (!sql.error)
        *out = read_entry(&sql);
    return sql_commit(&sql);
}

struct error *catalogue_has_size(struct catalogue *catalogue, int64_t size, bool *found)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_READ);
    sql_prepare(&sql, "SELECT 1 FROM profiles " WHERE_LIVE "AND size = ?1");
    sql_bind_integer(&sql, 1, size);
    *found = sql_next(&sql);
    return sql_commit(&sql);
}

struct error *catalogue_find_summary(struct catalogue *catalogue, const struct content *content,
                                     json_t **out)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_READ);
    sql_prepare(&sql, "SELECT summary FROM profiles WHERE digest = ?1 AND format = ?2");
    sql_bind_text(&sql, 1, content->digest.text);
    sql_bind_text(&sql, 2, content->format);
    *out = sql_next(&sql) ? read_object(&sql, 0) : NULL;
    return sql_commit(&sql);
}

struct error *catalogue_change(struct catalogue *catalogue, const char *id,
                               const struct entry_change *change)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_WRITE);
    sql_prepare(&sql, "SELECT labels FROM profiles " WHERE_LIVE "AND id = ?1");
    sql_bind_text(&sql, 1, id);
    require_found(&sql, sql_next(&sql));
    TRY(TAKE(sql.error));
    AUTO(json_decref) json_t *labels =
        change->labels ? json_deep_copy(change->labels) : read_object(&sql, 0);
    const char *key;
    json_t *value;
    json_object_foreach (change->label_changes, key, value)
        json_is_null(value) ? json_object_del(labels, key) : json_object_set(labels, key, value);
    TRY(labels_check(labels));
    sql_prepare(&sql, "UPDATE profiles SET name = ifnull(?2, name), labels = ifnull(?3, labels),"
                      " pinned = ifnull(?4, pinned) " WHERE_LIVE "AND id = ?1");
    sql_bind_text(&sql, 1, id);
    sql_bind_text(&sql, 2, change->name);
    bind_object(&sql, 3, labels);
    if (change->pinned)
        sql_bind_integer(&sql, 4, *change->pinned);
    require_found(&sql, sql_run(&sql));
    index_labels(&sql, id);
    return sql_commit(&sql);
}

struct error *catalogue_set_trashed(struct catalogue *catalogue, const char *id, bool trashed)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_WRITE);
    sql_prepare(&sql, "UPDATE profiles SET trashed_ms = CASE WHEN ?2 THEN coalesce(trashed_ms, ?2) "
                      "END WHERE id = ?1");
    sql_bind_text(&sql, 1, id);
    if (trashed)
        sql_bind_integer(&sql, 2, catalogue_now_ms());
    require_found(&sql, sql_run(&sql));
    index_labels(&sql, id);
    return sql_commit(&sql);
}

struct error *catalogue_remove(struct catalogue *catalogue, const char *id)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_WRITE);
    require_found(&sql, run_with(&sql, "DELETE FROM profiles WHERE id = ?1", id));
    return sql_commit(&sql);
}

struct error *catalogue_expire(struct catalogue *catalogue, int64_t trashed_before_ms,
                               int64_t created_before_ms, int64_t *expired_count)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_WRITE);
    sql_prepare(&sql, "DELETE FROM notes WHERE trashed_ms < ?1");
    sql_bind_integer(&sql, 1, trashed_before_ms);
    sql_run(&sql);
    sql_prepare(&sql, "DELETE FROM profiles WHERE trashed_ms < ?1");
    sql_bind_integer(&sql, 1, trashed_before_ms);
    sql_run(&sql);
    sql_prepare(&sql, "DELETE FROM profiles " WHERE_LIVE "AND created_ms < ?1 AND NOT pinned"
                      " AND NOT EXISTS (SELECT 1 FROM notes WHERE profile = number)");
    sql_bind_integer(&sql, 1, created_before_ms);
    *expired_count = sql_run(&sql);
    return sql_commit(&sql);
}

/** A WHERE clause, and the values of its parameters. */
struct condition {
    struct sink text;
    string_list values;
};

static void condition_deinit(struct condition *condition)
{
    sink_deinit(&condition->text);
    string_list_deinit(&condition->values);
}
DEFINE_AUTO_IN_PLACE(struct condition, condition_deinit)

static void condition_add(struct condition *condition, const char *text, struct slice value)
{
    sink_text(&condition->text, text);
    vec_push(&condition->values, mem_strndup(value.at, value.length));
}

static void condition_of_filter(const struct entry_filter *filter, struct condition *out)
{
    sink_text(&out->text, filter->trashed ? "WHERE trashed_ms IS NOT NULL " : WHERE_LIVE);
    if (filter->name) {
        // The first test can use the index, and the second is exact.
        condition_add(out, "AND name = ? COLLATE NOCASE ", slice_of(filter->name));
        condition_add(out, "AND name = ? ", slice_of(filter->name));
    }
    vec_each (label, &filter->labels) {
        struct slice value = slice_of(*label);
        condition_add(out, "AND number IN (SELECT profile FROM labels WHERE key = ?",
                      slice_take_until(&value, '='));
        if (strchr(*label, '='))
            condition_add(out, " AND value = ?", value);
        sink_text(&out->text, ") ");
    }
    struct slice words = slice_of(filter->search ? filter->search : "");
    for (struct slice word; (word = slice_take_word(&words)).length;)
        condition_add(out,
                      "AND instr(lower(name || ' ' || about || ' ' ||"
                      " replace(labels, '\":\"', '=')), lower(?)) ",
                      word);
}

static void prepare_filtered(struct sql *sql, const char *head, const struct condition *condition,
                             const char *tail)
{
    AUTO(free) char *text =
        mem_format("%s%.*s%s", head, SLICE_ARGS(sink_contents(&condition->text)), tail);
    sql_prepare(sql, text);
    for (size_t i = 0; i < condition->values.count; i++)
        sql_bind_text(sql, (int)i + 1, condition->values.at[i]);
}

struct error *catalogue_list(struct catalogue *catalogue, const struct entry_filter *filter,
                             struct entry_list *out)
{
    static const char *const columns[ENTRY_ORDER_COUNT] = {
        [ORDER_CREATED] = "created_ms",
        [ORDER_NAME] = "name COLLATE NOCASE",
        [ORDER_SIZE] = "size",
    };
    const char *direction = filter->descending || filter->trashed ? "DESC" : "ASC";
    AUTO(free) char *page =
        mem_format("ORDER BY %s %s, number %s LIMIT ? OFFSET ?",
                   filter->trashed ? "trashed_ms" : columns[filter->order], direction, direction);
    AUTO(condition_deinit) struct condition condition = { 0 };
    condition_of_filter(filter, &condition);

    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_READ);
    prepare_filtered(&sql, "SELECT count(*) FROM profiles ", &condition, "");
    out->total = sql_next(&sql) ? sql_integer(&sql, 0) : 0;
    prepare_filtered(&sql, SELECT_ENTRIES, &condition, page);
    sql_bind_integer(&sql, (int)condition.values.count + 1, filter->limit);
    sql_bind_integer(&sql, (int)condition.values.count + 2, filter->offset);
    while (sql_next(&sql))
        vec_push(&out->entries, read_entry(&sql));
    return sql_commit(&sql);
}

struct error *catalogue_common_labels(struct catalogue *catalogue,
                                      const struct entry_filter *filter, json_t **out)
{
    AUTO(condition_deinit) struct condition condition = { 0 };
    condition_of_filter(filter, &condition);
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_READ);
    if (condition.values.count)
        prepare_filtered(&sql, SELECT_LABELS "WHERE profile IN (SELECT number FROM profiles ",
                         &condition, ") " COMMONEST_FIRST);
    else
        sql_prepare(&sql, SELECT_LABELS COMMONEST_FIRST);
    *out = json_array();
    while (sql_next(&sql))
        json_array_append_new(*out, json_pack("{ss ss sI}", "key", sql_text(&sql, 0), "value",
                                              sql_text(&sql, 1), "count", sql_integer(&sql, 2)));
    return sql_commit(&sql);
}

struct error *catalogue_digests(struct catalogue *catalogue, string_list *digests)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_READ);
    sql_prepare(&sql,
                "SELECT digest FROM profiles UNION SELECT digest FROM symbols ORDER BY digest");
    read_strings(&sql, digests);
    return sql_commit(&sql);
}

struct error *catalogue_users(struct catalogue *catalogue, const char *digest, string_list *users)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_READ);
    sql_prepare(&sql, "SELECT printf('%s (%s)', name, id) FROM profiles WHERE digest = ?1");
    sql_bind_text(&sql, 1, digest);
    read_strings(&sql, users);
    return sql_commit(&sql);
}

struct error *catalogue_mark_loose(struct catalogue *catalogue, const char *digest)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_WRITE);
    run_with(&sql, "INSERT OR IGNORE INTO loose VALUES (?1)", digest);
    return sql_commit(&sql);
}

struct error *catalogue_loose(struct catalogue *catalogue, string_list *digests)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_READ);
    sql_prepare(&sql, "SELECT digest FROM loose"
                      " WHERE NOT EXISTS (SELECT 1 FROM profiles WHERE digest = loose.digest) AND "
                      "digest NOT IN (SELECT digest FROM symbols)");
    read_strings(&sql, digests);
    return sql_commit(&sql);
}

struct error *catalogue_forget_loose(struct catalogue *catalogue)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_WRITE);
    sql_script(&sql, "DELETE FROM loose");
    return sql_commit(&sql);
}

struct error *catalogue_each_costs(struct catalogue *catalogue, const struct entry_filter *filter,
                                   costs_visitor *visit, void *context, int64_t *total)
{
    AUTO(condition_deinit) struct condition condition = { 0 };
    condition_of_filter(filter, &condition);
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_READ);
    prepare_filtered(&sql, "SELECT count(*) FROM profiles ", &condition, "");
    *total = sql_next(&sql) ? sql_integer(&sql, 0) : 0;
    prepare_filtered(&sql,
                     "SELECT id, name, labels, created_ms, digest, format, text FROM profiles LEFT "
                     "JOIN costs USING (digest, format) ",
                     &condition, "ORDER BY created_ms DESC, number DESC LIMIT ?");
    sql_bind_integer(&sql, (int)condition.values.count + 1, filter->limit);
    while (sql_next(&sql)) {
        struct entry_costs entry = { sql_text(&sql, 0), sql_text(&sql, 1), sql_text(&sql, 2),
                                     sql_integer(&sql, 3), .costs = sql_text(&sql, 6) };
        snprintf(entry.content.digest.text, sizeof entry.content.digest.text, "%s",
                 sql_text(&sql, 4));
        snprintf(entry.content.format, sizeof entry.content.format, "%s", sql_text(&sql, 5));
        visit(context, &entry);
    }
    return sql_commit(&sql);
}

struct error *catalogue_set_costs(struct catalogue *catalogue, const struct content *content,
                                  const char *costs)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_WRITE);
    set_costs(&sql, content, costs);
    return sql_commit(&sql);
}

struct error *catalogue_add_symbols(struct catalogue *catalogue, const char *build_id,
                                    const char *digest)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_WRITE);
    sql_prepare(&sql, "INSERT OR IGNORE INTO symbols VALUES (?1, ?2)");
    sql_bind_text(&sql, 1, build_id);
    sql_bind_text(&sql, 2, digest);
    sql_run(&sql);
    return sql_commit(&sql);
}

struct error *catalogue_find_symbols(struct catalogue *catalogue, const string_list *build_ids,
                                     string_list *digests)
{
    AUTO(json_decref) json_t *wanted = json_array();
    vec_each (build_id, build_ids)
        json_array_append_new(wanted, json_string(*build_id));
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_READ);
    sql_prepare(&sql, "SELECT DISTINCT digest FROM symbols WHERE build_id IN (SELECT value FROM "
                      "json_each(?1)) ORDER BY digest");
    bind_object(&sql, 1, wanted);
    read_strings(&sql, digests);
    return sql_commit(&sql);
}
