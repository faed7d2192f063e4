#include "export/svg_graph.h"

#include <math.h>

#include "analysis/amount.h"
#include "analysis/search.h"
#include "fireside/base/escape.h"
#include "fireside/base/units.h"
#include "page/assets.h"
#include "report/text_width.h"

// web/svg/flame.js lays boxes out again on zoom, by these rules and CHARACTER_EMS.
#define LABEL_INSET 3.0
#define LEAST_EDGED_WIDTH 3.0 // An edge would hide a narrower box.

// An inverted tree can have far more boxes than the profile has stacks.
enum { MAX_INVERTED_BOXES = 250000 };

struct label {
    char *name, *brief;
    const struct subject *subject;
    char *markup; // The name, escaped once for all its boxes.
};

struct canvas {
    const struct svg_graph *drawing;
    const struct export_options *options;
    struct sink *sink;
    int top, bottom; // Of the rows of boxes.
    int height;
    int64_t steps;              // In a pixel: a power of ten, to which positions are rounded.
    double left, scale;         // From a box's x to pixels.
    uint32_t *label_of_subject; // In `labels`, plus one.
    VEC(struct label) labels;
    string_list captions;        // The lines under the title.
    uint8_t *matches, *selected; // For each subject.
};

struct graph_request svg_graph_request(const struct export_options *options)
{
    return (struct graph_request){
        .inverted = options->reverse,
        .zoom = options->zoom,
        .from = options->from,
        .to = options->to,
        .keep = options->selected_box,
        .max_boxes = options->reverse ? MAX_INVERTED_BOXES : 0,
        .min_width = options->min_width / (options->width - 2 * PICTURE_MARGIN),
    };
}

static double text_pixels(const struct canvas *canvas, const char *text)
{
    return (double)text_width(slice_of(text)) * canvas->options->font_width *
           canvas->options->font_size;
}

/** Writes as much as fits, in text of `font_size`. */
static void write_fitted(const struct canvas *canvas, const char *text, double pixels,
                         double font_size)
{
    size_t room = (size_t)MAX(pixels / (canvas->options->font_width * font_size), 1);
    AUTO(free) char *shown = text_cut(slice_of(text), room);
    escape_xml(canvas->sink, shown);
}

static char *escaped_with(void (*escape)(struct sink *, const char *), const char *text)
{
    struct sink escaped = { 0 };
    escape(&escaped, text);
    return sink_take_string(&escaped);
}

static uint32_t label_of(struct canvas *canvas, subject_id subject)
{
    if (!canvas->label_of_subject[subject]) {
        const struct subject *named = &canvas->drawing->subjects->at[subject];
        char *name = escaped_with(escape_terminal, named->signature);
        vec_push(&canvas->labels,
                 (struct label){ name, escaped_with(escape_terminal, named->display), named,
                                 escaped_with(escape_xml, name) });
        canvas->label_of_subject[subject] = (uint32_t)canvas->labels.count;
    }
    return canvas->label_of_subject[subject] - 1;
}

static void write_label(struct canvas *canvas, const struct label *label, const char *sign,
                        double x, int y, double width)
{
    int font_size = canvas->options->font_size;
    double room = width - 2 * LABEL_INSET;
    if (room < 3 * canvas->options->font_width * font_size)
        return;
    bool fits = text_pixels(canvas, label->name) + text_pixels(canvas, sign) <= room;
    AUTO(free) char *text = mem_format("%s%s", sign, fits ? label->name : label->brief);
    sink_printf(canvas->sink, "<text x=\"%.1f\" y=\"%.1f\">", x + LABEL_INSET,
                y + (canvas->options->row_height - 1) / 2.0 + 0.35 * font_size);
    write_fitted(canvas, text, room, font_size);
    sink_text(canvas->sink, "</text>");
}

/** As ` name="1.25"`, for a value that is not negative. It is much faster than printf. */
static void write_attribute(struct sink *sink, const char *name, double value, int64_t steps)
{
    int64_t scaled = llround(value * (double)steps), fraction = scaled % steps;
    sink_text(sink, name);
    sink_text(sink, "=\"");
    sink_int(sink, scaled / steps);
    sink_text(sink, fraction ? "." : "");
    for (; fraction; fraction %= steps) {
        steps /= 10;
        sink_char(sink, (char)('0' + fraction / steps));
    }
    sink_char(sink, '"');
}

/** Writes nothing for null. */
static void write_text_attribute(struct sink *sink, const char *name, const char *text)
{
    if (!text)
        return;
    sink_printf(sink, " %s=\"", name);
    escape_xml(sink, text);
    sink_char(sink, '"');
}

static void write_rect(const struct canvas *canvas, double x, int y, double width, uint32_t fill,
                       const char *class)
{
    struct sink *sink = canvas->sink;
    write_attribute(sink, "<rect x", x, canvas->steps);
    write_attribute(sink, " y", y, 1);
    write_attribute(sink, " width", width, canvas->steps);
    write_attribute(sink, " height", canvas->options->row_height - 1, 1);
    sink_printf(sink, " fill=\"#%06x\"", fill);
    if (class)
        sink_printf(sink, " class=\"%s\"", class);
    sink_text(sink, "/>");
}

static void write_box(struct canvas *canvas, uint32_t index, struct sink *details)
{
    const struct svg_graph *drawing = canvas->drawing;
    const struct export_options *options = canvas->options;
    const struct box *box = &drawing->graph->boxes.at[index];
    struct svg_paint paint = { 0 };
    details->length = 0;
    drawing->describe(drawing->context, index, &paint, details);
    sink_char(details, '\0');

    // Boxes are cut to the part in view. The selected one may lie outside it altogether.
    double room = options->width - 2 * PICTURE_MARGIN,
           start = (box->x - canvas->left) * canvas->scale;
    double whole = box->width * canvas->scale;
    if (start + whole <= whole * 1e-9 || start >= room - whole * 1e-9)
        return;
    double x = PICTURE_MARGIN + MAX(start, 0);
    double width = start >= 0 ? MIN(whole, room - start) : MIN(start + whole, room);
    int row = (int)box->depth * options->row_height;
    int y = options->icicle ? canvas->top + row : canvas->bottom - row - options->row_height;
    uint32_t number = label_of(canvas, box->subject);
    const struct label *label = &canvas->labels.at[number];

    struct sink *sink = canvas->sink;
    write_attribute(sink, "<g data-name", number, 1);
    bool is_selected = index && index == drawing->graph->keep && drawing->graph->keep_found;
    const char *selection = is_selected ? "selected" : canvas->selected[box->subject] ? "same" : "";
    if (*selection || canvas->matches[box->subject])
        sink_printf(sink, " class=\"%s%s\"", canvas->matches[box->subject] ? "match " : "",
                    selection);
    write_text_attribute(sink, "data-sign", paint.sign);
    write_text_attribute(sink, "data-link", paint.link);
    sink_text(sink, "><title>");
    sink_text(sink, label->markup);
    sink_text(sink, " (");
    escape_xml(sink, details->buffer);
    sink_text(sink, ")</title>");
    const char *edge = width >= LEAST_EDGED_WIDTH ? "edged" : NULL;
    write_rect(canvas, x, y, width, paint.fill, paint.outlined ? "outlined" : edge);
    if (paint.marked > 0) {
        double marked = MIN(paint.marked, 1) * width;
        write_rect(canvas, x + width - marked, y, marked, paint.mark_fill, "mark");
    }
    write_label(canvas, label, paint.sign ? paint.sign : "", x, y, width);
    sink_text(sink, "</g>\n");
}

/** Returns how many lines it takes. With no sink it only measures. */
static int write_legend(const struct canvas *canvas, struct sink *sink, int top)
{
    int font_size = canvas->options->font_size, line = 0;
    const struct svg_legend_entry *entry = canvas->drawing->legend;
    if (!entry || !entry->label)
        return 0;
    for (double x = PICTURE_MARGIN; entry->label; entry++) {
        double width = 2.4 * font_size + text_pixels(canvas, entry->label);
        if (x > PICTURE_MARGIN && x + width > canvas->options->width) {
            x = PICTURE_MARGIN;
            line++;
        }
        double y = top + (line * 1.5 + 1) * font_size;
        if (sink) {
            sink_printf(sink,
                        "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"%.1f\" fill=\"#%06x\"%s/>"
                        "<text class=\"quiet\" x=\"%.1f\" y=\"%.1f\">",
                        x + 0.45 * font_size, y - 0.35 * font_size, 0.45 * font_size,
                        entry->paint.fill, entry->paint.outlined ? " class=\"outlined\"" : "",
                        x + 1.3 * font_size, y);
            escape_xml(sink, entry->label);
            sink_text(sink, "</text>\n");
        }
        x += width;
    }
    return line + 1;
}

static void lay_out(struct canvas *canvas)
{
    const struct export_options *options = canvas->options;
    const struct graph *graph = canvas->drawing->graph;
    uint32_t deepest = 0;
    vec_each (box, &graph->boxes)
        deepest = MAX(deepest, box->depth);
    canvas->top = 3 * options->font_size + 6;
    if (canvas->captions.count)
        canvas->top += (3 * (int)canvas->captions.count + 1) * options->font_size / 2;
    canvas->bottom = canvas->top + (int)(deepest + 1) * options->row_height;
    canvas->height = canvas->bottom + 2 * options->font_size + 4 +
                     write_legend(canvas, NULL, 0) * options->font_size * 3 / 2;
    const struct box *zoom = &graph->boxes.at[graph->zoom];
    double span = zoom->width * (graph->zoom_found ? options->to - options->from : 1);
    canvas->left = zoom->x + (graph->zoom_found ? options->from * zoom->width : 0);
    canvas->scale = (options->width - 2 * PICTURE_MARGIN) / (span > 0 ? span : 1);
    // Enough that the narrowest box is placed to within a few pixels when it fills the picture.
    canvas->steps = options->min_width >= 0.1 ? 10000 : 100000000;
}

static void write_asset(struct sink *sink, const char *element, const char *path)
{
    sink_printf(sink, "<%s><![CDATA[\n%s]]></%s>\n", element, asset_find(path)->bytes, element);
}

/** A chosen background decides the theme, in place of the reader's preference. */
static void write_style(const struct canvas *canvas)
{
    enum { LEAST_LIGHT_LUMA = 128000 };
    uint32_t rgb = canvas->options->background;
    if (!canvas->options->has_background) {
        write_asset(canvas->sink, "style", "svg/flame.css");
        return;
    }
    const char *rules = asset_find("svg/flame.css")->bytes, *dark = strstr(rules, "@media");
    bool is_dark =
        299 * (rgb >> 16) + 587 * (rgb >> 8 & 0xff) + 114 * (rgb & 0xff) < LEAST_LIGHT_LUMA;
    sink_printf(canvas->sink,
                "<style><![CDATA[\n%.*s@media %s%s#background { fill: #%06x; }\n]]></style>\n",
                (int)(dark - rules), rules, is_dark ? "all" : "not all", strchr(dark, '{'), rgb);
}

static void write_heading(const struct canvas *canvas)
{
    const struct export_options *options = canvas->options;
    struct sink *sink = canvas->sink;
    int font_size = options->font_size;
    double room = options->width - 2 * PICTURE_MARGIN;
    sink_printf(sink,
                "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
                "viewBox=\"0 0 %d %d\" font-size=\"%d\"",
                options->width, canvas->height, options->width, canvas->height, font_size);
    write_text_attribute(sink, "font-family",
                         options->font ?: "Inter, system-ui, Verdana, sans-serif");
    write_text_attribute(sink, "data-name-type", options->name_type);
    if (options->font_width != CHARACTER_EMS)
        sink_printf(sink, " data-font-width=\"%g\"", options->font_width);
    if (memchr(canvas->matches, true, canvas->drawing->subjects->count)) {
        sink_text(sink, " class=\"searching\"");
        write_text_attribute(sink, "data-search", options->search);
    }
    sink_text(sink, ">\n");
    if (options->notes) {
        sink_text(sink, "<desc>");
        escape_xml(sink, options->notes);
        sink_text(sink, "</desc>\n");
    }
    write_style(canvas);
    sink_printf(sink, "<path id=\"background\" d=\"M0 0h%dv%dH0z\" fill=\"#fff\"/>\n",
                options->width, canvas->height);
    sink_printf(sink, "<text id=\"title\" x=\"%d\" y=\"%d\" font-size=\"%d\">", PICTURE_MARGIN,
                2 * font_size + 2, font_size + 4);
    write_fitted(canvas, options->title ? options->title : "Flame graph", room, font_size + 4);
    sink_text(sink, "</text>\n");
    for (size_t line = 0; line < canvas->captions.count; line++) {
        sink_printf(sink, "<text%s class=\"quiet caption\" x=\"%d\" y=\"%d\">",
                    line ? "" : " id=\"subtitle\"", PICTURE_MARGIN,
                    (8 + 3 * (int)line) * font_size / 2);
        escape_xml(sink, canvas->captions.at[line]);
        sink_text(sink, "</text>\n");
    }
}

/** The line under the boxes describes the one that fills the picture, until the pointer moves. */
static void write_footing(const struct canvas *canvas, struct sink *details)
{
    const struct svg_graph *drawing = canvas->drawing;
    int font_size = canvas->options->font_size;
    details->length = 0;
    drawing->describe(drawing->context, drawing->graph->zoom, &(struct svg_paint){ 0 }, details);
    sink_char(details, '\0');
    sink_printf(canvas->sink, "<text id=\"details\" x=\"%d\" y=\"%d\">", PICTURE_MARGIN,
                canvas->bottom + font_size + 5);
    write_fitted(canvas, details->buffer, canvas->options->width - 2 * PICTURE_MARGIN, font_size);
    sink_text(canvas->sink, "</text>\n");
    write_legend(canvas, canvas->sink, canvas->bottom + 2 * font_size);
}

/** For the script: each name, its short form or "", and the names of its file and its module. */
static void write_names(const struct canvas *canvas)
{
    AUTO(sink_deinit) struct sink json = { 0 };
    vec_each (label, &canvas->labels) {
        sink_text(&json, label == canvas->labels.at ? "[[" : ",[");
        escape_json(&json, label->name);
        sink_char(&json, ',');
        escape_json(&json, strcmp(label->brief, label->name) == 0 ? "" : label->brief);
        const char *paths[] = { label->subject->file, label->subject->module };
        for (size_t i = 0; i < COUNT_OF(paths); i++) {
            sink_char(&json, ',');
            escape_json(&json, path_basename(paths[i]));
        }
        sink_char(&json, ']');
    }
    sink_char(&json, ']');
    sink_text(canvas->sink, "<metadata id=\"names\"><![CDATA[");
    struct slice rest = sink_contents(&json);
    for (const char *end; (end = slice_find(rest, "]]>"));) { // It would end the section.
        sink_slice(canvas->sink, slice_between(rest.at, end));
        sink_text(canvas->sink, "]]\\u003e");
        rest = slice_between(end + strlen("]]>"), slice_end(rest));
    }
    sink_slice(canvas->sink, rest);
    sink_text(canvas->sink, "]]></metadata>\n");
}

/** Adds as many lines as the text needs, since a filter that is cut off is a filter not named. */
static void add_caption(struct canvas *canvas, const char *text)
{
    const struct export_options *options = canvas->options;
    double pixels = options->width - 2 * PICTURE_MARGIN;
    size_t room = (size_t)MAX(pixels / (options->font_width * options->font_size), 2);
    for (struct slice rest = slice_of(text ?: ""); rest.length;) {
        struct slice line = text_head(rest, room);
        const char *space = line.length < rest.length ? slice_find_last(line, " ") : NULL;
        if (space && space > line.at)
            line = slice_between(line.at, space);
        line = line.length ? line : rest;
        vec_push(&canvas->captions, mem_strndup(line.at, line.length));
        rest = slice_trim_start(slice_skip(rest, line.length));
    }
}

/** Says how the picture differs from the whole graph, top-down, as the page's view did. */
static void describe_view(const struct canvas *canvas, struct sink *words)
{
    const struct svg_graph *drawing = canvas->drawing;
    const struct export_options *options = canvas->options;
    const struct box *zoom = &drawing->graph->boxes.at[drawing->graph->zoom];
    double part = drawing->graph->zoom_found ? options->to - options->from : 1;
    if (drawing->graph->zoom || part < 1)
        sink_printf(words, "Zoomed to %s of the graph%s%s. ",
                    format_share(zoom->width * part, 1).text, zoom->subject ? ", in " : "",
                    zoom->subject ? drawing->subjects->at[zoom->subject].display : "");
    if (options->reverse && options->view.count)
        sink_text(words, "Inverted: callers follow the functions where samples end. ");
    if (options->search && memchr(canvas->matches, true, drawing->subjects->count))
        sink_printf(words, "Search: %s%s. ", options->search, drawing->matched ?: "");
    else if (options->search)
        sink_printf(words, "Search: %s, with no match. ", options->search);
    const uint8_t *selected = memchr(canvas->selected, true, drawing->subjects->count);
    if (selected)
        sink_printf(words, "Selected: %s. ",
                    drawing->subjects->at[selected - canvas->selected].display);
    if (drawing->graph->is_cut)
        sink_printf(words, "Only the %s widest boxes are drawn.",
                    format_count((int64_t)drawing->graph->boxes.count).text);
    sink_char(words, '\0');
}

void svg_graph_write(const struct svg_graph *drawing, const struct export_options *options,
                     struct sink *sink)
{
    AUTO(free) uint32_t *numbers = NEW_ARRAY(uint32_t, drawing->subjects->count);
    AUTO(free) uint8_t *matches = NEW_ARRAY(uint8_t, drawing->subjects->count);
    AUTO(free) uint8_t *selected = NEW_ARRAY(uint8_t, drawing->subjects->count);
    if (options->search)
        error_free(search_functions(drawing->subjects, options->search, matches));
    if (options->function)
        error_free(subjects_resolve(drawing->subjects, options->function, false, selected));
    struct canvas canvas = {
        .drawing = drawing,
        .options = options,
        .sink = sink,
        .label_of_subject = numbers,
        .matches = matches,
        .selected = selected,
    };
    AUTO(sink_deinit) struct sink view = { 0 };
    describe_view(&canvas, &view);
    add_caption(&canvas, options->subtitle);
    add_caption(&canvas, options->scope);
    AUTO(free) char *words = mem_strndup(view.buffer, slice_trim_end(slice_of(view.buffer)).length);
    add_caption(&canvas, words);
    lay_out(&canvas);
    write_heading(&canvas);
    AUTO(sink_deinit) struct sink details = { 0 };
    sink_text(sink, "<g id=\"frames\">\n");
    for (uint32_t box = 0; box < drawing->graph->boxes.count; box++)
        write_box(&canvas, box, &details);
    sink_text(sink, "</g>\n");
    write_footing(&canvas, &details);
    write_names(&canvas);
    write_asset(sink, "script", "svg/flame.js");
    sink_text(sink, "</svg>\n");
    vec_each (label, &canvas.labels) {
        free(label->name);
        free(label->brief);
        free(label->markup);
    }
    vec_deinit(&canvas.labels);
    string_list_deinit(&canvas.captions);
}
