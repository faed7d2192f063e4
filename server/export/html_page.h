// One HTML file that needs no server: the page's own code and styles, over embedded answers.
#pragma once

#include "fireside/base/sink.h"

struct html_page {
    const char *title;
    const char *entry; // The asset to start from, as "export.html".
    const struct html_answer {
        const char *name; // It is embedded as <script type="application/json" id="NAME">.
        struct slice json;
    } * answers;
    size_t answer_count;
};

/** Inlines the entry's stylesheets, its module scripts, and every module that those import. */
MUST_USE struct error *html_page_write(const struct html_page *page, struct sink *sink);

/** Writes the JSON of a graph that has at most `limit` boxes, the widest. */
typedef struct error *html_graph_writer(void *context, uint32_t limit, struct sink *out);
/** Fills the empty `out` with as many boxes as fit in about `max_bytes`. */
MUST_USE struct error *html_fit_graph(html_graph_writer *write, void *context, size_t max_bytes,
                                      struct sink *out);
