// A secret is 256 random bits, so one round of SHA-256 hides it.
#include "store/tokens.h"

#include "store/catalogue/rows.h"

/** Lets people, and scanners for leaked secrets, tell what it is. */
#define TOKEN_PREFIX "fireside_"

enum { SECRET_BYTES = 32, MAX_TOKEN_NAME_BYTES = 100 };

static struct error *make_secret(const char *prefix, char **out)
{
    char digits[2 * SECRET_BYTES + 1];
    TRY(hex_random(SECRET_BYTES, digits));
    *out = mem_format("%s%s", prefix, digits);
    return NULL;
}

static struct error *check_name(const char *name)
{
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                 "0123456789._-@+/");
    if (length && !name[length] && length <= MAX_TOKEN_NAME_BYTES)
        return NULL;
    return error_new(ERROR_USAGE,
                     "a token's name has 1 to %d of A-Z, a-z, 0-9 and ._-@+/, not '%s'",
                     MAX_TOKEN_NAME_BYTES, name);
}

struct error *tokens_add(struct catalogue *catalogue, const char *name, const char *role,
                         char **secret)
{
    TRY(check_name(name));
    TRY(make_secret(TOKEN_PREFIX, secret));
    struct digest hash = digest_of_bytes(slice_of(*secret));
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_WRITE);
    if (sql_find(&sql, "SELECT 1 FROM tokens WHERE name = ?1 AND revoked_ms IS NULL", TEXT(name)))
        return error_new(ERROR_USAGE,
                         "a token is named '%s' already; revoke it, or choose another name", name);
    sql_run(&sql, "INSERT INTO tokens VALUES (?1, ?2, ?3, ?4, NULL)", TEXT(hash.text), TEXT(name),
            TEXT(role), INTEGER(catalogue_now_ms()));
    return sql_commit(&sql);
}

struct error *tokens_revoke(struct catalogue *catalogue, const char *name)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_WRITE);
    if (!sql_change(&sql,
                    "UPDATE tokens SET revoked_ms = ?2 WHERE name = ?1 AND revoked_ms IS NULL",
                    TEXT(name), INTEGER(catalogue_now_ms())))
        sql_fail(&sql, error_new(ERROR_NOT_FOUND,
                                 "no token is named '%s'; see 'fireside token list'", name));
    return sql_commit(&sql);
}

struct error *tokens_each(struct catalogue *catalogue, token_visitor *visit, void *context)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_LOOK_UP);
    sql_query(&sql,
              "SELECT name, role, created_ms FROM tokens WHERE revoked_ms IS NULL ORDER BY name");
    while (sql_next(&sql))
        visit(context,
              &(struct token){ sql_text(&sql, 0), sql_text(&sql, 1), sql_integer(&sql, 2) });
    return sql_commit(&sql);
}

bool tokens_were_seen(const struct catalogue *catalogue)
{
    return catalogue->has_tokens;
}

struct error *tokens_are_in_use(struct catalogue *catalogue, bool *out)
{
    if ((*out = catalogue->has_tokens))
        return NULL;
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_LOOK_UP);
    if ((*out = sql_find(&sql, "SELECT 1 FROM tokens LIMIT 1")))
        catalogue->has_tokens = true;
    return sql_commit(&sql);
}

struct error *tokens_find(struct catalogue *catalogue, struct slice secret, enum role *out)
{
    *out = ROLE_NONE;
    if (!slice_starts_with(secret, TOKEN_PREFIX))
        return NULL;
    struct digest hash = digest_of_bytes(secret);
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_LOOK_UP);
    if (sql_find(&sql, "SELECT role FROM tokens WHERE hash = ?1 AND revoked_ms IS NULL",
                 TEXT(hash.text)))
        *out = strcmp(sql_text(&sql, 0), "write") == 0 ? ROLE_WRITE : ROLE_UPLOAD;
    return sql_commit(&sql);
}

/** The hash covers the server's token if the session came from it, so a new token ends it. */
static struct digest session_hash(const char *server_token, struct slice secret)
{
    struct digest inner = digest_of_bytes(secret);
    AUTO(free) char *both = mem_format("%s%s", inner.text, server_token ? server_token : "");
    return digest_of_bytes(slice_of(both));
}

struct error *sessions_begin(struct catalogue *catalogue, const char *server_token,
                             struct slice token, int64_t expires_ms, char **secret)
{
    TRY(make_secret("", secret));
    bool is_named = !server_token || !slice_is(token, server_token);
    struct digest hash = session_hash(is_named ? NULL : server_token, slice_of(*secret));
    struct digest token_hash = digest_of_bytes(token);
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_WRITE);
    sql_run(&sql, "INSERT INTO sessions VALUES (?1, ?2, ?3)", TEXT(hash.text),
            TEXT(is_named ? token_hash.text : NULL), INTEGER(expires_ms));
    return sql_commit(&sql);
}

struct error *sessions_find(struct catalogue *catalogue, const char *server_token,
                            struct slice secret, bool *found)
{
    struct digest named = session_hash(NULL, secret), unnamed = session_hash(server_token, secret);
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_LOOK_UP);
    *found = sql_find(&sql,
                      "SELECT 1 FROM sessions WHERE hash IN (?1, ?2) AND expires_ms > ?3"
                      " AND (SELECT revoked_ms FROM tokens WHERE tokens.hash = token) IS NULL",
                      TEXT(named.text), TEXT(unnamed.text), INTEGER(catalogue_now_ms()));
    return sql_commit(&sql);
}

struct error *sessions_end(struct catalogue *catalogue, const char *server_token,
                           struct slice secret)
{
    struct digest named = session_hash(NULL, secret), unnamed = session_hash(server_token, secret);
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_WRITE);
    sql_run(&sql, "DELETE FROM sessions WHERE hash IN (?1, ?2)", TEXT(named.text),
            TEXT(unnamed.text));
    return sql_commit(&sql);
}
