// The answers that an exported page carries in place of a server, pruned to fit in about 5 MB.
// The header and the top-down graph stay readable text, and the rest is compressed.
// web/model/embedded.js answers from them.
#pragma once

#include "codec/json_writer.h"
#include "export/export.h"

/** A profile or a diff. */
struct html_source {
    /** Answers as page.h does, under the export's query. */
    struct error *(*ask)(const void *context, const char *question, const struct params *params,
                         struct sink *out);
    const void *context;
    const struct subjects *subjects;
    const subject_id *hot; // The functions whose callers, callees and source matter most, in order.
    size_t hot_count;
    size_t tree_nodes;     // In all its selections, since each answer is a pass over them.
    const char *row_order; // The `sort` that puts first the rows that a table must keep.
};

/** Writes them as members of an object that the caller has opened. */
MUST_USE struct error *html_put_answers(struct json_writer *json, const struct html_source *source,
                                        const struct export_options *options);
