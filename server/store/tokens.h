// Named tokens, and the sessions that browsers trade a token for. The catalogue holds only hashes
// of their secrets, so a copy of it signs nobody in. Any thread or process may call these.
#pragma once

#include "store/catalogue.h"

/** Each may do all that those before it may. */
enum role { ROLE_NONE, ROLE_UPLOAD, ROLE_WRITE };

/** Its strings are borrowed. */
struct token {
    const char *name, *role;
    int64_t created_ms;
};
typedef void token_visitor(void *context, const struct token *token);

/** `role` is "upload" or "write". Gives the secret, which the caller frees and nothing keeps. */
MUST_USE struct error *tokens_add(struct catalogue *catalogue, const char *name, const char *role,
                                  char **secret);
/** Ends its sessions too. */
MUST_USE struct error *tokens_revoke(struct catalogue *catalogue, const char *name);
/** Those that are not revoked, by name. */
MUST_USE struct error *tokens_each(struct catalogue *catalogue, token_visitor *visit,
                                   void *context);
/** Whether one was ever made, so that revoking the last does not open a server to everyone. */
MUST_USE struct error *tokens_are_in_use(struct catalogue *catalogue, bool *out);
/** The same as far as this process has seen, without asking the database. */
bool tokens_were_seen(const struct catalogue *catalogue);
/** ROLE_NONE if it is unknown or revoked. */
MUST_USE struct error *tokens_find(struct catalogue *catalogue, struct slice secret,
                                   enum role *out);

// `server_token` is the token that the server was started with, or null. A session that was begun
// with it lasts only while the server has that token.

/** `token` must be the server's, or a named one. Gives the session's secret, to free. */
MUST_USE struct error *sessions_begin(struct catalogue *catalogue, const char *server_token,
                                      struct slice token, int64_t expires_ms, char **secret);
MUST_USE struct error *sessions_find(struct catalogue *catalogue, const char *server_token,
                                     struct slice secret, bool *found);
/** One that does not exist is no error. */
MUST_USE struct error *sessions_end(struct catalogue *catalogue, const char *server_token,
                                    struct slice secret);
