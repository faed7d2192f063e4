#include "cli/convert_flags.h"

#include <math.h>
#include <strings.h>

#include "export/named_palettes.h"

#include "fireside/base/decimal.h"

const struct flag picture_flags[] = {
    { "title", 0, "TEXT", "the heading of an SVG or HTML picture" },
    { "subtitle", 0, "TEXT", "a second line under it" },
    { "width", 0, "PIXELS", "the SVG's width (default 1200)" },
    { "height", 0, "PIXELS", "the height of each row in the SVG (default 16)" },
    { "fontsize", 0, "PIXELS", "the size of its text (default 12)" },
    { "minwidth", 0, "PIXELS", "leave out narrower boxes (default 0.1); or a share, as 0.5%" },
    { "countname", 0, "WORD", "what the SVG calls the unit of weight, as 'bytes'" },
    { "invert", 0, NULL, "start at the functions that samples end in, as report and the page do" },
    { "reverse", 0, NULL, "flamegraph.pl's name for --invert" },
    { "inverted", 0, NULL, "put the root at the top, as flamegraph.pl does; this is not --invert" },
    { "negate", 0, NULL, "swap the red and blue of a diff, or of a file with two counts a line" },
    { "bgcolors", 0, "COLOUR", "the SVG's background: yellow, blue, green, grey or #rrggbb" },
    { "fonttype", 0, "FONT", "the SVG's font" },
    { "fontwidth", 0, "EMS", "the mean width of its characters (default 0.59)" },
    { "nametype", 0, "WORD", "what goes before a box's name under the graph, as 'Function:'" },
    { "notes", 0, "TEXT", "a description, kept in the SVG and not drawn" },
    { "encoding", 0, "NAME", "the SVG's encoding, which can only be UTF-8" },
    FLAGS_UNDER("Pictures"),
};

struct error *arguments_threshold(const struct arguments *arguments, const char *name,
                                  double *value, bool *is_percent)
{
    const char *text = arguments_text(arguments, name, NULL);
    if (!text)
        return NULL;
    struct slice rest = slice_trim(slice_of(text));
    struct decimal written = { 0 };
    slice_take_prefix(&rest, "+");
    bool is_number = decimal_take(&rest, &written);
    *is_percent = slice_take_prefix(&rest, "%");
    *value = decimal_to_double(written);
    if (!is_number || rest.length || !isfinite(*value))
        return error_new(ERROR_USAGE, "--%s takes a number such as 0.5 or 0.5%%, not '%s'", name,
                         text);
    return NULL;
}

struct error *arguments_positive(const struct arguments *arguments, const char *name, double *value)
{
    const char *text = arguments_text(arguments, name, NULL);
    if (!text)
        return NULL;
    char *end;
    *value = strtod(text, &end);
    if (*end || !isfinite(*value) || *value <= 0)
        return error_new(ERROR_USAGE, "--%s takes a number above 0, not '%s'", name, text);
    return NULL;
}

static struct error *read_look(const struct arguments *arguments, struct export_options *out)
{
    out->negate = arguments_has(arguments, "negate");
    out->font = arguments_text(arguments, "fonttype", NULL);
    out->name_type = arguments_text(arguments, "nametype", NULL);
    out->notes = arguments_text(arguments, "notes", NULL);
    const char *background = arguments_text(arguments, "bgcolors", NULL),
               *encoding = arguments_text(arguments, "encoding", "UTF-8");
    out->has_background = background;
    if (background && !named_background(background, &out->background))
        return error_new(ERROR_USAGE,
                         "--bgcolors takes yellow, blue, green, grey or #rrggbb, not '%s'",
                         background);
    if (strcasecmp(encoding, "UTF-8") != 0 && strcasecmp(encoding, "utf8") != 0)
        return error_new(
            ERROR_USAGE,
            "the SVG is always in UTF-8, whatever the input's encoding; leave out --encoding %s",
            encoding);
    TRY(arguments_positive(arguments, "fontwidth", &out->font_width));
    if (out->font_width < 0.1 || out->font_width > 10)
        return error_new(ERROR_USAGE, "--fontwidth takes 0.1 to 10");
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
    out->reverse = arguments_has(arguments, "invert") || arguments_has(arguments, "reverse");
    TRY(read_pixels(arguments, "width", 100, 100000, &out->width));
    TRY(read_pixels(arguments, "height", 2, 200, &out->row_height));
    TRY(read_pixels(arguments, "fontsize", 4, 100, &out->font_size));
    bool is_percent = false;
    TRY(arguments_threshold(arguments, "minwidth", &out->min_width, &is_percent));
    if (is_percent)
        out->min_width *= (out->width - 2 * PICTURE_MARGIN) / 100.0;
    return read_look(arguments, out);
}
