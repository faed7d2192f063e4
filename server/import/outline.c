#include "import/outline.h"

#include <inttypes.h>

#include "fireside/base/units.h"

// A run of ticks is spread over at most so many samples, so that a short line stays cheap.
enum { MAX_SAMPLES_IN_A_RUN = 100, TAB_WIDTH = 8 };

/** Its `total` and `first_tick` move on as children and samples take their parts. */
struct open_row {
    struct outline_row row;
    stack_id stack;
    size_t depth;
    int64_t whole; // The first metric's total, as it was given.
};

static void add_sample(struct outline *outline, const struct open_row *open, const int64_t *weights)
{
    struct builder *builder = outline->import->builder;
    struct sample_row sample = { open->stack, open->row.thread, 0, open->row.waiting };
    if (open->row.first_tick && outline->tick_ns &&
        open->row.first_tick <= PROFILE_MAX_VALUE / outline->tick_ns) {
        sample.time = (open->row.first_tick - 1) * outline->tick_ns;
        builder->profile->has_times = true;
    }
    uint32_t id = builder_sample(builder, sample);
    for (metric_id m = 0; m < MIN(builder->profile->metric_count, OUTLINE_METRICS); m++)
        builder->profile->samples.weight[m][id] = MAX(weights[m], 0);
}

/** Makes samples of the row's next ticks. */
static void add_run(struct outline *outline, struct open_row *open, int64_t ticks)
{
    for (int64_t left = MIN(ticks, MAX_SAMPLES_IN_A_RUN); left > 0; left--) {
        int64_t weights[OUTLINE_METRICS] = { ticks / left };
        add_sample(outline, open, weights);
        ticks -= weights[0];
        open->row.total[0] -= weights[0];
        open->row.first_tick += weights[0];
    }
}

size_t outline_close(struct outline *outline, size_t indent)
{
    while (outline->open.count && vec_last(&outline->open).row.indent >= indent) {
        struct open_row open = vec_pop(&outline->open);
        if (open.row.has_self)
            open.row.total[0] = open.row.self;
        if (open.row.first_tick)
            add_run(outline, &open, open.row.total[0]);
        else if (open.row.total[0] > 0 || open.row.total[1] > 0)
            add_sample(outline, &open, open.row.total);
    }
    return outline->open.count;
}

static void take_from_parent(struct outline *outline, struct open_row *parent,
                             const struct outline_row *child)
{
    int64_t *left = parent->row.total;
    if (parent->row.first_tick && child->first_tick) {
        int64_t gap = child->first_tick - parent->row.first_tick;
        add_run(outline, parent, MIN(gap, left[0] - child->total[0]));
        parent->row.first_tick = MIN(child->first_tick + child->total[0], PROFILE_MAX_VALUE);
    }
    outline->outweighed_rows += left[0] != OUTLINE_UNKNOWN && child->total[0] > left[0];
    for (size_t m = 0; m < OUTLINE_METRICS; m++)
        if (left[m] > 0 && child->total[m] > 0)
            left[m] -= MIN(left[m], child->total[m]);
}

static struct error *lost_indent(const struct outline *outline)
{
    return error_new(ERROR_BAD_INPUT,
                     "line %" PRIu64
                     ": the call tree has lost the spaces that give each row's depth, "
                     "as happens on a web page; use the file as it was saved",
                     input_line_number(outline->import->input));
}

struct error *outline_add(struct outline *outline, struct outline_row row)
{
    struct open_row open = { row, 0, 0, row.total[0] };
    const struct open_row *above = outline->open.count ? &vec_last(&outline->open) : NULL;
    bool is_flattened = above && !above->row.frame && above->whole > 0 && row.frame &&
                        row.indent <= above->row.indent;
    if (is_flattened && !outline->is_rounded && !outline->import->options->is_stored)
        return lost_indent(outline);
    if (outline_close(outline, row.indent)) {
        struct open_row *parent = &vec_last(&outline->open);
        // To count half of a thread twice is no slip of the tool's.
        int64_t excess =
            parent->row.total[0] == OUTLINE_UNKNOWN ? 0 : row.total[0] - parent->row.total[0];
        if (excess > MAX(outline->open.at[0].whole, parent->whole) / 2 && excess > 1 &&
            !outline->is_rounded && !outline->import->options->is_stored)
            return lost_indent(outline);
        take_from_parent(outline, parent, &row);
        open.stack = parent->stack;
        open.depth = parent->depth;
        open.row.thread = row.thread ?: parent->row.thread;
    }
    if (row.frame) {
        TRY(import_check_depth(outline->import, ++open.depth));
        open.stack = builder_stack(outline->import->builder, open.stack, row.frame);
    }
    vec_push(&outline->open, open);
    return NULL;
}

bool outline_lacks_rows(const struct outline *outline)
{
    // Weights have three digits or more, so a smaller gap may be rounding, or too small to matter.
    enum { PARTS_OF_A_ROW = 50, PARTS_OF_THE_ROOT = 10000 };
    vec_each (open, &outline->open) {
        int64_t gap = open->row.has_self ? open->row.total[0] - open->row.self : 0;
        if (gap > open->whole / PARTS_OF_A_ROW &&
            gap > outline->open.at[0].whole / PARTS_OF_THE_ROOT)
            return true;
    }
    return false;
}

void outline_finish(struct outline *outline)
{
    outline_close(outline, 0);
    if (outline->outweighed_rows && !outline->is_rounded)
        header_warn(outline->import->builder->profile,
                    "%s of the call tree's rows outweigh their parent, so the total may be too "
                    "high; was the indentation changed?",
                    format_count((int64_t)outline->outweighed_rows).text);
}

void outline_deinit(struct outline *outline)
{
    vec_deinit(&outline->open);
}

size_t outline_take_indent(struct slice *line, const char *marks)
{
    size_t column = 0;
    for (;; column++) {
        if (slice_take_prefix(line, "\t"))
            column += TAB_WIDTH - 1 - column % TAB_WIDTH;
        else if (line->length && (*line->at == ' ' || (*line->at && strchr(marks, *line->at))))
            *line = slice_skip(*line, 1);
        else if (!slice_take_prefix(line, "\u00a0")) // Text copied from a web page has these.
            return column;
    }
}
