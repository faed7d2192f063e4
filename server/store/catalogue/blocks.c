// Finding stored blocks, replacing them with roll-ups, and letting them go.
#include "store/catalogue/objects.h"
#include "store/catalogue/rows.h"
#include "store/catalogue/window_rows.h"

// A span is rolled up once its last windows have had time to arrive, and late ones have paused.
enum { GRACE_SECONDS = 30, QUIET_MS = 2000 };

#define THIS_WORK " WHERE service = ?1 AND level = ?2 AND start = ?3 AND token = ?4"
#define WORK_VALUES(work)                                                                          \
    TEXT((work)->service), INTEGER((work)->level), INTEGER((work)->start), INTEGER((work)->token)

void block_list_deinit(block_list *blocks)
{
    vec_each (block, blocks)
        free(block->keys);
    vec_deinit(blocks);
}

void roll_up_deinit(struct roll_up *work)
{
    free(work->service);
    block_list_deinit(&work->inputs);
}

struct stored_block window_rows_read_block(const struct sql *sql)
{
    struct stored_block block = { .first_byte = sql_integer(sql, 0),
                                  .size = sql_integer(sql, 1),
                                  .level = sql_integer(sql, 2),
                                  .start = sql_integer(sql, 3),
                                  .source = sql_integer(sql, 4) };
    strncpy(block.digest.text, sql_text(sql, 5), sizeof block.digest.text - 1);
    return block;
}

void window_rows_insert(struct sql *sql, const char *service, const struct stored_block *block)
{
    sql_run(sql, "INSERT INTO blocks VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)", TEXT(service),
            INTEGER(block->level), INTEGER(block->start), INTEGER(block->source),
            TEXT(block->digest.text), INTEGER(block->first_byte), INTEGER(block->size),
            TEXT(block->keys ?: ""));
}

void window_rows_touch(struct sql *sql, const char *service, int64_t time)
{
    enum { TOKEN_BYTES = 7 };
    char digits[2 * TOKEN_BYTES + 1];
    uint64_t token = 0;
    sql_fail(sql, hex_random(TOKEN_BYTES, digits));
    if (sql->error || !slice_take_hex(&(struct slice){ digits, sizeof digits - 1 }, &token))
        return;
    int64_t now_ms = catalogue_now_ms();
    for (enum series_level level = LEVEL_FINE; level < LEVEL_COUNT; level++) {
        int64_t start = round_down(time, LEVELS[level].span);
        int64_t due_ms = (start + LEVELS[level].span + GRACE_SECONDS) * 1000;
        sql_run(sql,
                "INSERT INTO roll_ups VALUES (?1, ?2, ?3, ?4, ?5)"
                " ON CONFLICT (service, level, start) DO UPDATE SET token = ?4, due_ms = ?5",
                TEXT(service), INTEGER(level), INTEGER(start), INTEGER((int64_t)token),
                INTEGER(MAX(due_ms, now_ms + QUIET_MS)));
        if (level > LEVEL_FINE)
            sql_run(sql, RETIRE_BLOCKS " WHERE service = ?2 AND level = ?3 AND start = ?4",
                    INTEGER(now_ms / 1000), TEXT(service), INTEGER(level), INTEGER(start));
    }
}

void window_rows_claim(struct sql *sql, const char *digest, const struct blob_hold *hold)
{
    objects_claim(sql, digest, &hold->keys);
    sql_run(sql, "DELETE FROM loose WHERE digest = ?1 AND " IS_USED("?1"), TEXT(digest));
}

struct search {
    struct sql *sql;
    const char *service;
    bool wants_keys;
};

#define BLOCK_ROWS(keys)                                                                           \
    "SELECT " BLOCK_COLUMNS ", " keys " FROM blocks WHERE service = ?1 AND level = ?2"             \
    " AND start >= ?3 AND start < ?4 ORDER BY start, source, digest, first_byte"

static void read_level(const struct search *search, enum series_level level, int64_t from,
                       int64_t until, block_list *out)
{
    sql_query(search->sql, search->wants_keys ? BLOCK_ROWS("window_keys") : BLOCK_ROWS("''"),
              TEXT(search->service), INTEGER(level), INTEGER(from), INTEGER(until));
    while (sql_next(search->sql)) {
        vec_push(out, window_rows_read_block(search->sql));
        vec_last(out).keys = search->wants_keys ? mem_strdup(sql_text(search->sql, 6)) : NULL;
    }
}

// NOLINTNEXTLINE(misc-no-recursion): each call is a level lower.
static void find_blocks(const struct search *search, int64_t from, int64_t until,
                        enum series_level level, block_list *out)
{
    int64_t span = LEVELS[level].span;
    if (from >= until)
        return;
    if (level <= LEVEL_FINE) {
        read_level(search, LEVEL_FINE, round_down(from, span), until, out);
        read_level(search, LEVEL_RAW, from, until, out);
        return;
    }
    size_t first = out->count;
    if (until - from >= span)
        read_level(search, level, from, until - span + 1, out);
    for (size_t i = first, end = out->count; i < end; i++) {
        int64_t start = out->at[i].start;
        find_blocks(search, from, start, level - 1, out);
        from = start + span;
    }
    find_blocks(search, from, until, level - 1, out);
}

struct error *windows_find_blocks(struct catalogue *catalogue, const char *service, int64_t from,
                                  int64_t until, enum series_level highest, block_list *out)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_READ);
    find_blocks(&(struct search){ &sql, service, false }, from, until, highest, out);
    return sql_commit(&sql);
}

/** A level waits for the one below it, from which it is made far sooner than from windows. */
static bool find_due(struct sql *sql)
{
    for (enum series_level level = LEVEL_FINE; level < LEVEL_COUNT; level++)
        if (sql_find(sql,
                     "SELECT service, level, start, token FROM roll_ups AS due WHERE level = ?1"
                     " AND due_ms <= ?2 AND NOT EXISTS (SELECT 1 FROM roll_ups"
                     " WHERE service = due.service AND level = ?1 - 1 AND start >= due.start"
                     " AND start < due.start + ?3) ORDER BY start DESC LIMIT 1",
                     INTEGER(level), INTEGER(catalogue_now_ms()), INTEGER(LEVELS[level].span)))
            return true;
    return false;
}

struct error *roll_up_count_due(struct catalogue *catalogue, int64_t *count)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_LOOK_UP);
    int64_t now = catalogue_now_ms() / 1000;
    sql_query(&sql, "SELECT level, start FROM roll_ups WHERE level BETWEEN ?1 AND ?2",
              INTEGER(LEVEL_FINE), INTEGER(LEVEL_COUNT - 1));
    for (*count = 0; sql_next(&sql);)
        *count += sql_integer(&sql, 1) + LEVELS[sql_integer(&sql, 0)].span + GRACE_SECONDS <= now;
    return sql_commit(&sql);
}

static void postpone(struct sql *sql, const struct roll_up *work, int64_t seconds)
{
    sql_run(sql, "UPDATE roll_ups SET due_ms = ?5" THIS_WORK, WORK_VALUES(work),
            INTEGER(catalogue_now_ms() + seconds * 1000));
}

struct error *roll_up_claim(struct catalogue *catalogue, int64_t seconds, struct roll_up *out)
{
    AUTO(sql_end) struct sql look = sql_begin(catalogue, SQL_LOOK_UP);
    bool is_any_due = sql_run(&look, "SELECT 1 FROM roll_ups WHERE due_ms <= ?1 LIMIT 1",
                              INTEGER(catalogue_now_ms()));
    TRY(sql_commit(&look));
    if (!is_any_due)
        return NULL;
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_WRITE);
    if (!find_due(&sql))
        return sql_commit(&sql);
    *out = (struct roll_up){ mem_strdup(sql_text(&sql, 0)), (enum series_level)sql_integer(&sql, 1),
                             sql_integer(&sql, 2), sql_integer(&sql, 3), .inputs = { 0 } };
    postpone(&sql, out, seconds);
    find_blocks(&(struct search){ &sql, out->service, out->level == LEVEL_FINE }, out->start,
                out->start + LEVELS[out->level].span, out->level - 1, &out->inputs);
    return sql_commit(&sql);
}

struct error *roll_up_postpone(struct catalogue *catalogue, const struct roll_up *work,
                               int64_t seconds)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_WRITE);
    postpone(&sql, work, seconds);
    return sql_commit(&sql);
}

struct error *roll_up_finish(struct catalogue *catalogue, const struct roll_up *work,
                             const block_list *outputs, const struct blob_hold *hold)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_WRITE);
    bool is_current = sql_change(&sql, "DELETE FROM roll_ups" THIS_WORK, WORK_VALUES(work));
    if (!outputs->count)
        return sql_commit(&sql);
    if (is_current && work->level == LEVEL_FINE)
        sql_run(&sql,
                RETIRE_BLOCKS " WHERE service = ?2 AND level IN (0, 1) AND start >= ?3"
                              " AND start < ?4",
                INTEGER(catalogue_now_ms() / 1000), TEXT(work->service), INTEGER(work->start),
                INTEGER(work->start + LEVELS[LEVEL_FINE].span));
    for (size_t i = 0; is_current && i < outputs->count; i++)
        window_rows_insert(&sql, work->service, &outputs->at[i]);
    window_rows_claim(&sql, outputs->at->digest.text, hold);
    return sql_commit(&sql);
}

#define IS_REPLACED "service = '' AND level = -1 AND start < ?1"
// Naming every service and level lets the index find them.
#define IS_EXPIRED                                                                                 \
    "service IN (SELECT service FROM service_metrics) AND level IN (0, 1, 2, 3, 4, 5)"             \
    " AND start < ?2"

// A roll-up goes as soon as any of its windows do, and lower levels answer for the rest.
struct error *windows_expire(struct catalogue *catalogue, int64_t oldest, int64_t replaced_before)
{
    int64_t edge = round_down(oldest, LEVELS[LEVEL_FINE].span);
    AUTO(sql_end) struct sql look = sql_begin(catalogue, SQL_LOOK_UP);
    bool has_work = sql_run(&look,
                            "SELECT 1 WHERE EXISTS (SELECT 1 FROM blocks WHERE " IS_REPLACED ")"
                            " OR EXISTS (SELECT 1 FROM blocks WHERE " IS_EXPIRED ")"
                            " OR EXISTS (SELECT 1 FROM service_metrics WHERE latest <= ?2)",
                            INTEGER(replaced_before), INTEGER(edge));
    TRY(sql_commit(&look));
    if (!has_work)
        return NULL;
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_WRITE);
    sql_run(&sql, RETIRE_BLOCKS " WHERE " IS_EXPIRED, INTEGER(catalogue_now_ms() / 1000),
            INTEGER(edge));
    sql_run(&sql, "DELETE FROM roll_ups WHERE start < ?1", INTEGER(edge));
    sql_run(&sql, "DELETE FROM series WHERE latest <= ?1", INTEGER(edge));
    sql_run(&sql, "DELETE FROM service_metrics WHERE latest <= ?1", INTEGER(edge));
    sql_run(&sql,
            "INSERT INTO loose SELECT DISTINCT digest FROM blocks WHERE " IS_REPLACED
            " ON CONFLICT DO NOTHING",
            INTEGER(replaced_before));
    sql_run(&sql, "DELETE FROM blocks WHERE " IS_REPLACED, INTEGER(replaced_before));
    return sql_commit(&sql);
}
