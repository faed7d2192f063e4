#include "cli/range_link.h"

#include <inttypes.h>
#include <microhttpd.h>

#include "analysis/query.h"
#include "fireside/base/escape.h"

void range_link_deinit(struct range_link *link)
{
    free(link->site);
    free(link->query);
    free(link->base_query);
    string_list_deinit(&link->ignored);
}

static bool is_time(struct slice key)
{
    return slice_is(key, "from") || slice_is(key, "until") || slice_is(key, "last");
}

static bool is_of_both_sides(struct slice key)
{
    return slice_is(key, "service") || slice_is(key, "metric") || slice_is(key, "by");
}

static bool is_of_side(struct slice *key, const char *prefix)
{
    return slice_take_prefix(key, prefix) && (is_time(*key) || slice_is(*key, "label"));
}

/** The parameters that choose one side's windows, without their prefix, as they were encoded. */
static char *side_query(struct slice service, struct slice query, const char *prefix)
{
    struct sink out = { 0 };
    bool has_time = false;
    while (query.length) {
        struct slice value = slice_take_until(&query, '&'), key = slice_take_until(&value, '=');
        if (!is_of_both_sides(key) && !is_of_side(&key, prefix))
            continue;
        has_time |= is_time(key);
        sink_printf(&out, "%.*s=%.*s&", SLICE_ARGS(key), SLICE_ARGS(value));
    }
    if (service.length) { // As the page has it.
        AUTO(free) char *name = mem_strndup(service.at, service.length);
        MHD_http_unescape(name);
        sink_text(&out, has_time ? "by=second&service=" : "last=15m&by=second&service=");
        escape_url(&out, name);
    }
    return sink_take_string(&out);
}

static void note_unread(struct range_link *link, struct slice query)
{
    while (query.length) {
        struct slice pair = slice_take_until(&query, '&'), name = slice_take_until(&pair, '=');
        AUTO(free) char *key = mem_strndup(name.at, name.length);
        if (!name.length || is_of_both_sides(name) || is_of_side(&name, "") || slice_is(name, "to"))
            continue;
        if (link->base_query && is_of_side(&name, "base-"))
            continue;
        if (query_has_key(key))
            link->is_filtered = true;
        else
            vec_push(&link->ignored, TAKE(key));
    }
}

bool range_link_parse(const char *url, struct range_link *out)
{
    struct slice rest = slice_of(url), query = slice_take_until(&rest, '#');
    struct slice path = slice_take_until(&query, '?'), service = SLICE("");
    slice_take_suffix(&path, "/");
    bool is_diff = false;
    if (!slice_take_suffix(&path, "/api/merge")) {
        is_diff = !slice_ends_with(path, "/s/diff") && slice_take_suffix(&path, "/diff");
        const char *slash = slice_find_last(path, "/") ?: path.at;
        service = slice_skip(slice_between(slash, slice_end(path)), 1);
        path = slice_between(path.at, slash);
        if (!slice_take_suffix(&path, "/s"))
            return false;
    }
    *out =
        (struct range_link){ mem_strndup(path.at, path.length), side_query(service, query, ""),
                             .base_query = is_diff ? side_query(service, query, "base-") : NULL };
    note_unread(out, query);
    return true;
}

// The last value of a parameter is the one that counts.
char *range_link_between(const struct range_link *link, int64_t from, int64_t until, const char *by)
{
    return mem_format("%s/api/merge?%s&by=%s&from=%" PRId64 "&until=%" PRId64, link->site,
                      link->query, by, from, until);
}

void range_link_set_metric(struct range_link *link, const char *metric)
{
    struct sink query = { 0 };
    sink_printf(&query, "%s&metric=", link->query);
    escape_url(&query, metric);
    free(link->query);
    link->query = sink_take_string(&query);
}
