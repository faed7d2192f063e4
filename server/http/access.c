#include "http/access.h"

#include "fireside/base/units.h"
#include "http/crypto.h"
#include "http/routes.h"

enum { SESSION_SECONDS = 365 * 24 * 60 * 60, MAX_USER_BYTES = 254 };

static bool is_known_to_be_guarded(const struct server_options *options, const struct store *store)
{
    return options->token || options->auth_header ||
           (options->takes_named_tokens && tokens_were_seen(store->catalogue));
}

struct error *access_is_guarded(const struct server_options *options, struct store *store,
                                bool *out)
{
    *out = is_known_to_be_guarded(options, store);
    return *out || !options->takes_named_tokens ? NULL : tokens_are_in_use(store->catalogue, out);
}

/** Cookies ignore ports, so servers that share a host tell theirs apart by the store. */
static char *cookie_name(const struct site *site)
{
    return mem_format("fireside-%.8s",
                      crypto_sign("cookie", slice_of(site->store->backend.id)).text);
}

static struct slice session_of(const struct request *request)
{
    AUTO(free) char *name = cookie_name(request->site);
    return request_cookie(request, name);
}

static bool equal_ignoring_case(struct slice a, struct slice b)
{
    return a.length == b.length && strncasecmp(a.at, b.at, a.length) == 0;
}

static struct error *role_of_token(const struct site *site, struct slice given, enum role *out)
{
    const char *token = site->options->token;
    *out = token && crypto_equal(token, given, slice_of(token)) ? ROLE_WRITE : ROLE_NONE;
    return *out ? NULL : tokens_find(site->store->catalogue, given, out);
}

/** With Basic, for tools that can only put it in a URL, the token is the password. */
static struct error *read_authorization(struct request *request, bool *is_bearer)
{
    struct slice header = slice_of(request_header(request, "Authorization"));
    struct slice scheme = slice_take_word(&header);
    *is_bearer = equal_ignoring_case(scheme, SLICE("Bearer"));
    if (*is_bearer)
        return role_of_token(request->site, slice_trim(header), &request->role);
    if (!equal_ignoring_case(scheme, SLICE("Basic")))
        return NULL;
    AUTO(free) char *pair = crypto_decode_base64(slice_trim(header));
    const char *colon = pair ? strchr(pair, ':') : NULL;
    return colon ? role_of_token(request->site, slice_of(colon + 1), &request->role) : NULL;
}

static bool is_own_host(const struct site *site, struct slice authority)
{
    const char *base_url = site->options->base_url;
    struct slice host = authority_host(authority);
    return host_is_loopback(host) ||
           (base_url && equal_ignoring_case(host, authority_host(url_authority(base_url))));
}

// A page elsewhere can point its own name at 127.0.0.1, and would then be the same origin.
static struct error *check_host(struct request *request)
{
    const char *host = request_header(request, "Host");
    if (!*host || is_own_host(request->site, slice_of(host)))
        return NULL;
    return request_refuse(request, MHD_HTTP_FORBIDDEN,
                          "this server does not answer to the host '%.100s'; behind a proxy, start "
                          "it with --base-url",
                          host);
}

/** With a cookie at stake even another port is foreign, for SameSite does not tell ports apart. */
static bool is_own_origin(const struct request *request, struct slice authority, bool is_guarded)
{
    const char *base_url = request->site->options->base_url;
    if (!is_guarded)
        return is_own_host(request->site, authority);
    return authority.length &&
           (equal_ignoring_case(authority, slice_of(request_header(request, "Host"))) ||
            (base_url && equal_ignoring_case(authority, url_authority(base_url))));
}

static struct error *check_origin(struct request *request, bool is_guarded)
{
    const char *origin = request_header(request, "Origin");
    if (!*origin || is_own_origin(request, url_authority(origin), is_guarded))
        return NULL;
    return request_refuse(request, MHD_HTTP_FORBIDDEN,
                          "this server does not answer to pages from '%.100s'; behind a proxy, "
                          "start it with --base-url",
                          origin);
}

struct header_count {
    const char *name;
    int count;
};

static enum MHD_Result count_header(void *context, __attribute__((unused)) enum MHD_ValueKind kind,
                                    const char *name, __attribute__((unused)) const char *value)
{
    struct header_count *wanted = context;
    wanted->count += strcasecmp(name, wanted->name) == 0;
    return MHD_YES;
}

/** What counts is who holds the connection, and never X-Forwarded-For. */
static struct error *read_proxy_user(struct request *request)
{
    const struct server_options *options = request->site->options;
    struct header_count header = { options->auth_header, 0 };
    struct client_address peer = client_of_connection(request->connection);
    if (!header.name || !networks_contain(&options->trusted_proxies, peer.address))
        return NULL;
    struct slice user = slice_trim(slice_of(request_header(request, header.name)));
    MHD_get_connection_values(request->connection, MHD_HEADER_KIND, count_header, &header);
    if (header.count > 1 || user.length > MAX_USER_BYTES)
        return error_new(ERROR_USAGE, "the proxy must send one %s header, of at most %d bytes",
                         header.name, MAX_USER_BYTES);
    if (!user.length)
        return NULL;
    if (host_is_loopback(slice_of(peer.address)))
        TRY(check_host(request));
    request->user = utf8_mend(user);
    request->role = ROLE_WRITE;
    return NULL;
}

static struct error *read_session(struct request *request)
{
    const struct site *site = request->site;
    struct slice secret = session_of(request);
    bool found = false;
    if (secret.length)
        TRY(sessions_find(site->store->catalogue, site->options->token, secret, &found));
    request->role = found ? ROLE_WRITE : ROLE_NONE;
    return NULL;
}

static struct error *identify(struct request *request)
{
    bool is_guarded, is_bearer;
    TRY(access_is_guarded(request->site->options, request->site->store, &is_guarded));
    if (!is_guarded) {
        TRY(check_host(request));
        TRY(check_origin(request, false));
        request->role = ROLE_WRITE;
        return NULL;
    }
    TRY(read_authorization(request, &is_bearer));
    // A browser adds every other credential by itself, whichever page asks.
    if (!request->role || !is_bearer)
        TRY(check_origin(request, true));
    if (!request->role)
        TRY(read_proxy_user(request));
    return request->role ? NULL : read_session(request);
}

/** These are the same for everyone, and are answered even while the database is away. */
static bool is_static(const struct route *route)
{
    return route->permission == FOR_ANYONE && strcmp(route->method, "GET") == 0 &&
           route->handle != handle_server_info;
}

static enum role role_needed(const struct request *request)
{
    enum permission permission = request->route->permission;
    if (permission == FOR_ANYONE || (permission == FOR_LINK && !request->site->options->is_private))
        return ROLE_NONE;
    return permission == FOR_UPLOAD ? ROLE_UPLOAD : ROLE_WRITE;
}

static struct error *refuse_upload_token(struct request *request)
{
    return request_refuse(request, MHD_HTTP_FORBIDDEN,
                          "this token can only upload; this needs one whose role is 'write'");
}

struct error *access_check(struct request *request)
{
    const struct site *site = request->site;
    if (is_static(request->route))
        return is_known_to_be_guarded(site->options, site->store) ? NULL : check_host(request);
    TRY(identify(request));
    if (request->role >= role_needed(request))
        return NULL;
    if (request->role)
        return refuse_upload_token(request);
    // Node's fetch sends Sec-Fetch-Mode, and over plain HTTP a browser does not.
    bool is_browser =
        slice_starts_with(slice_of(request_header(request, "User-Agent")), "Mozilla/");
    return request_refuse(request, MHD_HTTP_UNAUTHORIZED, "%s",
                          *request_header(request, "Authorization") ? "the token is wrong"
                          : is_browser                              ? "you need to sign in for this"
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
    const struct site *site = request->site;
    AUTO(json_decref) json_t *body = NULL;
    TRY(request_json(request, (const char *[]){ "token", NULL }, &body));
    if (!is_known_to_be_guarded(site->options, site->store))
        return error_new(ERROR_USAGE, "this server has no token, so there is no need to sign in");
    struct slice token =
        slice_trim(slice_of(json_string_value(json_object_get(body, "token")) ?: ""));
    enum role role;
    TRY(role_of_token(site, token, &role));
    if (role != ROLE_WRITE)
        return role ? refuse_upload_token(request)
                    : request_refuse(request, MHD_HTTP_UNAUTHORIZED, "the token is wrong");
    AUTO(free) char *secret = NULL;
    TRY(sessions_begin(site->store->catalogue, site->options->token, token,
                       catalogue_now_ms() + INT64_C(1000) * SESSION_SECONDS, &secret));
    reply_with_cookie(request, secret, SESSION_SECONDS);
    return NULL;
}

struct error *handle_session_end(struct request *request)
{
    const struct site *site = request->site;
    struct slice secret = session_of(request);
    // Only a session that exists is worth a write, which anyone could otherwise cause.
    if (secret.length && request->role)
        TRY(sessions_end(site->store->catalogue, site->options->token, secret));
    reply_with_cookie(request, "", 0);
    return NULL;
}

struct error *handle_server_info(struct request *request)
{
    const struct site *site = request->site;
    AUTO(free) char *url = request_site_url(request);
    reply_json(request, MHD_HTTP_OK,
               json_pack("{sb sb sb ss* sb so sI}", "localOnly", site->is_local_only, "needsToken",
                         is_known_to_be_guarded(site->options, site->store), "signedIn",
                         request->role == ROLE_WRITE, "user", request->user, "private",
                         site->options->is_private, "baseUrl",
                         site->options->base_url ? json_sprintf("%s/", url) : json_null(), "keep",
                         site->store->options->keep_ns / NS_PER_SECOND));
    return NULL;
}
