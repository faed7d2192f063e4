#include "http/links.h"

#include <microhttpd.h>

#include "analysis/query.h"
#include "fireside/base/sink.h"

char *link_to_entry(const struct entry *entry)
{
    if (json_is_true(json_object_get(entry->summary, "two_sided")))
        return mem_format("/diff/%s/%s", entry->id, entry->id);
    return mem_format("/p/%s", entry->id);
}

static void write_side(struct sink *sink, const string_list *ids)
{
    vec_each (id, ids)
        sink_printf(sink, "%c%s", id == ids->at ? '/' : ',', *id);
}

char *link_to_diff(const string_list *base_ids, const string_list *new_ids)
{
    AUTO(sink_deinit) struct sink link = { 0 };
    sink_text(&link, "/diff");
    write_side(&link, base_ids);
    write_side(&link, new_ids);
    return sink_take_string(&link);
}

struct error *link_entries(struct catalogue *catalogue, const char *ids, struct entry_list *out)
{
    for (struct slice rest = slice_of(ids); rest.length;) {
        if (out->entries.count == MAX_RUNS)
            return error_new(ERROR_USAGE, "a side of a diff can have at most %d runs", MAX_RUNS);
        struct slice next = slice_take_until(&rest, ',');
        AUTO(free) char *id = mem_strndup(next.at, next.length);
        vec_push(&out->entries, (struct entry){ 0 });
        TRY(catalogue_get(catalogue, id, &vec_last(&out->entries)));
    }
    return NULL;
}

/** Removes the path's last segment, and gives it if it is a list of ids. */
static bool take_ids(struct slice *path, struct slice *ids)
{
    const char *slash = slice_find_last(*path, "/");
    *ids = slash ? slice_between(slash + 1, slice_end(*path)) : SLICE("");
    if (!slash || (ids->length + 1) % (ID_LENGTH + 1))
        return false;
    for (size_t i = 0; i < ids->length; i++)
        if (!strchr(i % (ID_LENGTH + 1) == ID_LENGTH ? "," : "0123456789abcdef", ids->at[i]))
            return false;
    *path = slice_between(path->at, slash);
    return true;
}

bool link_parse(const char *url, struct link_parts *out)
{
    struct slice rest = slice_of(url), query = slice_take_until(&rest, '#');
    struct slice whole = slice_take_until(&query, '?');
    while (query.length) {
        struct slice pair = slice_take_until(&query, '&'), name = slice_take_until(&pair, '=');
        AUTO(free) char *key = mem_strndup(name.at, name.length);
        out->is_filtered |= query_has_key(key);
    }
    out->text = mem_strndup(whole.at, whole.length);
    // Chat programs encode the commas between a diff's ids.
    char *ids = strstr(out->text, "/diff/");
    if (ids && strcasestr(ids, "%2c"))
        MHD_http_unescape(ids);
    out->site = slice_of(out->text);
    slice_take_suffix(&out->site, "/");
    slice_take_suffix(&out->site, "/raw");
    if (!take_ids(&out->site, &out->ids))
        return false;
    if (slice_take_suffix(&out->site, "/p") || slice_take_suffix(&out->site, "/api/profiles"))
        return true;
    out->new_ids = out->ids;
    if (!take_ids(&out->site, &out->ids))
        return false;
    if (out->ids.length == ID_LENGTH && slice_equals(out->ids, out->new_ids))
        out->new_ids.length = 0; // One file holds both sides.
    return slice_take_suffix(&out->site, "/diff");
}

void link_parts_deinit(struct link_parts *parts)
{
    free(parts->text);
}
