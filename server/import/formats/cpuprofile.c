// V8's .cpuprofile, from Node, Deno, Bun and Chrome, and its .heapprofile, which has the same tree.
#include "import/formats/v8_profile.h"

static void read_member(struct v8_profile *profile, struct json_reader *json,
                        struct builder *builder, struct slice key)
{
    struct slice title;
    if (!slice_is(key, "title"))
        v8_profile_read_member(profile, json, builder, key);
    else if (json_read_string(json, &title) && title.length)
        header_set_text(builder->profile, "title", title);
}

static struct error *cpuprofile_read(struct import *import)
{
    struct builder *builder = import->builder;
    AUTO(json_reader_deinit) struct json_reader json = json_document_open(import);
    AUTO(v8_profile_deinit) struct v8_profile profile = { 0 };
    json_each_member (key, &json) {
        if (slice_is(key, "profile")) { // The inspector's reply, saved whole.
            json_each_member (inner, &json)
                read_member(&profile, &json, builder, inner);
        } else {
            read_member(&profile, &json, builder, key);
        }
    }
    TRY(json_document_close(import, &json));
    if (!profile.nodes.count && profile.samples.count)
        return error_new(ERROR_BAD_INPUT, "the profile has samples and no \"nodes\"");
    v8_profile_add(&profile, builder, 0, SLICE("time"));
    builder_rebase_times(builder);
    return NULL;
}

static enum confidence cpuprofile_sniff(struct slice head)
{
    unsigned top = json_head_find(head, 1, "profile") ? 2 : 1;
    if (json_head_find(head, top + 2, "callFrame") || json_head_find(head, top + 1, "callFrame") ||
        json_head_find(head, top + 1, "functionName"))
        return CONFIDENCE_CERTAIN;
    // A nested tree may open with its children, and a flat one may be empty or follow its samples.
    bool has_tree = json_head_find(head, top, "nodes") || json_head_find(head, top, "samples");
    if (json_head_find(head, top, "head") ? json_head_find(head, top + 1, "children") != NULL
                                          : has_tree && json_head_find(head, top, "startTime"))
        return CONFIDENCE_LIKELY;
    return CONFIDENCE_NONE;
}

const struct importer cpuprofile_importer = {
    .name = "cpuprofile",
    .summary = "V8's .cpuprofile, from Node, Deno, Bun or Chrome",
    .sniff = cpuprofile_sniff,
    .read = cpuprofile_read,
};
