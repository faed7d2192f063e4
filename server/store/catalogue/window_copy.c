// Migrating blocks of windows, so that each window is in the shared store once.
#include "store/catalogue/rows.h"
#include "store/catalogue/window_rows.h"

/** Adds a block's keys to a set. */
static void add_keys(json_t *set, const char *keys)
{
    for (struct slice rest = slice_of(keys), key; (key = slice_take_word(&rest)).length;) {
        AUTO(free) char *text = mem_strndup(key.at, key.length);
        json_object_set_new(set, text, json_true());
    }
}

struct overlap {
    size_t inside, outside;
};

/** How many of a block's keys a set has. */
static struct overlap overlap_of(const json_t *set, const char *keys)
{
    struct overlap overlap = { 0 };
    for (struct slice rest = slice_of(keys), key; (key = slice_take_word(&rest)).length;) {
        AUTO(free) char *text = mem_strndup(key.at, key.length);
        ++*(json_object_get(set, text) ? &overlap.inside : &overlap.outside);
    }
    return overlap;
}

/** Appends the raw and fine blocks of the span that holds the time, with their keys. */
static void read_span(struct sql *sql, const char *service, int64_t time, block_list *out)
{
    int64_t start = round_down(time, LEVELS[LEVEL_FINE].span);
    sql_query(sql,
              "SELECT " BLOCK_COLUMNS ", window_keys FROM blocks WHERE service = ?1"
              " AND level IN (0, 1) AND start >= ?2 AND start < ?3",
              TEXT(service), INTEGER(start), INTEGER(start + LEVELS[LEVEL_FINE].span));
    while (sql_next(sql)) {
        vec_push(out, window_rows_read_block(sql));
        vec_last(out).keys = mem_strdup(sql_text(sql, 6));
    }
}

/**
 * A span may have been copied in part, and then grown and been rolled up. Its earlier copies give
 * way to its fine blocks, which all lie in one blob, unless a copy holds other windows too.
 */
static void retire_earlier_copies(struct sql *from, struct sql *to, const char *service,
                                  const char *digest)
{
    AUTO(json_decref) json_t *coming = json_object();
    int64_t start = 0;
    sql_query(
        from,
        "SELECT start, window_keys FROM blocks WHERE digest = ?1 AND level = 1 AND service = ?2",
        TEXT(digest), TEXT(service));
    while (sql_next(from)) {
        start = sql_integer(from, 0);
        add_keys(coming, sql_text(from, 1));
    }
    AUTO(block_list_deinit) block_list present = { 0 };
    read_span(to, service, start, &present);
    size_t copied = 0;
    vec_each (block, &present) {
        struct overlap overlap = overlap_of(coming, block->keys);
        if (overlap.inside && overlap.outside)
            return;
        copied += overlap.inside;
    }
    vec_each (block, &present)
        if (copied < json_object_size(coming) && overlap_of(coming, block->keys).inside)
            sql_run(to, RETIRE_BLOCKS " WHERE digest = ?2 AND first_byte = ?3 AND service = ?4",
                    INTEGER(catalogue_now_ms() / 1000), TEXT(block->digest.text),
                    INTEGER(block->first_byte), TEXT(service));
}

void window_rows_copy(struct sql *from, struct sql *to, const char *digest,
                      struct copy_report *report)
{
    AUTO(string_list_deinit) string_list services = { 0 };
    sql_query(from, "SELECT DISTINCT service FROM blocks WHERE digest = ?1 AND level = 1",
              TEXT(digest));
    sql_read_strings(from, &services);
    vec_each (service, &services)
        retire_earlier_copies(from, to, *service, digest);
    sql_query(from,
              "SELECT " BLOCK_COLUMNS ", window_keys, service FROM blocks"
              " WHERE digest = ?1 AND level IN (0, 1)",
              TEXT(digest));
    while (sql_next(from)) {
        struct stored_block block = window_rows_read_block(from);
        const char *service = sql_text(from, 7);
        AUTO(free) char *keys = block.keys = mem_strdup(sql_text(from, 6));
        AUTO(block_list_deinit) block_list present = { 0 };
        AUTO(json_decref) json_t *known = json_object();
        read_span(to, service, block.start, &present);
        vec_each (other, &present)
            add_keys(known, other->keys);
        struct overlap overlap = overlap_of(known, keys);
        if (overlap.inside) {
            report->windows_left += (int64_t)overlap.outside; // A block cannot be split here.
            continue;
        }
        window_rows_insert(to, service, &block);
        window_rows_touch(to, service, block.start);
    }
}
