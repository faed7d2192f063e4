// One HTML file that needs no server: the page's own code and styles, over embedded answers.
#pragma once

#include "fireside/base/sink.h"

struct html_page {
    const char *title;
    const char *styles; // The style sheet to start from, as "views/viewer.css".
    const char *script; // The module to start from, as "profile/export.js".
    struct slice json;  // It becomes <script type="application/json" id="profile">.
};

/** Fills in web/views/export.html. */
MUST_USE struct error *html_page_write(const struct html_page *page, struct sink *sink);
