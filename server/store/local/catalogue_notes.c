// The catalogue's notes.
#include "store/catalogue.h"
#include "store/local/sql.h"

#define THE_PROFILE "(SELECT number FROM profiles WHERE id = ?1 AND trashed_ms IS NULL)"

struct error *catalogue_each_note(struct catalogue *catalogue, const char *id, note_visitor *visit,
                                  void *context)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_READ);
    sql_prepare(&sql, "SELECT id, created_ms, text, author, function, view FROM notes"
                      " WHERE profile = " THE_PROFILE " AND trashed_ms IS NULL ORDER BY id");
    sql_bind_text(&sql, 1, id);
    while (sql_next(&sql)) {
        struct note note = {
            .id = sql_integer(&sql, 0),
            .created_ms = sql_integer(&sql, 1),
            .text = sql_text(&sql, 2),
            .author = sql_text(&sql, 3),
            .function = sql_text(&sql, 4),
            .view = sql_text(&sql, 5),
            .retry_key = "",
        };
        visit(context, &note);
    }
    return sql_commit(&sql);
}

/** Runs a statement that must change a row. */
static struct error *change_one(struct sql *sql, const char *missing)
{
    if (!sql_run(sql))
        sql_fail(sql, error_new(ERROR_NOT_FOUND, "no such %s; it may have been deleted", missing));
    return sql_commit(sql);
}

struct error *catalogue_add_note(struct catalogue *catalogue, const char *id, struct note *note,
                                 bool *is_new)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_WRITE);
    const char *key = note->retry_key ? note->retry_key : "";
    sql_prepare(&sql, "SELECT id, created_ms FROM notes WHERE profile = " THE_PROFILE
                      " AND retry_key = ?2 AND retry_key <> ''");
    sql_bind_text(&sql, 1, id);
    sql_bind_text(&sql, 2, key);
    *is_new = !sql_next(&sql);
    if (!*is_new) {
        note->id = sql_integer(&sql, 0);
        note->created_ms = sql_integer(&sql, 1);
        return sql_commit(&sql);
    }
    note->created_ms = catalogue_now_ms();
    sql_prepare(&sql,
                "INSERT INTO notes (profile, created_ms, text, author, function, view, retry_key)"
                " SELECT number, ?2, ?3, ?4, ?5, ?6, ?7 FROM " THE_PROFILE);
    sql_bind_text(&sql, 1, id);
    sql_bind_integer(&sql, 2, note->created_ms);
    sql_bind_text(&sql, 3, note->text);
    sql_bind_text(&sql, 4, note->author);
    sql_bind_text(&sql, 5, note->function);
    sql_bind_text(&sql, 6, note->view);
    sql_bind_text(&sql, 7, key);
    TRY(change_one(&sql, "profile"));
    note->id = sqlite3_last_insert_rowid(sql.connection->db);
    return NULL;
}

struct error *catalogue_edit_note(struct catalogue *catalogue, const char *id, int64_t note_id,
                                  const char *text)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_WRITE);
    sql_prepare(&sql, "UPDATE notes SET text = ?3 WHERE id = ?2 AND profile = " THE_PROFILE);
    sql_bind_text(&sql, 1, id);
    sql_bind_integer(&sql, 2, note_id);
    sql_bind_text(&sql, 3, text);
    return change_one(&sql, "note");
}

struct error *catalogue_remove_note(struct catalogue *catalogue, const char *id, int64_t note_id)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_WRITE);
    sql_prepare(&sql, "DELETE FROM notes WHERE id = ?2 AND profile = " THE_PROFILE);
    sql_bind_text(&sql, 1, id);
    sql_bind_integer(&sql, 2, note_id);
    return change_one(&sql, "note");
}

struct error *catalogue_set_note_trashed(struct catalogue *catalogue, const char *id,
                                         int64_t note_id, bool trashed)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_WRITE);
    sql_prepare(&sql, "UPDATE notes SET trashed_ms = CASE WHEN ?3 THEN coalesce(trashed_ms, ?3) "
                      "END WHERE id = ?2 AND profile = " THE_PROFILE);
    sql_bind_text(&sql, 1, id);
    sql_bind_integer(&sql, 2, note_id);
    sql_bind_integer(&sql, 3, trashed ? catalogue_now_ms() : 0);
    return change_one(&sql, "note");
}
