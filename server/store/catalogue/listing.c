// Searching and listing the catalogue's entries.
#include <inttypes.h>

#include "fireside/base/sink.h"
#include "store/catalogue/rows.h"

enum {
    /** In a larger library, people are not kept waiting while every match is counted. */
    MAX_COUNTED_PROFILES = 10000,
    /** Longer than any name, label or command, and shorter than SQLite's limit on a pattern. */
    MAX_WORD_BYTES = 10000,
};

#define COMMONEST_FIRST " ORDER BY 3 DESC, 1, 2 LIMIT 30"

/** What follows WHERE in a query of `profiles`, and the values of its parameters. */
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

/** Appends the text, and then the value as a parameter. */
static void condition_add(struct condition *condition, const char *text, struct slice value)
{
    vec_push(&condition->values, mem_strndup(value.at, value.length));
    sink_printf(&condition->text, "%s ?%zu", text, condition->values.count);
}

static void require_word(struct condition *condition, struct slice word)
{
    AUTO(sink_deinit) struct sink pattern = { 0 };
    sink_char(&pattern, '%');
    for (size_t i = 0; i < MIN(word.length, MAX_WORD_BYTES); i++) {
        if (strchr("%_\\", word.at[i]))
            sink_char(&pattern, '\\');
        sink_char(&pattern, word.at[i]);
    }
    sink_char(&pattern, '%');
    condition_add(condition, " AND search LIKE", sink_contents(&pattern));
    // In PostgreSQL a second backslash would be needed or not, depending on a setting.
    condition_add(condition, " ESCAPE", SLICE("\\"));
}

static void condition_of_filter(const struct entry_filter *filter, struct condition *out)
{
    sink_text(&out->text, filter->trashed ? "trashed_ms IS NOT NULL" : IS_LIVE);
    if (filter->name)
        condition_add(out, " AND name =", slice_of(filter->name));
    vec_each (label, &filter->labels) {
        struct slice value = slice_of(*label);
        condition_add(out, " AND number IN (SELECT profile FROM labels WHERE key =",
                      slice_take_until(&value, '='));
        if (strchr(*label, '='))
            condition_add(out, " AND value =", value);
        sink_char(&out->text, ')');
    }
    AUTO(free) char *folded = search_fold_case(filter->search ? filter->search : "");
    struct slice words = slice_of(folded);
    for (struct slice word; (word = slice_take_word(&words)).length;)
        require_word(out, word);
}

static struct sql *query_where(struct sql *sql, const char *head, const struct condition *condition,
                               const char *tail)
{
    AUTO(free) char *text =
        mem_format("%s WHERE %.*s%s", head, SLICE_ARGS(sink_contents(&condition->text)), tail);
    AUTO(vec_deinit) VEC(struct sql_value) values = { 0 };
    vec_each (value, &condition->values)
        vec_push(&values, TEXT(*value));
    return sql_start(sql, text, values.at, values.count);
}

/** The columns are worked out only for the page's rows, and not for those that it skips. */
static struct sql *query_page(struct sql *sql, const char *columns,
                              const struct condition *condition, const struct entry_filter *filter)
{
    static const char *const keys[ENTRY_ORDER_COUNT] = {
        [ORDER_CREATED] = "created_ms",
        [ORDER_NAME] = "lower(name)",
        [ORDER_SIZE] = "size",
    };
    const char *direction = filter->descending || filter->trashed ? "DESC" : "ASC";
    AUTO(free) char *order =
        mem_format(" ORDER BY %s %s, number %s",
                   filter->trashed ? "trashed_ms" : keys[filter->order], direction, direction);
    AUTO(free) char *head = mem_format("SELECT %s FROM (SELECT * FROM profiles", columns);
    AUTO(free) char *tail = mem_format("%s LIMIT %" PRId64 " OFFSET %" PRId64 ") AS profiles%s",
                                       order, filter->limit, filter->offset, order);
    return query_where(sql, head, condition, tail);
}

static int64_t count_library(struct sql *sql)
{
    sql_find(sql, "SELECT value FROM counters WHERE name = 'profiles'");
    return sql_integer(sql, 0);
}

static bool is_whole_library(const struct entry_filter *filter, const struct condition *condition)
{
    return !filter->trashed && !condition->values.count;
}

static int64_t count_matches(struct sql *sql, const struct entry_filter *filter,
                             const struct condition *condition)
{
    if (is_whole_library(filter, condition))
        return count_library(sql);
    sql_next(query_where(sql, "SELECT count(*) FROM profiles", condition, ""));
    return sql_integer(sql, 0);
}

static void read_page(struct sql *sql, const struct entry_filter *filter,
                      const struct condition *condition, struct entry_list *out)
{
    query_page(sql, ENTRY_COLUMNS, condition, filter);
    while (sql_next(sql))
        vec_push(&out->entries, rows_read_entry(sql));
}

static void list_and_count(struct sql *sql, const struct entry_filter *filter,
                           const struct condition *condition, struct entry_list *out)
{
    read_page(sql, filter, condition, out);
    bool is_all = !filter->offset && (int64_t)out->entries.count < filter->limit;
    out->total = is_all ? (int64_t)out->entries.count : count_matches(sql, filter, condition);
}

struct error *catalogue_list(struct catalogue *catalogue, const struct entry_filter *filter,
                             struct entry_list *out)
{
    AUTO(condition_deinit) struct condition condition = { 0 };
    condition_of_filter(filter, &condition);
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_READ);
    list_and_count(&sql, filter, &condition, out);
    return sql_commit(&sql);
}

static json_t *read_labels(struct sql *sql)
{
    json_t *labels = json_array();
    while (sql_next(sql))
        json_array_append_new(labels, json_pack("{ss ss sI}", "key", sql_text(sql, 0), "value",
                                                sql_text(sql, 1), "count", sql_integer(sql, 2)));
    return labels;
}

static json_t *common_labels(struct sql *sql, const struct condition *condition)
{
    return read_labels(query_where(
        sql,
        "SELECT key, value, count(*) FROM labels WHERE profile IN (SELECT number FROM profiles",
        condition, ") GROUP BY key, value" COMMONEST_FIRST));
}

/** Reads the page and one entry more, which says whether there is another page. */
static json_t *browse_without_counting(struct sql *sql, const struct entry_filter *filter,
                                       const struct condition *condition, struct entry_list *out)
{
    struct entry_filter longer = *filter;
    longer.limit++;
    read_page(sql, &longer, condition, out);
    int64_t count = (int64_t)out->entries.count;
    out->total =
        count || !filter->offset ? filter->offset + count : count_matches(sql, filter, condition);
    out->has_more = count > filter->limit;
    if (out->has_more)
        entry_deinit(&vec_pop(&out->entries));

    AUTO(condition_deinit) struct condition shown = { 0 };
    vec_each (entry, &out->entries)
        condition_add(&shown, entry == out->entries.at ? "id IN (" : ",", slice_of(entry->id));
    sink_char(&shown.text, ')');
    json_t *labels = count ? common_labels(sql, &shown) : json_array(), *label;
    size_t index;
    if (out->has_more || filter->offset)
        json_array_foreach (labels, index, label)
            json_object_del(label, "count");
    return labels;
}

struct error *catalogue_browse(struct catalogue *catalogue, const struct entry_filter *filter,
                               struct entry_list *out, json_t **labels)
{
    AUTO(condition_deinit) struct condition condition = { 0 };
    condition_of_filter(filter, &condition);
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_READ);
    if (is_whole_library(filter, &condition)) {
        list_and_count(&sql, filter, &condition, out);
        *labels = read_labels(
            sql_query(&sql, "SELECT key, value, count FROM label_counts" COMMONEST_FIRST));
    } else if (count_library(&sql) <= MAX_COUNTED_PROFILES) {
        list_and_count(&sql, filter, &condition, out);
        *labels = common_labels(&sql, &condition);
    } else {
        *labels = browse_without_counting(&sql, filter, &condition, out);
    }
    return sql_commit(&sql);
}

struct error *catalogue_each_costs(struct catalogue *catalogue, const struct entry_filter *filter,
                                   costs_visitor *visit, void *context, int64_t *total)
{
    AUTO(condition_deinit) struct condition condition = { 0 };
    condition_of_filter(filter, &condition);
    struct entry_filter newest = { .descending = true, .limit = filter->limit };
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_READ);
    query_page(&sql, "id, name, labels, created_ms, digest, format, " CONTENTS("costs"), &condition,
               &newest);
    for (*total = 0; sql_next(&sql); ++*total)
        visit(context, &(struct entry_costs){ sql_text(&sql, 0), sql_text(&sql, 1),
                                              sql_text(&sql, 2), sql_integer(&sql, 3),
                                              rows_read_content(&sql, 4), sql_text(&sql, 6) });
    if (*total == filter->limit)
        *total = count_matches(&sql, filter, &condition);
    return sql_commit(&sql);
}
