#include "export/diff_export.h"

#include "export/diff_picture.h"

enum { DIFF_SVG, DIFF_HTML, DIFF_MARKDOWN };

static const struct diff_format formats[] = {
    [DIFF_SVG] = { "svg", ".svg", "image/svg+xml" },
    [DIFF_HTML] = { "html", ".html", "text/html; charset=utf-8" },
    [DIFF_MARKDOWN] = { "markdown", ".md", "text/markdown; charset=utf-8" },
};

const struct diff_format *diff_format_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (strcmp(formats[i].name, name) == 0)
            return &formats[i];
    return NULL;
}

struct error *diff_export(const struct comparison *comparison, const struct diff_format *format,
                          const char *const names[SIDE_COUNT], const char *link,
                          const struct params *params, struct sink *sink)
{
    struct export_options layout;
    TRY(export_options_of_view(params, &layout));
    struct diff_view view = {
        .kind = strcmp(params_text(params, "cost") ?: "", "total") == 0 ? COST_TOTAL : COST_SELF,
        .format = FORMAT_MARKDOWN,
        .names = { names[SIDE_BASE], names[SIDE_NEW] },
        .link = link,
    };
    if (format == &formats[DIFF_SVG])
        return diff_write_svg(comparison, &view, layout, sink);
    if (format == &formats[DIFF_HTML])
        return diff_write_html(comparison, &view, &layout, sink);
    diff_write_report(comparison, &view, sink, NULL);
    return NULL;
}
