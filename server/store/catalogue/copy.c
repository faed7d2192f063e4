// Copying rows from one catalogue to another, for backups and migrations.
//
// A shared store's table `migrated` has a fingerprint of each profile as it was last copied there.
// By it a later migration tells which side has changed since, and brings back nothing deleted.
#include "fireside/base/sink.h"
#include "store/catalogue/objects.h"
#include "store/catalogue/rows.h"
#include "store/catalogue/window_rows.h"

/** A table, and its columns with the integers first. */
struct table {
    const char *name, *columns;
    int integer_count;
};

#define PROFILE_COLUMNS                                                                            \
    "size, created_ms, trashed_ms, pinned, id, digest, format, name, labels, about, search"
#define NOTE_COLUMNS "id, created_ms, trashed_ms, text, author, function, view, retry_key"

static const struct table PROFILES = { "profiles", "number, " PROFILE_COLUMNS, 5 },
                          NEW_PROFILES = { "profiles", PROFILE_COLUMNS, 4 },
                          NOTES = { "notes", "profile, " NOTE_COLUMNS, 4 },
                          CONTENT_ROWS = { "contents", "digest, format, summary, costs", 0 },
                          LABELS = { "labels", "profile, key, value", 1 },
                          LABEL_COUNTS = { "label_counts", "count, key, value", 1 },
                          COUNTERS = { "counters", "value, name", 1 },
                          SYMBOLS = { "symbols", "build_id, digest", 0 },
                          TOKENS = { "tokens", "created_ms, revoked_ms, hash, name, role", 2 };
static const struct table BLOCKS = { "blocks", BLOCK_COLUMNS ", window_keys, service", 5 },
                          ROLL_UPS = { "roll_ups", "level, start, token, due_ms, service", 4 },
                          SERIES = { "series", "earliest, latest, arrived, id, service, labels",
                                     3 },
                          METRICS = { "service_metrics", "earliest, latest, service, name, metric",
                                      2 };

static int count_columns(const char *columns)
{
    int count = 1;
    for (; *columns; columns++)
        count += *columns == ',';
    return count;
}

/** Inserts the row that `from` is at. `ending` follows the values. */
static struct sql *insert_row(struct sql *to, const struct table *table, const struct sql *from,
                              const char *ending)
{
    AUTO(sink_deinit) struct sink statement = { 0 };
    AUTO(vec_deinit) VEC(struct sql_value) values = { 0 };
    sink_printf(&statement, "INSERT INTO %s (%s) VALUES (", table->name, table->columns);
    for (int i = 0; i < count_columns(table->columns); i++) {
        bool is_integer = i < table->integer_count;
        sink_text(&statement, i ? ", " : "");
        if (is_integer && !*sql_text(from, i)) {
            sink_text(&statement, "NULL");
            continue;
        }
        vec_push(&values, is_integer ? INTEGER(sql_integer(from, i)) : TEXT(sql_text(from, i)));
        sink_printf(&statement, "?%zu", values.count);
    }
    sink_printf(&statement, ") %s", ending);
    AUTO(free) char *text = sink_take_string(&statement);
    return sql_start(to, text, values.at, values.count);
}

/** Inserts the rows that are left of `from`. */
static void insert_rows(struct sql *to, const struct table *table, struct sql *from,
                        const char *ending)
{
    while (!to->error && sql_next(from))
        sql_count_rows(insert_row(to, table, from, ending));
}

/** All of the table's rows, or with a digest only its own. */
static void copy_table(struct sql *from, struct sql *to, const struct table *table,
                       const char *digest, const char *ending)
{
    AUTO(free) char *query = mem_format("SELECT %s FROM %s%s", table->columns, table->name,
                                        digest ? " WHERE digest = ?1" : "");
    insert_rows(to, table, sql_start(from, query, &TEXT(digest), digest != NULL), ending);
}

struct error *rows_copy_all(struct catalogue *from, struct catalogue *to)
{
    static const struct table *const tables[] = {
        &PROFILES, &NOTES,  &CONTENT_ROWS, &LABELS,   &LABEL_COUNTS, &COUNTERS,
        &SYMBOLS,  &TOKENS, &BLOCKS,       &ROLL_UPS, &SERIES,       &METRICS,
    };
    AUTO(sql_end) struct sql source = sql_begin(from, SQL_SCAN);
    AUTO(sql_end) struct sql copy = sql_begin(to, SQL_WRITE);
    sql_run(&copy, "DELETE FROM counters");
    for (size_t i = 0; i < COUNT_OF(tables) && !copy.error; i++)
        copy_table(&source, &copy, tables[i], NULL, "");
    sql_run(&copy, "DELETE FROM counters WHERE name = 'schema'");
    sql_run(&copy, "DELETE FROM blocks WHERE level < 0");
    TRY(sql_commit(&source));
    return sql_commit(&copy);
}

static void write_rows(struct sink *out, struct sql *sql, const char *columns)
{
    while (sql_next(sql))
        for (int i = 0; i < count_columns(columns); i++)
            sink_write(out, sql_text(sql, i), strlen(sql_text(sql, i)) + 1);
}

#define EDITED_COLUMNS "name, labels, pinned, trashed_ms"
#define NOTES_OF_PROFILE                                                                           \
    " FROM notes WHERE profile = (SELECT number FROM profiles WHERE id = ?1) ORDER BY id"

/** Of all that people can change in a profile. It is "" if there is no such profile. */
static struct digest fingerprint(struct sql *sql, const char *id)
{
    AUTO(sink_deinit) struct sink text = { 0 };
    sql_query(sql, "SELECT " EDITED_COLUMNS " FROM profiles WHERE id = ?1", TEXT(id));
    write_rows(&text, sql, EDITED_COLUMNS);
    if (!text.length)
        return (struct digest){ "" };
    write_rows(&text, sql_query(sql, "SELECT " NOTE_COLUMNS NOTES_OF_PROFILE, TEXT(id)),
               NOTE_COLUMNS);
    return digest_of_bytes(sink_contents(&text));
}

static void replace_profile(struct sql *from, struct sql *to, const char *id)
{
    if (sql_find(to, "SELECT number FROM profiles WHERE id = ?1", TEXT(id))) {
        rows_count(to, sql_integer(to, 0), -1);
        sql_run(to, "DELETE FROM profiles WHERE id = ?1", TEXT(id));
    }
    sql_find(from, "SELECT " PROFILE_COLUMNS " FROM profiles WHERE id = ?1", TEXT(id));
    sql_count_rows(insert_row(to, &NEW_PROFILES, from, ""));
    sql_find(to, "SELECT number FROM profiles WHERE id = ?1", TEXT(id));
    int64_t number = sql_integer(to, 0);
    rows_index(to, number);
    sql_query(from, "SELECT ?2, " NOTE_COLUMNS NOTES_OF_PROFILE, TEXT(id), INTEGER(number));
    insert_rows(to, &NOTES, from, "");
    sql_run(to,
            "UPDATE counters SET value = greatest(value, (SELECT max(id) FROM notes"
            " WHERE profile = ?1)) WHERE name = 'last note'",
            INTEGER(number));
}

static enum copy_outcome copy_profile(struct sql *from, struct sql *to, const char *id)
{
    struct digest source = fingerprint(from, id), copy = fingerprint(to, id);
    bool was_copied = sql_find(to, "SELECT fingerprint FROM migrated WHERE id = ?1", TEXT(id));
    AUTO(free) char *last = mem_strdup(was_copied ? sql_text(to, 0) : "");
    if (was_copied && !*copy.text)
        return COPY_WAS_DELETED;
    if (strcmp(source.text, last) == 0)
        return COPY_WAS_THERE;
    bool is_same = strcmp(source.text, copy.text) == 0;
    if (!is_same && strcmp(copy.text, last) != 0)
        return COPY_CONFLICTS;
    if (!is_same)
        replace_profile(from, to, id);
    sql_run(to,
            "INSERT INTO migrated VALUES (?1, ?2) ON CONFLICT (id) DO UPDATE SET fingerprint = ?2",
            TEXT(id), TEXT(source.text));
    return is_same ? COPY_WAS_THERE : COPY_DONE;
}

struct error *catalogue_copy_users(struct catalogue *from, struct catalogue *to, const char *digest,
                                   const struct blob_hold *hold, struct copy_report *report)
{
    AUTO(sql_end) struct sql source = sql_begin(from, SQL_READ);
    AUTO(sql_end) struct sql copy = sql_begin(to, SQL_WRITE);
    AUTO(string_list_deinit) string_list ids = { 0 };
    sql_query(&source, "SELECT id FROM profiles WHERE digest = ?1 ORDER BY number", TEXT(digest));
    sql_read_strings(&source, &ids);
    vec_each (id, &ids) {
        enum copy_outcome outcome = copy_profile(&source, &copy, *id);
        report->counts[outcome]++;
        if (outcome == COPY_CONFLICTS)
            vec_push(&report->conflicts, mem_strdup(*id));
    }
    copy_table(&source, &copy, &SYMBOLS, digest, "ON CONFLICT DO NOTHING");
    if (report->counts[COPY_DONE])
        copy_table(&source, &copy, &CONTENT_ROWS, digest, "ON CONFLICT DO NOTHING");
    window_rows_copy(&source, &copy, digest, report);
    objects_claim(&copy, digest, &hold->keys);
    TRY(sql_commit(&source));
    report->needs_bytes =
        sql_find(&copy,
                 "SELECT 1 WHERE " IS_USED("?1") " AND NOT EXISTS (SELECT 1"
                                                 " FROM objects WHERE digest = ?1 AND variant = ''"
                                                 " AND state = 'live')",
                 TEXT(digest));
    return report->needs_bytes ? NULL : sql_commit(&copy);
}

struct error *catalogue_copy_lists(struct catalogue *from, struct catalogue *to)
{
    AUTO(sql_end) struct sql source = sql_begin(from, SQL_READ);
    AUTO(sql_end) struct sql copy = sql_begin(to, SQL_WRITE);
    copy_table(&source, &copy, &TOKENS, NULL,
               "ON CONFLICT (hash) DO UPDATE"
               " SET revoked_ms = coalesce(tokens.revoked_ms, excluded.revoked_ms)");
    copy_table(&source, &copy, &SERIES, NULL, "ON CONFLICT (id)" WIDEN_TIMES("series"));
    copy_table(&source, &copy, &METRICS, NULL,
               "ON CONFLICT (service, name)" WIDEN_TIMES("service_metrics"));
    TRY(sql_commit(&source));
    return sql_commit(&copy);
}
