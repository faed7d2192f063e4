// The catalogue's file: its schema, its migrations, and copies of it.
#include <endian.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "store/catalogue.h"
#include "store/files.h"
#include "store/local/sql.h"

// Step N takes version N to N + 1. To change the schema, add a step; never edit a released one.
static const char *const migrations[] = {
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

    "ALTER TABLE notes ADD retry_key TEXT NOT NULL DEFAULT '';"
    "ALTER TABLE notes ADD trashed_ms INTEGER;"
    "CREATE TABLE costs (digest TEXT NOT NULL, format TEXT NOT NULL, text TEXT NOT NULL,"
    "  PRIMARY KEY (digest, format));"
    "CREATE TRIGGER drop_costs AFTER DELETE ON profiles"
    "  WHEN NOT EXISTS (SELECT 1 FROM profiles WHERE digest = old.digest)"
    "  BEGIN DELETE FROM costs WHERE digest = old.digest; END;"
    "CREATE TABLE symbols (build_id TEXT NOT NULL, digest TEXT NOT NULL,"
    "  PRIMARY KEY (build_id, digest));",
};

enum { SCHEMA_VERSION = COUNT_OF(migrations), USER_VERSION_OFFSET = 60 };

static struct error *check_version(int64_t version)
{
    if (version >= 0 && version <= SCHEMA_VERSION)
        return NULL;
    return error_new(ERROR_SYSTEM,
                     "a newer release wrote it (schema version %" PRId64
                     "; this one reads up to %d), so it was left untouched; upgrade fireside",
                     version, SCHEMA_VERSION);
}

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
    return check_version(be32toh(version));
}

static int64_t read_version(struct sql *sql)
{
    sql_prepare(sql, "PRAGMA user_version");
    int64_t version = sql_next(sql) ? sql_integer(sql, 0) : 0;
    struct error *error = check_version(version);
    if (error) {
        sqlite3_db_config(sql->connection->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
        sql_fail(sql, error);
    }
    return version;
}

static struct error *prepare_schema(struct catalogue *catalogue, enum catalogue_mode mode)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_BARE);
    int64_t version = read_version(&sql);
    if (mode == CATALOGUE_AS_IS)
        return sql_commit(&sql);
    sql_script(&sql, "PRAGMA journal_mode = WAL");
    if (version == SCHEMA_VERSION)
        return sql_commit(&sql);
    sql_script(&sql, "BEGIN IMMEDIATE");
    // Another process may have migrated it meanwhile.
    for (version = read_version(&sql); !sql.error && version < SCHEMA_VERSION; version++)
        sql_script(&sql, migrations[version]);
    AUTO(free) char *stamp = mem_format("PRAGMA user_version = %d", SCHEMA_VERSION);
    sql_script(&sql, stamp);
    TRY(sql_commit(&sql));
    sql_script(&sql, "PRAGMA wal_checkpoint");
    return sql_commit(&sql);
}

struct error *catalogue_open(const char *path, enum catalogue_mode mode, struct catalogue **out)
{
    TRY(check_header(path, mode));
    AUTO(catalogue_close) struct catalogue *catalogue = NEW(struct catalogue);
    catalogue->path = mem_strdup(path);
    pthread_mutex_init(&catalogue->writer.mutex, NULL);
    for (size_t i = 0; i < SQL_READERS; i++)
        pthread_mutex_init(&catalogue->readers[i].mutex, NULL);
    TRY(prepare_schema(catalogue, mode));
    *out = TAKE(catalogue);
    return NULL;
}

static void disconnect(struct sql_connection *connection)
{
    sqlite3_close(connection->db);
    pthread_mutex_destroy(&connection->mutex);
}

void catalogue_close(struct catalogue *catalogue)
{
    for (size_t i = 0; i < SQL_READERS; i++)
        disconnect(&catalogue->readers[i]);
    disconnect(&catalogue->writer);
    free(catalogue->path);
    free(catalogue);
}

struct error *catalogue_verify(struct catalogue *catalogue)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_READ);
    sql_prepare(&sql, "PRAGMA integrity_check(1)");
    if (sql_next(&sql) && strcmp(sql_text(&sql, 0), "ok") != 0)
        return error_new(ERROR_SYSTEM, "the catalogue is damaged (%s); restore a backup",
                         sql_text(&sql, 0));
    return sql_commit(&sql);
}

struct error *catalogue_ping(struct catalogue *catalogue)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_READ);
    read_version(&sql);
    return sql_commit(&sql);
}

struct error *catalogue_snapshot(struct catalogue *catalogue, const char *path)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_BARE);
    sql_prepare(&sql, "VACUUM INTO ?1");
    sql_bind_text(&sql, 1, path);
    sql_run(&sql);
    return sql_commit(&sql);
}
