// One HTML file that needs no server: the page's own code and styles, over embedded answers.
#pragma once

#include "fireside/base/sink.h"

enum { HTML_MAX_ANSWER_BYTES = 5 * 1000 * 1000 }; // For all the graphs in a file together.

struct html_page {
    const char *title;
    const char *styles; // The style sheet to start from, as "views/viewer.css".
    const char *script; // The module to start from, as "profile/export.js".
    struct slice json;  // It becomes <script type="application/json" id="profile">.
};

/** Fills in web/views/export.html. */
MUST_USE struct error *html_page_write(const struct html_page *page, struct sink *sink);

/** Writes the JSON of a graph that has at most `limit` boxes, the widest. */
typedef struct error *html_graph_writer(void *context, uint32_t limit, struct sink *out);
/** Appends a graph of as many boxes as fit in about `max_bytes`. */
MUST_USE struct error *html_fit_graph(html_graph_writer *write, void *context, size_t max_bytes,
                                      struct sink *out);
