#include "http/access.h"

#include <inttypes.h>
#include <time.h>

#include "fireside/base/units.h"
#include "http/crypto.h"
#include "http/routes.h"

enum { SESSION_SECONDS = 365 * 24 * 60 * 60 };

/** Cookies ignore ports, so servers that share a host tell theirs apart by the store. */
static char *cookie_name(const struct site *site)
{
    return mem_format("fireside-%.8s",
                      crypto_sign("cookie", slice_of(site->store->options->root)).text);
}

/** The cookie is its expiry, signed. It does not reveal the token, and a new token revokes it. */
static char *session_value(const char *token, int64_t expiry)
{
    AUTO(free) char *claim = mem_format("session until %" PRId64, expiry);
    return mem_format("%" PRId64 ".%s", expiry, crypto_sign(token, slice_of(claim)).text);
}

static bool has_session(const struct request *request, const char *token)
{
    AUTO(free) char *name = cookie_name(request->site);
    struct slice value = request_cookie(request, name), rest = value;
    int64_t expiry;
    if (!parse_integer(slice_take_until(&rest, '.'), time(NULL), INT64_MAX, &expiry))
        return false;
    AUTO(free) char *expected = session_value(token, expiry);
    return crypto_equal(token, value, slice_of(expected));
}

static bool has_bearer(const struct request *request, const char *token)
{
    struct slice header = slice_of(request_header(request, "Authorization"));
    struct slice scheme = slice_take_word(&header);
    return scheme.length == strlen("Bearer") &&
           strncasecmp(scheme.at, "Bearer", scheme.length) == 0 &&
           crypto_equal(token, slice_trim(header), slice_of(token));
}

static bool equal_ignoring_case(struct slice a, struct slice b)
{
    return a.length == b.length && strncasecmp(a.at, b.at, a.length) == 0;
}

static bool is_own_host(const struct site *site, struct slice authority)
{
    const char *base_url = site->options->base_url;
    struct slice host = authority_host(authority);
    return host_is_loopback(host) ||
           (base_url && equal_ignoring_case(host, authority_host(url_authority(base_url))));
}

/** With a cookie at stake even another port is foreign, for SameSite does not tell ports apart. */
static bool is_own_origin(const struct request *request, struct slice authority)
{
    const struct server_options *options = request->site->options;
    if (!options->token)
        return is_own_host(request->site, authority);
    return authority.length &&
           (equal_ignoring_case(authority, slice_of(request_header(request, "Host"))) ||
            (options->base_url &&
             equal_ignoring_case(authority, url_authority(options->base_url))));
}

struct error *access_identify(struct request *request)
{
    const char *token = request->site->options->token;
    const char *host = request_header(request, "Host"), *origin = request_header(request, "Origin");
    // A page elsewhere can point its own name at 127.0.0.1, and would then be the same origin.
    if (!token && *host && !is_own_host(request->site, slice_of(host)))
        return request_refuse(request, MHD_HTTP_FORBIDDEN,
                              "this server does not answer to the host '%.100s'; behind a proxy, "
                              "start it with --base-url",
                              host);
    bool is_bearer = token && has_bearer(request, token);
    if (!is_bearer && *origin && !is_own_origin(request, url_authority(origin)))
        return request_refuse(request, MHD_HTTP_FORBIDDEN,
                              "this server does not answer to pages from '%.100s'; behind a "
                              "proxy, start it with --base-url",
                              origin);
    request->has_token = !token || is_bearer || has_session(request, token);
    return NULL;
}

struct error *access_check(struct request *request)
{
    enum permission permission = request->route->permission;
    if (request->has_token || permission == FOR_ANYONE ||
        (permission == FOR_LINK && !request->site->options->is_private))
        return NULL;
    return request_refuse(request, MHD_HTTP_UNAUTHORIZED, "%s",
                          *request_header(request, "Authorization")
                              ? "the token is wrong"
                              : "this needs the server's token; sign in, or send it as "
                                "'Authorization: Bearer TOKEN'");
}

// SameSite=Lax lets a link in a chat or a bug report open without signing in again.
static void reply_with_cookie(struct request *request, const char *value, int seconds)
{
    const struct site *site = request->site;
    bool is_secure = site->options->tls_key ||
                     slice_starts_with(slice_of(request_header(request, "Origin")), "https:") ||
                     strcmp(request_header(request, "X-Forwarded-Proto"), "https") == 0;
    AUTO(free) char *name = cookie_name(site);
    AUTO(free) char *cookie =
        mem_format("%s=%s; Path=%s; Max-Age=%d; HttpOnly; SameSite=Lax%s", name, value,
                   *site->prefix ? site->prefix : "/", seconds, is_secure ? "; Secure" : "");
    reply_empty(request, MHD_HTTP_NO_CONTENT);
    reply_header(request, "Set-Cookie", cookie);
}

struct error *handle_session_begin(struct request *request)
{
    const char *token = request->site->options->token;
    AUTO(json_decref) json_t *body = NULL;
    TRY(request_json(request, (const char *[]){ "token", NULL }, &body));
    const char *given = json_string_value(json_object_get(body, "token"));
    if (!token)
        return error_new(ERROR_USAGE, "this server has no token, so there is no need to sign in");
    if (!given || !crypto_equal(token, slice_trim(slice_of(given)), slice_of(token)))
        return request_refuse(request, MHD_HTTP_UNAUTHORIZED, "the token is wrong");
    AUTO(free) char *value = session_value(token, time(NULL) + SESSION_SECONDS);
    reply_with_cookie(request, value, SESSION_SECONDS);
    return NULL;
}

struct error *handle_session_end(struct request *request)
{
    reply_with_cookie(request, "", 0);
    return NULL;
}

struct error *handle_server_info(struct request *request)
{
    const struct site *site = request->site;
    AUTO(free) char *url = request_site_url(request);
    reply_json(request, MHD_HTTP_OK,
               json_pack("{sb sb sb sb so sI}", "localOnly", site->is_local_only, "needsToken",
                         site->options->token != NULL, "signedIn", request->has_token, "private",
                         site->options->is_private, "baseUrl",
                         site->options->base_url ? json_sprintf("%s/", url) : json_null(), "keep",
                         site->store->options->keep_ns / NS_PER_SECOND));
    return NULL;
}
