#include "cli/link.h"

#include <unistd.h>

#include "cli/terminal.h"
#include "fireside/base/units.h"
#include "http/client.h"
#include "http/links.h"

enum { RETRIES = 3 };

bool link_is_url(const char *operand)
{
    struct slice text = slice_of(operand);
    return (slice_starts_with(text, "http://") || slice_starts_with(text, "https://")) &&
           access(operand, F_OK) != 0;
}

static char *side_link(struct slice site, struct slice ids)
{
    return mem_format("%.*s/p/%.*s", SLICE_ARGS(site), SLICE_ARGS(ids));
}

bool link_split_diff(const char *operand, string_list *sides)
{
    AUTO(link_parts_deinit) struct link_parts parts = { 0 };
    if (!link_is_url(operand) || !link_parse(operand, &parts) || !parts.new_ids.length)
        return false;
    vec_push(sides, side_link(parts.site, parts.ids));
    vec_push(sides, side_link(parts.site, parts.new_ids));
    return true;
}

static struct error *parse_one_side(const char *link, struct link_parts *out)
{
    if (!link_parse(link, out))
        return error_new(ERROR_USAGE,
                         "this is not a link to a profile, which ends in /p/ and 32 digits");
    if (out->new_ids.length)
        return error_new(ERROR_USAGE,
                         "this is a link to a diff, which only 'fireside diff LINK' reads");
    return NULL;
}

struct error *link_list_runs(const char *link, string_list *links)
{
    AUTO(link_parts_deinit) struct link_parts parts = { 0 };
    TRY(error_wrap(parse_one_side(link, &parts), "%s", link));
    if (parts.ids.length == ID_LENGTH)
        vec_push(links, mem_strdup(link));
    else
        while (parts.ids.length)
            vec_push(links, side_link(parts.site, slice_take_until(&parts.ids, ',')));
    return NULL;
}

/** The token belongs to FIRESIDE_SERVER, and anyone can send a link to a server of their own. */
static char *token_for(struct slice site)
{
    struct slice server = slice_of(getenv("FIRESIDE_SERVER") ?: "");
    struct slice token = slice_trim(slice_of(getenv("FIRESIDE_TOKEN") ?: ""));
    while (slice_take_suffix(&server, "/"))
        continue;
    return token.length && slice_equals(server, site) ? mem_strndup(token.at, token.length) : NULL;
}

static void say_retry(const struct error *error, int64_t pause_ns)
{
    terminal_say("%s; trying again in %s", error->message, format_duration((double)pause_ns).text);
}

static bool show_progress(__attribute__((unused)) void *context, int64_t done, int64_t size)
{
    if (size)
        terminal_progress("downloading: %s of %s", format_bytes((double)done).text,
                          format_bytes((double)size).text);
    return true;
}

struct error *link_download(const char *link, int64_t max_bytes, int fd, char **format)
{
    AUTO(link_parts_deinit) struct link_parts parts = { 0 };
    TRY(parse_one_side(link, &parts));
    if (parts.is_filtered)
        terminal_warn("the link's filters are not applied; the whole profile is read");
    AUTO(free) char *site = mem_strndup(parts.site.at, parts.site.length);
    AUTO(free) char *id = mem_strndup(parts.ids.at, parts.ids.length);
    AUTO(free) char *token = token_for(parts.site);
    struct client client = { site, token, client_default_ca_file(), RETRIES, say_retry };
    struct download download = { id, fd, max_bytes, { show_progress, NULL } };
    struct error *error = client_download(&client, &download, format);
    terminal_progress_end();
    return error;
}
