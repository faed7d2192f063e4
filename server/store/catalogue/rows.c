#include "store/catalogue/rows.h"

#include <stdio.h>
#include <unicase.h>

static json_t *read_object(const struct sql *sql, int column)
{
    json_t *value = json_loads(sql_text(sql, column), 0, NULL);
    return value ? value : json_object();
}

struct content rows_read_content(const struct sql *sql, int column)
{
    struct content content = { 0 };
    snprintf(content.digest.text, sizeof content.digest.text, "%s", sql_text(sql, column));
    snprintf(content.format, sizeof content.format, "%s", sql_text(sql, column + 1));
    return content;
}

struct entry rows_read_entry(const struct sql *sql)
{
    struct entry entry = {
        .content = rows_read_content(sql, 1),
        .name = mem_strdup(sql_text(sql, 3)),
        .labels = read_object(sql, 4),
        .created_ms = sql_integer(sql, 5),
        .size = sql_integer(sql, 6),
        .pinned = sql_integer(sql, 7),
        .trashed_ms = sql_integer(sql, 8),
        .note_count = sql_integer(sql, 9),
        .summary = read_object(sql, 10),
    };
    snprintf(entry.id, sizeof entry.id, "%s", sql_text(sql, 0));
    return entry;
}

void rows_count(struct sql *sql, int64_t number, int change)
{
    if (!sql_change(sql,
                    "UPDATE counters SET value = value + ?2 WHERE name = 'profiles' AND EXISTS"
                    " (SELECT 1 FROM profiles WHERE number = ?1 AND " IS_LIVE ")",
                    INTEGER(number), INTEGER(change)))
        return;
    sql_run(sql,
            "INSERT INTO label_counts SELECT key, value, ?2 FROM labels WHERE profile = ?1"
            " ON CONFLICT (key, value) DO UPDATE SET count = label_counts.count + ?2",
            INTEGER(number), INTEGER(change));
    if (change < 0)
        sql_run(sql, "DELETE FROM label_counts WHERE count = 0");
}

void rows_index(struct sql *sql, int64_t number)
{
    sql_run(sql, "DELETE FROM labels WHERE profile = ?1", INTEGER(number));
    sql_run(sql,
            "INSERT INTO labels SELECT key, value, number FROM profiles, json_each(labels)"
            " WHERE number = ?1",
            INTEGER(number));
    rows_count(sql, number, 1);
}

char *search_fold_case(const char *text)
{
    AUTO(free) char *clean = utf8_mend(slice_of(text));
    size_t length = 0;
    AUTO(free) uint8_t *folded =
        u8_casefold((const uint8_t *)clean, strlen(clean), NULL, UNINORM_NFC, NULL, &length);
    return folded ? mem_strndup((const char *)folded, length) : TAKE(clean);
}
