// The catalogue as an SQLite file: its schema, its migrations, and copies of it.
#include <endian.h>
#include <fcntl.h>
#include <unistd.h>

#include "store/catalogue.h"
#include "store/catalogue/rows.h"
#include "store/catalogue/window_rows.h"
#include "store/files.h"
#include "store/local/sqlite.h"

enum { USER_VERSION_OFFSET = 60 };

// Step N takes version N to N + 1. To change the schema, add a step here and in postgres/schema.c,
// and a fixture of the new version; never edit a released step. catalogue/rows.h describes it.
static const char *const migrations[SQL_SCHEMA_VERSION] = {
    "CREATE TABLE profiles ("
    "  number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE,"
    "  digest TEXT NOT NULL, format TEXT NOT NULL, size INTEGER NOT NULL,"
    "  created_ms INTEGER NOT NULL, trashed_ms INTEGER, pinned INTEGER NOT NULL DEFAULT 0,"
    "  name TEXT NOT NULL, labels TEXT NOT NULL, about TEXT NOT NULL, summary TEXT NOT NULL);"
    "CREATE INDEX profiles_by_digest ON profiles (digest);"
    "CREATE INDEX profiles_by_created ON profiles (trashed_ms, created_ms);"
    "CREATE INDEX profiles_by_name ON profiles (trashed_ms, name COLLATE NOCASE);"
    "CREATE INDEX profiles_by_size ON profiles (trashed_ms, size);"

    // An index of profiles.labels, for the profiles that are not in the trash.
    "CREATE TABLE labels ("
    "  key TEXT NOT NULL, value TEXT NOT NULL,"
    "  profile INTEGER NOT NULL REFERENCES profiles ON DELETE CASCADE,"
    "  PRIMARY KEY (key, value, profile)) WITHOUT ROWID;"
    "CREATE INDEX labels_by_profile ON labels (profile);"

    "CREATE TABLE notes ("
    "  id INTEGER PRIMARY KEY AUTOINCREMENT,"
    "  profile INTEGER NOT NULL REFERENCES profiles ON DELETE CASCADE,"
    "  created_ms INTEGER NOT NULL, text TEXT NOT NULL, author TEXT NOT NULL,"
    "  function TEXT NOT NULL, view TEXT NOT NULL);"
    "CREATE INDEX notes_by_profile ON notes (profile);"

    "CREATE TABLE loose (digest TEXT PRIMARY KEY) WITHOUT ROWID;"
    "CREATE TRIGGER loosen AFTER DELETE ON profiles"
    "  WHEN NOT EXISTS (SELECT 1 FROM profiles WHERE digest = old.digest)"
    "  BEGIN INSERT OR IGNORE INTO loose VALUES (old.digest); END;",

    "DROP TRIGGER loosen;"
    "CREATE TABLE contents ("
    "  digest TEXT NOT NULL, format TEXT NOT NULL, summary TEXT NOT NULL, costs TEXT NOT NULL,"
    "  PRIMARY KEY (digest, format));"
    "REPLACE INTO contents SELECT digest, format, summary, '' FROM profiles ORDER BY number;"
    "ALTER TABLE profiles RENAME summary TO search;" // SQLite 3.34 cannot drop a column.
    "UPDATE profiles SET search = fold_case(name || ' ' || about || coalesce("
    "  (SELECT group_concat(' ' || key || '=' || value, '') FROM json_each(labels)), ''));"

    "DROP INDEX profiles_by_digest; DROP INDEX profiles_by_created;"
    "DROP INDEX profiles_by_name; DROP INDEX profiles_by_size;" PROFILES_INDEXES

    "INSERT OR IGNORE INTO labels SELECT key, value, number FROM profiles, json_each(labels)"
    "  WHERE trashed_ms IS NOT NULL;"
    "CREATE TABLE label_counts ("
    "  key TEXT NOT NULL, value TEXT NOT NULL, count INTEGER NOT NULL,"
    "  PRIMARY KEY (key, value)) WITHOUT ROWID;"
    "CREATE INDEX label_counts_by_count ON label_counts (count DESC, key, value);"
    "INSERT INTO label_counts SELECT key, value, count(*) FROM labels"
    "  JOIN profiles ON number = profile WHERE trashed_ms IS NULL GROUP BY key, value;"
    "CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;"
    "INSERT INTO counters VALUES"
    "  ('profiles', (SELECT count(*) FROM profiles WHERE trashed_ms IS NULL)),"
    "  ('last note', coalesce((SELECT seq FROM sqlite_sequence WHERE name = 'notes'), 0));"

    "ALTER TABLE notes ADD retry_key TEXT NOT NULL DEFAULT '';"
    "ALTER TABLE notes ADD trashed_ms INTEGER;"
    "CREATE INDEX notes_in_trash ON notes (trashed_ms) WHERE trashed_ms IS NOT NULL;"

    "CREATE TABLE symbols ("
    "  build_id TEXT NOT NULL, digest TEXT NOT NULL, PRIMARY KEY (build_id, digest)) WITHOUT ROWID;"
    "CREATE INDEX symbols_by_digest ON symbols (digest);"
    "CREATE TABLE tokens ("
    "  hash TEXT PRIMARY KEY, name TEXT NOT NULL, role TEXT NOT NULL,"
    "  created_ms INTEGER NOT NULL, revoked_ms INTEGER) WITHOUT ROWID;"
    "CREATE TABLE sessions ("
    "  hash TEXT PRIMARY KEY, token TEXT REFERENCES tokens, expires_ms INTEGER NOT NULL)"
    "  WITHOUT ROWID;" WINDOW_TABLES("TEXT NOT NULL"),
};

// SQLite writes beside a file even to read it, so the version is first read from the file's header.
static struct error *check_header(const char *path, enum catalogue_mode mode)
{
    int create = mode == CATALOGUE_UPGRADE ? O_CREAT : 0;
    AUTO(close) int fd = open(path, O_RDONLY | O_CLOEXEC | create, 0600);
    if (fd < 0)
        return store_error("cannot open its catalogue");
    char magic[16];
    uint32_t version;
    if (pread(fd, magic, sizeof magic, 0) != sizeof magic ||
        memcmp(magic, "SQLite format 3", sizeof magic) != 0 ||
        pread(fd, &version, sizeof version, USER_VERSION_OFFSET) != sizeof version)
        return NULL; // It is new, or SQLite will say what is wrong with it.
    return sql_check_version(be32toh(version));
}

static int64_t read_version(struct sql *sql)
{
    int64_t version = sql_find(sql, "PRAGMA user_version") ? sql_integer(sql, 0) : 0;
    struct error *error = sql_check_version(version);
    if (error)
        sqlite3_db_config(sql->connection->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    sql_fail(sql, error);
    return version;
}

static void fold_case(sqlite3_context *call, __attribute__((unused)) int count,
                      sqlite3_value **arguments)
{
    const char *text = (const char *)sqlite3_value_text(arguments[0]);
    sqlite3_result_text(call, search_fold_case(text ? text : ""), -1, free);
}

static void migrate(struct sql *sql)
{
    sqlite3_create_function(sql->connection->handle, "fold_case", 1, SQLITE_UTF8, NULL, fold_case,
                            NULL, NULL);
    sql_script(sql, "BEGIN IMMEDIATE");
    // Another process may have migrated it meanwhile.
    for (int64_t step = read_version(sql); !sql->error && step < SQL_SCHEMA_VERSION; step++)
        sql_script(sql, migrations[step]);
    AUTO(free) char *stamp = mem_format(
        "PRAGMA user_version = %d; COMMIT; PRAGMA wal_checkpoint(TRUNCATE)", SQL_SCHEMA_VERSION);
    sql_script(sql, stamp);
    sql->catalogue->version = SQL_SCHEMA_VERSION;
}

static struct error *prepare_schema(struct catalogue *catalogue, enum catalogue_mode mode)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_BARE);
    catalogue->version = read_version(&sql);
    if (mode == CATALOGUE_AS_IS)
        return sql_commit(&sql);
    sql_script(&sql, mode == CATALOGUE_TEMPORARY ? "PRAGMA journal_mode = MEMORY"
                                                 : "PRAGMA journal_mode = WAL");
    if (!sql.error && catalogue->version < SQL_SCHEMA_VERSION)
        migrate(&sql);
    return sql_commit(&sql);
}

struct error *catalogue_open_file(const char *path, enum catalogue_mode mode,
                                  struct catalogue **out)
{
    TRY(check_header(path, mode));
    AUTO(catalogue_close) struct catalogue *catalogue = sql_open(&sqlite_driver, path);
    TRY(prepare_schema(catalogue, mode));
    *out = TAKE(catalogue);
    return NULL;
}

struct error *catalogue_verify_file(struct catalogue *catalogue)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_SCAN);
    if (sql_find(&sql, "PRAGMA integrity_check(1)") && strcmp(sql_text(&sql, 0), "ok") != 0)
        return error_new(ERROR_SYSTEM, "the catalogue is damaged (%s); restore a backup",
                         sql_text(&sql, 0));
    return sql_commit(&sql);
}

struct error *catalogue_snapshot(struct catalogue *catalogue, const char *path)
{
    if (catalogue->driver != &sqlite_driver) {
        AUTO(catalogue_close) struct catalogue *copy = NULL;
        TRY(catalogue_open_file(path, CATALOGUE_TEMPORARY, &copy));
        return rows_copy_all(catalogue, copy);
    }
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_BARE);
    sql_run(&sql, "VACUUM INTO ?1", TEXT(path));
    return sql_commit(&sql);
}
