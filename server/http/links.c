#include "http/links.h"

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
