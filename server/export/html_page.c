#include "export/html_page.h"

#include "fireside/base/escape.h"
#include "page/assets.h"

/** Within a script, these would end the element or change how its end is found. */
static void write_script_text(struct sink *sink, struct slice code)
{
    while (code.length) {
        sink_slice(sink, slice_take_until(&code, '<'));
        bool is_markup = slice_starts_with(code, "/script") || slice_starts_with(code, "!--");
        sink_text(sink, is_markup ? "<\\" : code.length ? "<" : "");
    }
}

static void fill_marker(const struct html_page *page, struct slice marker, struct sink *sink)
{
    if (slice_is(marker, "styles")) {
        sink_printf(sink, "<style>\n%s</style>", asset_find(page->styles)->bytes);
    } else if (slice_is(marker, "script")) {
        sink_text(sink, "<script type=\"module\">\n");
        write_script_text(sink, slice_of(asset_find(page->script)->bytes));
        sink_text(sink, "</script>");
    } else if (slice_is(marker, "title")) {
        sink_text(sink, "<title>");
        escape_xml(sink, page->title);
        sink_text(sink, "</title>");
    } else if (slice_is(marker, "data")) {
        sink_text(sink, "<script type=\"application/json\" id=\"profile\">");
        for (const char *next = page->json.at; next < slice_end(page->json); next++)
            sink_slice(sink, *next == '<' ? SLICE("\\u003c") : (struct slice){ next, 1 });
        sink_text(sink, "</script>");
    }
}

struct error *html_page_write(const struct html_page *page, struct sink *sink)
{
    if (!asset_find(page->styles) || !asset_find(page->script))
        return error_new(ERROR_SYSTEM, "this build lacks %s or %s", page->styles, page->script);
    for (struct slice rest = slice_of(asset_find("views/export.html")->bytes); rest.length;) {
        struct slice line = slice_take_until(&rest, '\n'), marker = line;
        if (slice_take_prefix(&marker, "<!--") && slice_take_suffix(&marker, "-->"))
            fill_marker(page, marker, sink);
        else
            sink_slice(sink, line);
        sink_char(sink, '\n');
    }
    return NULL;
}
