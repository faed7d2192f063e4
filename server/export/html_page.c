#include "export/html_page.h"

#include "fireside/base/escape.h"
#include "page/bundle.h"

enum { LEAST_BYTES_PER_BOX = 25 };

/** Within a script, these would end the element or change how its end is found. */
static void write_script_text(struct sink *sink, struct slice code)
{
    while (code.length) {
        sink_slice(sink, slice_take_until(&code, '<'));
        bool is_markup = slice_starts_with(code, "/script") || slice_starts_with(code, "!--");
        sink_text(sink, is_markup ? "<\\" : code.length ? "<" : "");
    }
}

static struct error *write_script(const char *path, struct sink *sink)
{
    AUTO(sink_deinit) struct sink code = { 0 };
    TRY(bundle_write(path, &code));
    sink_text(sink, "<script type=\"module\">\n");
    write_script_text(sink, sink_contents(&code));
    sink_text(sink, "</script>");
    return NULL;
}

static struct error *write_styles(const char *path, struct sink *sink)
{
    sink_text(sink, "<style>\n");
    TRY(bundle_write(path, sink));
    sink_text(sink, "</style>");
    return NULL;
}

static struct error *fill_marker(const struct html_page *page, struct slice marker,
                                 struct sink *sink)
{
    if (slice_is(marker, "styles"))
        return write_styles(page->styles, sink);
    if (slice_is(marker, "script"))
        return write_script(page->script, sink);
    if (slice_is(marker, "title")) {
        sink_text(sink, "<title>");
        escape_xml(sink, page->title);
        sink_text(sink, "</title>");
    } else if (slice_is(marker, "data")) {
        sink_text(sink, "<script type=\"application/json\" id=\"profile\">");
        for (const char *next = page->json.at; next < slice_end(page->json); next++)
            sink_slice(sink, *next == '<' ? SLICE("\\u003c") : (struct slice){ next, 1 });
        sink_text(sink, "</script>");
    }
    return NULL;
}

struct error *html_page_write(const struct html_page *page, struct sink *sink)
{
    AUTO(sink_deinit) struct sink template = { 0 };
    TRY(bundle_write("export.html", &template));
    for (struct slice rest = sink_contents(&template); rest.length;) {
        struct slice line = slice_take_until(&rest, '\n'), marker = line;
        if (slice_take_prefix(&marker, "<!--") && slice_take_suffix(&marker, "-->"))
            TRY(fill_marker(page, marker, sink));
        else
            sink_slice(sink, line);
        sink_char(sink, '\n');
    }
    return NULL;
}

struct error *html_fit_graph(html_graph_writer *write, void *context, size_t max_bytes,
                             struct sink *out)
{
    AUTO(sink_deinit) struct sink attempt = { 0 };
    for (double limit = MAX((double)max_bytes / LEAST_BYTES_PER_BOX, 1);;) {
        attempt.length = 0;
        TRY(write(context, (uint32_t)limit, &attempt));
        if (attempt.length <= max_bytes || limit < 2)
            break;
        limit = MAX(limit * 0.95 * (double)max_bytes / (double)attempt.length, 1);
    }
    sink_slice(out, sink_contents(&attempt));
    return NULL;
}
