// The pictures of flamegraph.pl and inferno. A box's tooltip gives its name and its total, and its
// caller is the box that it stands on. Boxes come in any order.
//   <g><title>parse (1,200 samples, 12.00%)</title><rect x="10.0" y="37" width="141.6"/></g>
#include <math.h>

#include "import/frame_text.h"
#include "import/id_tables.h"
#include "import/text.h"
#include "import/xml.h"

enum {
    MAX_SEARCH = 256,         // Of rows below a box, and of boxes that share a place.
    MOST_UNITS_DRAWN = 10000, // In a larger total, one unit is by default too narrow to draw.
};

struct box {
    double left, right, y, height;
    int64_t total, self;
    frame_id frame; // 0 for the root.
    stack_id stack;
};

struct picture {
    struct import *import;
    VEC(struct box) boxes;
    VEC(size_t) row_starts; // In `boxes`, from the root's row on; one more marks the end.
    struct sink tooltip;    // Of the box that comes next.
    char *unit;
    size_t unreadable, ambiguous, orphans;
    bool is_differential, is_zoomed;
};

static enum confidence svg_sniff(struct slice head)
{
    if (!xml_has_root(head, "svg"))
        return CONFIDENCE_NONE;
    bool has_boxes = slice_find(head, "%)</title>") || slice_find(head, "%)')");
    bool is_flame_graph = slice_find(head, "id=\"details\"") || slice_find(head, "<title>all (") ||
                          slice_find(head, " total_samples=");
    return has_boxes && is_flame_graph ? CONFIDENCE_SIGNATURE : CONFIDENCE_NONE;
}

/** Reads "1,200 samples" from "1,200 samples, 12.00%)". A time may come first, as in our own. */
static bool read_amount(struct slice details, int64_t *total, struct slice *unit)
{
    const char *end = slice_find(details, " samples, ");
    end = end ? end + strlen(" samples") : slice_find(details, ", ");
    if (!end || !slice_find(slice_between(end, slice_end(details)), "%"))
        return false;
    *unit = slice_between(details.at, end);
    const char *earlier = slice_find_last(*unit, ", ");
    if (earlier)
        *unit = slice_between(earlier + strlen(", "), end);
    struct decimal number;
    bool is_read = text_to_decimal(text_take_number(unit), COMMA_IS_THOUSANDS, &number) &&
                   decimal_places(number) == 0 && decimal_to_weight(number, 1, total);
    *unit = slice_trim(*unit);
    return is_read;
}

static double number_attribute(xml_attributes attributes, const char *name)
{
    double value = strtod(xml_attribute(attributes, name), NULL);
    return isfinite(value) ? value : 0;
}

static void add_box(struct picture *picture, struct slice tooltip, xml_attributes attributes)
{
    const char *bracket = slice_find_last(tooltip, " (");
    struct slice name = slice_between(tooltip.at, bracket ?: tooltip.at), unit;
    struct slice details = slice_skip(tooltip, name.length + strlen(" ("));
    struct box box = { .y = number_attribute(attributes, "y"),
                       .height = number_attribute(attributes, "height") };
    if (!bracket || !read_amount(details, &box.total, &unit) ||
        (picture->unit && !slice_is(unit, picture->unit))) {
        picture->unreadable++;
        return;
    }
    picture->unit = picture->unit ?: mem_strndup(unit.at, unit.length);
    picture->is_differential |= slice_find(details, "%; ") != NULL;
    bool is_exact = *xml_attribute(attributes, "fg:w"); // inferno's, in samples.
    box.left = number_attribute(attributes, is_exact ? "fg:x" : "x");
    box.right = box.left + number_attribute(attributes, is_exact ? "fg:w" : "width");
    box.self = box.total;
    box.frame = builder_plain_frame(picture->import->builder, name);
    vec_push(&picture->boxes, box);
}

static void open_element(void *context, const char *element, xml_attributes attributes)
{
    struct picture *picture = context;
    if (strcmp(element, "rect") == 0) {
        // Until 2013 a box had no <title>, and only called a script with the same text.
        struct slice script = slice_of(xml_attribute(attributes, "onmouseover"));
        if (slice_take_prefix(&script, "s('") && slice_take_suffix(&script, "')"))
            add_box(picture, script, attributes);
        else if (picture->tooltip.length)
            add_box(picture, sink_contents(&picture->tooltip), attributes);
    }
    if (strcmp(element, "a") != 0)
        picture->tooltip.length = 0;
}

/** An editor may have put no-break spaces in it. */
static void keep_tooltip(struct picture *picture, struct slice text)
{
    for (const char *space; (space = slice_find(text, "\u00a0"));) {
        sink_slice(&picture->tooltip, slice_between(text.at, space));
        sink_char(&picture->tooltip, ' ');
        text = slice_between(space + strlen("\u00a0"), slice_end(text));
    }
    sink_slice(&picture->tooltip, text);
}

static void close_element(void *context, const char *element, struct slice text)
{
    struct picture *picture = context;
    if (strcmp(element, "title") == 0)
        keep_tooltip(picture, slice_trim_end(text));
    picture->is_zoomed |= strcmp(element, "text") == 0 && slice_starts_with(text, "Zoomed to ");
}

static int by_place(const void *left, const void *right)
{
    const struct box *a = left, *b = right;
    return COMPARE(a->y, b->y) ?: COMPARE(a->left, b->left) ?: COMPARE(a->right, b->right) ?: COMPARE(a->frame, b->frame);
}

static bool is_root(const struct picture *picture, const struct box *box)
{
    const struct profile *profile = picture->import->builder->profile;
    const char *name = profile_function_name(profile, profile->frames.function[box->frame]);
    return strcmp(name, "all") == 0 || strcmp(name, "all samples") == 0;
}

/** The root is at the bottom, or in an icicle graph at the top. Its row is the widest. */
static void sort_from_root(struct picture *picture)
{
    vec_sort(&picture->boxes, by_place);
    const struct box *top = picture->boxes.at, *bottom = &vec_last(&picture->boxes);
    double lead = (is_root(picture, bottom) - is_root(picture, top)) / 2.0;
    vec_each (box, &picture->boxes)
        lead += (double)box->total * ((box->y == bottom->y) - (box->y == top->y));
    if (lead >= 0) {
        vec_each (box, &picture->boxes)
            box->y = -box->y;
        vec_sort(&picture->boxes, by_place);
    }
    for (size_t i = 0; i < picture->boxes.count; i++)
        if (!i || picture->boxes.at[i].y != picture->boxes.at[i - 1].y)
            vec_push(&picture->row_starts, i);
    vec_push(&picture->row_starts, picture->boxes.count);
}

/** Places are rounded, so a box with no width may touch several. It goes to one that has room. */
static struct box *box_under(struct picture *picture, size_t row, const struct box *child)
{
    struct box *low = picture->boxes.at + picture->row_starts.at[row],
               *end = picture->boxes.at + picture->row_starts.at[row + 1], *found = NULL;
    double middle = (child->left + child->right) / 2, slack = 1e-7;
    for (struct box *high = end; low < high;) {
        struct box *probe = low + (high - low) / 2;
        if (probe->right < middle - slack)
            low = probe + 1;
        else
            high = probe;
    }
    size_t roomy = 0;
    for (struct box *box = low; box < end && box - low < MAX_SEARCH && box->left <= middle + slack;
         box++) {
        bool has_room = box->self >= child->total;
        if (!found || (has_room && !roomy))
            found = box;
        roomy += has_room;
    }
    picture->ambiguous += roomy > 1;
    return found;
}

static void stack_box(struct picture *picture, size_t row, struct box *box)
{
    struct builder *builder = picture->import->builder;
    if (!row && is_root(picture, box))
        return;
    struct box *parent = NULL;
    size_t below = row;
    while (!parent && below && row - below < MAX_SEARCH)
        parent = box_under(picture, --below, box);
    stack_id stack = parent ? parent->stack : 0;
    if (parent)
        parent->self -= MIN(box->total, parent->self);
    bool is_afloat = parent && box->height > 0 && box->y - parent->y > 2 * box->height;
    if (row && (!parent || below + 1 < row || is_afloat)) {
        stack = builder_stack(builder, stack, frame_text_label(builder, SLICE("[cut]")));
        picture->orphans++;
    }
    box->stack = builder_stack(builder, stack, box->frame);
}

static struct error *add_samples(struct picture *picture)
{
    struct builder *builder = picture->import->builder;
    struct slice unit = slice_of(*picture->unit ? picture->unit : UNIT_SAMPLES);
    int64_t ns = time_unit_ns(unit), bytes = byte_unit_size(unit);
    metric_id metric = slice_is(unit, UNIT_SAMPLES)
                           ? builder_metric(builder, unit, UNIT_SAMPLES, BASIS_COUNTED)
                       : ns ? builder_metric(builder, SLICE("time"), UNIT_NANOSECONDS, BASIS_SCALED)
                       : bytes ? builder_metric(builder, SLICE("bytes"), UNIT_BYTES, BASIS_SCALED)
                               : builder_metric(builder, unit, UNIT_COUNT, BASIS_SCALED);
    int64_t factor = ns ?: bytes ?: 1;
    vec_each (box, &picture->boxes) {
        if (box->self > PROFILE_MAX_VALUE / factor)
            return error_new(ERROR_BAD_INPUT, "the boxes add up to more than 2^62");
        if (box->self)
            builder_weighted_sample(builder, (struct sample_row){ .stack = box->stack }, metric,
                                    box->self * factor);
    }
    return NULL;
}

static void add_warnings(const struct picture *picture, bool is_whole)
{
    struct builder *builder = picture->import->builder;
    if (picture->boxes.at->total > MOST_UNITS_DRAWN || !is_whole)
        header_warn(builder->profile,
                    "the cost of any box that the picture lacks counts as its caller's own");
    if (picture->is_differential)
        header_warn(builder->profile, "this is a differential picture; only its widths were read, "
                                      "which are those of the second profile");
    warn_of_count(builder, picture->unreadable, "boxes left out because their count is unreadable");
    warn_of_count(builder, picture->ambiguous, "boxes too narrow to be sure of their caller");
    warn_of_count(builder, picture->orphans, "boxes whose caller is missing, put under [cut]");
}

static void picture_deinit(struct picture *picture)
{
    vec_deinit(&picture->boxes);
    vec_deinit(&picture->row_starts);
    sink_deinit(&picture->tooltip);
    free(picture->unit);
}
DEFINE_AUTO_IN_PLACE(struct picture, picture_deinit)

static struct error *svg_read(struct import *import)
{
    AUTO(picture_deinit) struct picture picture = { .import = import };
    bool is_whole =
        xml_read(import, (struct xml_listener){ open_element, close_element, &picture });
    TRY(builder_check(import->builder));
    if (!picture.boxes.count && !is_whole)
        return NULL;
    if (picture.is_zoomed)
        return error_new(ERROR_BAD_INPUT, "this picture is zoomed, so it lacks most of its boxes; "
                                          "use the profile that it was drawn from");
    if (picture.unreadable * 10 >= picture.boxes.count)
        return error_new(ERROR_BAD_INPUT, "the boxes of this picture do not give whole counts in "
                                          "one unit; use the profile that it was drawn from");
    sort_from_root(&picture);
    for (size_t row = 0; row + 1 < picture.row_starts.count; row++)
        for (size_t i = picture.row_starts.at[row]; i < picture.row_starts.at[row + 1]; i++)
            stack_box(&picture, row, &picture.boxes.at[i]);
    add_warnings(&picture, is_whole);
    return add_samples(&picture);
}

const struct importer svg_importer = {
    .name = "svg",
    .summary = "a flame graph drawn by flamegraph.pl or inferno",
    .sniff = svg_sniff,
    .read = svg_read,
};
