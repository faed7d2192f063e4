// The catalogue's notes.
#include "store/catalogue/rows.h"

#define PROFILE_NUMBER "(SELECT number FROM profiles WHERE id = ?1 AND " IS_LIVE ")"
#define THE_NOTE " WHERE profile = " PROFILE_NUMBER " AND id = ?2"

struct error *catalogue_each_note(struct catalogue *catalogue, const char *id, note_visitor *visit,
                                  void *context)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_LOOK_UP);
    sql_query(&sql,
              "SELECT id, created_ms, text, author, function, view, retry_key FROM notes"
              " WHERE profile = " PROFILE_NUMBER " AND " IS_LIVE " ORDER BY id",
              TEXT(id));
    while (sql_next(&sql)) {
        struct note note = {
            .id = sql_integer(&sql, 0),
            .created_ms = sql_integer(&sql, 1),
            .text = sql_text(&sql, 2),
            .author = sql_text(&sql, 3),
            .function = sql_text(&sql, 4),
            .view = sql_text(&sql, 5),
            .retry_key = sql_text(&sql, 6),
        };
        visit(context, &note);
    }
    return sql_commit(&sql);
}

/** Commits a statement that must change a row. */
static struct error *change_one(struct sql *sql, const char *missing)
{
    if (!sql_count_changes(sql))
        sql_fail(sql, error_new(ERROR_NOT_FOUND, "no such %s; it may have been deleted", missing));
    return sql_commit(sql);
}

struct error *catalogue_add_note(struct catalogue *catalogue, const char *id, struct note *note,
                                 bool *is_new)
{
    const char *key = note->retry_key ? note->retry_key : "";
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_WRITE);
    *is_new = !*key || !sql_find(&sql,
                                 "SELECT id, created_ms FROM notes"
                                 " WHERE profile = " PROFILE_NUMBER " AND retry_key = ?2",
                                 TEXT(id), TEXT(key));
    if (*is_new) {
        sql_run(&sql, "UPDATE counters SET value = value + 1 WHERE name = 'last note'");
        sql_find(&sql, "SELECT value FROM counters WHERE name = 'last note'");
    }
    note->id = sql_integer(&sql, 0);
    note->created_ms = *is_new ? catalogue_now_ms() : sql_integer(&sql, 1);
    if (!*is_new)
        return sql_commit(&sql);
    sql_query(&sql,
              "INSERT INTO notes (profile, id, created_ms, text, author, function, view, retry_key)"
              " SELECT number, ?2, ?3, ?4, ?5, ?6, ?7, ?8 FROM " PROFILE_NUMBER " AS found",
              TEXT(id), INTEGER(note->id), INTEGER(note->created_ms), TEXT(note->text),
              TEXT(note->author), TEXT(note->function), TEXT(note->view), TEXT(key));
    return change_one(&sql, "profile");
}

struct error *catalogue_edit_note(struct catalogue *catalogue, const char *id, int64_t note_id,
                                  const char *text)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_WRITE);
    sql_query(&sql, "UPDATE notes SET text = ?3" THE_NOTE " AND " IS_LIVE, TEXT(id),
              INTEGER(note_id), TEXT(text));
    return change_one(&sql, "note");
}

struct error *catalogue_set_note_trashed(struct catalogue *catalogue, const char *id,
                                         int64_t note_id, bool trashed)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_WRITE);
    sql_query(
        &sql,
        "UPDATE notes SET trashed_ms = CASE WHEN ?3 > 0 THEN coalesce(trashed_ms, ?3) END" THE_NOTE,
        TEXT(id), INTEGER(note_id), INTEGER(trashed ? catalogue_now_ms() : 0));
    return change_one(&sql, "note");
}

struct error *catalogue_remove_note(struct catalogue *catalogue, const char *id, int64_t note_id)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_WRITE);
    sql_query(&sql, "DELETE FROM notes" THE_NOTE, TEXT(id), INTEGER(note_id));
    return change_one(&sql, "note");
}
