#include "cli/flame_flags.h"

#include <fcntl.h>
#include <unistd.h>

#include "analysis/diff/compare.h"
#include "cli/convert_flags.h"
#include "cli/query_flags.h"
#include "cli/terminal.h"
#include "export/diff_picture.h"
#include "export/named_palettes.h"
#include "import/import.h"

const struct flag flame_flags[] = {
    { "flamechart", 0, NULL, "keep the samples in their order, and merge only neighbours" },
    { "colors", 0, "PALETTE",
      "hot, mem, io, wakeup, chain, java, js, perl, red, green, blue, aqua, yellow, purple or "
      "orange" },
    { "color", 0, "PALETTE", "the same as --colors" },
    { "hash", 0, NULL, "colour by a function's name, which is the default" },
    { "cp", 0, NULL, "keep colours the same from graph to graph, which is the default" },
    { "random", 0, NULL, "give each box a shade of its own" },
    { "total", 0, "COUNT", "what the full width stands for, to draw several graphs to one scale" },
    { "factor", 0, "NUMBER", "multiply the counts that are shown" },
    { "nameattr", 0, "FILE", "links for boxes, as lines of NAME, a tab and href=URL" },
    FLAGS_UNDER("Pictures"),
};

/** Keeps each line's name and link, with a tab between them. */
static struct error *read_links(const char *path, char **out)
{
    AUTO(close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_from_errno("cannot open %s", path);
    AUTO(input_destroy) struct input *input = input_from_fd(fd, import_defaults().limits);
    AUTO(sink_deinit) struct sink links = { 0 };
    bool has_others = false;
    for (struct slice line; input_line(input, &line);) {
        struct slice name = slice_take_until(&line, '\t');
        if (!line.length && slice_trim(name).length)
            return error_new(ERROR_USAGE, "%s: line %zu: expected a name, a tab and href=URL", path,
                             (size_t)input_line_number(input));
        while (line.length) {
            struct slice attribute = slice_take_until(&line, '\t');
            if (slice_take_prefix(&attribute, "href="))
                sink_printf(&links, "%.*s\t%.*s\n", SLICE_ARGS(name), SLICE_ARGS(attribute));
            else
                has_others = true;
        }
    }
    TRY(error_wrap(input_error(input), "%s", path));
    if (has_others)
        terminal_warn("%s: of its attributes, only href is used", path);
    *out = sink_take_string(&links);
    return NULL;
}

static bool is_palette(const char *name)
{
    for (struct slice rest = SLICE(PALETTE_NAMES); rest.length;)
        if (slice_is(slice_take_until(&rest, '|'), name))
            return true;
    return false;
}

struct error *flame_options(const struct arguments *arguments, const struct exporter *exporter,
                            struct export_options *options, char **links)
{
    for (const struct flag *flag = flame_flags; flag->name; flag++)
        if (arguments_has(arguments, flag->name) && exporter != exporter_find("svg"))
            return error_new(ERROR_USAGE, "--%s applies only to an SVG, not to %s", flag->name,
                             exporter->name);
    options->is_chart = arguments_has(arguments, "flamechart");
    options->has_random_shades = arguments_has(arguments, "random");
    options->palette = arguments_text(
        arguments, "colors",
        arguments_text(arguments, "color", options->has_random_shades ? "hot" : NULL));
    if (options->palette && !is_palette(options->palette))
        return error_new(ERROR_USAGE, "--colors takes " PALETTE_NAMES ", not '%s'",
                         options->palette);
    TRY(arguments_positive(arguments, "total", &options->total));
    TRY(arguments_positive(arguments, "factor", &options->factor));
    if (arguments_has(arguments, "nameattr"))
        TRY(read_links(arguments_text(arguments, "nameattr", NULL), links));
    options->links = *links;
    return NULL;
}

struct error *flame_write_two_sided(const struct arguments *arguments, struct profile *profile,
                                    struct export_options options, struct sink *sink)
{
    AUTO(query_deinit) struct query query = { 0 };
    TRY(query_from_arguments(arguments, &query));
    struct profile *const runs[] = { profile, profile };
    struct comparison_request request = {
        runs, { 1, 1 }, &query, .min_effect = DEFAULT_MIN_EFFECT
    };
    AUTO(comparison_release) struct comparison *comparison = NULL;
    TRY(comparison_create(&request, &comparison));
    struct diff_view view = { COST_SELF, .names = { "first count", "second count" } };
    return diff_write_svg(comparison, &view, options, sink);
}
