#include "cli/convert_flags.h"

#include <math.h>

const struct flag picture_flags[] = {
    { "title", 0, "TEXT", "the heading of an SVG or HTML picture" },
    { "subtitle", 0, "TEXT", "a second line under it" },
    { "width", 0, "PIXELS", "the SVG's width (default 1200)" },
    { "height", 0, "PIXELS", "the height of each row in the SVG (default 16)" },
    { "fontsize", 0, "PIXELS", "the size of its text (default 12)" },
    { "minwidth", 0, "PIXELS", "leave out narrower boxes (default 0.1); or a share, as 0.5%" },
    { "countname", 0, "WORD", "what the SVG calls the unit of weight, as 'bytes'" },
    { "inverted", 0, NULL, "draw an icicle graph, with the root at the top" },
    { "reverse", 0, NULL, "merge stacks from the leaf, so that callers stand on callees" },
    { 0 },
};

struct error *arguments_threshold(const struct arguments *arguments, const char *name,
                                  double *value, bool *is_percent)
{
    const char *text = arguments_text(arguments, name, NULL);
    if (!text)
        return NULL;
    char *end;
    *value = strtod(text, &end);
    *is_percent = strcmp(end, "%") == 0;
    if (end == text || (*end && !*is_percent) || !isfinite(*value) || *value < 0)
        return error_new(ERROR_USAGE, "--%s takes a number such as 0.5 or 0.5%%, not '%s'", name,
                         text);
    return NULL;
}

static struct error *read_pixels(const struct arguments *arguments, const char *name, int min,
                                 int max, int *pixels)
{
    int64_t value = *pixels;
    TRY(arguments_integer(arguments, name, min, max, &value));
    *pixels = (int)value;
    return NULL;
}

struct error *picture_options(const struct arguments *arguments, struct export_options *out)
{
    *out = export_defaults();
    out->title = arguments_text(arguments, "title", NULL);
    out->subtitle = arguments_text(arguments, "subtitle", NULL);
    out->count_name = arguments_text(arguments, "countname", NULL);
    out->icicle = arguments_has(arguments, "inverted");
    out->reverse = arguments_has(arguments, "reverse");
    TRY(read_pixels(arguments, "width", 100, 100000, &out->width));
    TRY(read_pixels(arguments, "height", 2, 200, &out->row_height));
    TRY(read_pixels(arguments, "fontsize", 4, 100, &out->font_size));
    bool is_percent = false;
    TRY(arguments_threshold(arguments, "minwidth", &out->min_width, &is_percent));
    if (is_percent)
        out->min_width *= (out->width - 2 * PICTURE_MARGIN) / 100.0;
    return NULL;
}
