#include "cli/link.h"

#include <sys/mman.h>
#include <unistd.h>

#include "cli/range_link.h"
#include "cli/terminal.h"
#include "fireside/base/units.h"
#include "http/client.h"
#include "http/links.h"

enum { RETRIES = 3, MAX_LIST_BYTES = 64 << 10 };

static char *side_link(struct slice site, struct slice ids)
{
    return mem_format("%.*s/p/%.*s", SLICE_ARGS(site), SLICE_ARGS(ids));
}

static void warn_of_ignored(const struct range_link *range)
{
    vec_each (name, &range->ignored)
        terminal_warn("the link's '%s' is ignored; windows are chosen by from, until, last and "
                      "label=KEY=VALUE",
                      *name);
}

bool link_split_diff(const char *operand, string_list *sides)
{
    AUTO(link_parts_deinit) struct link_parts parts = { 0 };
    AUTO(range_link_deinit) struct range_link range = { 0 };
    if (link_is_url(operand) && range_link_parse(operand, &range) && range.base_query) {
        warn_of_ignored(&range);
        vec_push(sides, mem_format("%s/api/merge?%s", range.site, range.base_query));
        vec_push(sides, mem_format("%s/api/merge?%s", range.site, range.query));
        return true;
    }
    if (!link_is_url(operand) || !link_parse(operand, &parts) || !parts.new_ids.length)
        return false;
    vec_push(sides, side_link(parts.site, parts.ids));
    vec_push(sides, side_link(parts.site, parts.new_ids));
    return true;
}

static struct error *refuse_diff(void)
{
    return error_new(ERROR_USAGE,
                     "this is a link to a diff, which only 'fireside diff LINK' reads");
}

static struct error *parse_one_side(const char *link, struct link_parts *out)
{
    if (!link_parse(link, out))
        return error_new(
            ERROR_USAGE,
            "this is not a link to a profile, which ends in /p/ and 32 digits, or to a service");
    if (out->new_ids.length)
        return refuse_diff();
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

static struct error *fetch(struct slice site, struct download download, char **format)
{
    AUTO(free) char *url = mem_strndup(site.at, site.length);
    AUTO(free) char *token = token_for(site);
    struct client client = { url, token, client_default_ca_file(), RETRIES, say_retry };
    download.watcher.progress = show_progress;
    struct error *error = client_download(&client, &download, format);
    terminal_progress_end();
    return error;
}

static struct error *fetch_range(const struct range_link *range, const char *route,
                                 int64_t max_bytes, int fd)
{
    AUTO(free) char *path = mem_format("/api/%s?%s", route, range->query);
    AUTO(free) char *format = NULL;
    if (range->base_query)
        return refuse_diff();
    if (range->is_filtered)
        terminal_warn(
            "the link's times, labels and metric are applied, and its other filters are not");
    warn_of_ignored(range);
    return fetch(slice_of(range->site),
                 (struct download){ path, "application/json", fd, .max_bytes = max_bytes },
                 &format);
}

struct error *link_download(const char *link, const char *metric, bool wants_names,
                            int64_t max_bytes, int fd, char **format)
{
    AUTO(link_parts_deinit) struct link_parts parts = { 0 };
    AUTO(range_link_deinit) struct range_link range = { 0 };
    if (range_link_parse(link, &range)) {
        if (metric)
            range_link_set_metric(&range, metric);
        return fetch_range(&range, "merge", max_bytes, fd);
    }
    TRY(parse_one_side(link, &parts));
    if (parts.is_filtered)
        terminal_warn("the link's filters are not applied; the whole profile is read");
    AUTO(free) char *path = mem_format("/api/profiles/%.*s/raw%s", SLICE_ARGS(parts.ids),
                                       wants_names ? "?named=1" : "");
    return fetch(parts.site,
                 (struct download){ path, "application/octet-stream", fd, .max_bytes = max_bytes },
                 format);
}

static struct error *list_periods(const struct range_link *range, string_list *links)
{
    AUTO(close) int fd = memfd_create("periods", MFD_CLOEXEC);
    if (fd < 0)
        return error_from_errno("cannot make a temporary file");
    TRY(fetch_range(range, "periods", MAX_LIST_BYTES, fd));
    AUTO(json_decref) json_t *answer = json_loadfd(fd, 0, NULL);
    const json_t *periods = json_object_get(answer, "periods");
    bool is_cut = strcmp(json_string_value(json_object_get(answer, "by")) ?: "", "second") == 0;
    for (size_t i = 0; i < json_array_size(periods); i++) {
        const json_t *period = json_array_get(periods, i);
        vec_push(links,
                 range_link_between(range, json_integer_value(json_object_get(period, "from")),
                                    json_integer_value(json_object_get(period, "until")),
                                    is_cut ? "second" : "window"));
    }
    return json_array_size(periods) ? NULL : error_new(ERROR_SYSTEM, "the server named no periods");
}

struct error *link_list_side(const char *link, string_list *links)
{
    AUTO(range_link_deinit) struct range_link range = { 0 };
    return range_link_parse(link, &range) ? error_wrap(list_periods(&range, links), "%s", link)
                                          : link_list_runs(link, links);
}

struct error *link_list_runs(const char *link, string_list *links)
{
    AUTO(link_parts_deinit) struct link_parts parts = { 0 };
    AUTO(range_link_deinit) struct range_link range = { 0 };
    if (range_link_parse(link, &range)) {
        vec_push(links, mem_strdup(link));
        return NULL;
    }
    TRY(error_wrap(parse_one_side(link, &parts), "%s", link));
    if (parts.ids.length == ID_LENGTH)
        vec_push(links, mem_strdup(link));
    else
        while (parts.ids.length)
            vec_push(links, side_link(parts.site, slice_take_until(&parts.ids, ',')));
    return NULL;
}
