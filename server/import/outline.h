// A call tree written as an indented outline, in which each row's weight includes its children's.
// A row's own weight becomes a sample when the row closes.
#pragma once

#include "import/importer.h"

/** The weights are those of the profile's first metrics. */
enum { OUTLINE_METRICS = 2 };
#define OUTLINE_UNKNOWN INT64_C(-1)

struct outline_row {
    size_t indent;
    frame_id frame;   // 0 for a heading, such as a thread's, which is in no stack.
    thread_id thread; // 0 for its parent's.
    int64_t total[OUTLINE_METRICS];
    bool has_self; // The first metric's own weight is given, so none is worked out.
    int64_t self;
    bool waiting;
    int64_t first_tick; // From 1, if its samples are consecutive ticks of the clock; else 0.
};

/** Start with `{ .import = import }`. */
struct outline {
    struct import *import;
    bool is_rounded; // Children may add up to more than their parent, and that is no fault.
    int64_t tick_ns; // The time between ticks, if known.

    // Private.
    VEC(struct open_row) open;
    size_t outweighed_rows;
};

MUST_USE struct error *outline_add(struct outline *outline, struct outline_row row);
/** Closes the rows that are indented at least this far, and returns how many stay open. */
size_t outline_close(struct outline *outline, size_t indent);
/** Whether an open row that `has_self` is clearly heavier than itself and its children so far. */
bool outline_lacks_rows(const struct outline *outline);
/** Closes every row, and warns of any whose children outweighed it. */
void outline_finish(struct outline *outline);
void outline_deinit(struct outline *outline);
DEFINE_AUTO_IN_PLACE(struct outline, outline_deinit)

/** Removes leading spaces, tabs and any of `marks`, and returns the column reached. */
size_t outline_take_indent(struct slice *line, const char *marks);
