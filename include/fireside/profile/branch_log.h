// Gathers branches, from a CPU's records of the latest ones or from exact counts, and works out how
// often each jump ran and how many trips each loop makes. One thread at a time.
#pragma once

#include "fireside/profile/builder.h"

/** How to count branches on a CPU that records none. */
#define BRANCHES_CALLGRIND_COMMAND                                                                 \
    "valgrind --tool=callgrind --collect-jumps=yes --dump-instr=yes PROGRAM"

/** One taken branch. */
struct branch_record {
    frame_id from, to;
    bool is_mispredicted;
};

struct branch_row {
    frame_id from, to;
    int64_t count, mispredicted, executed, loop_entries, loop_trips; // As in struct branch_table.
};

/** A zeroed one is empty. Fill it through one of the two calls below, not both. */
struct branch_log {
    bool is_filtered;        // Only some kinds of branch were recorded, so the gaps tell nothing.
    bool has_mispredictions; // They were measured, though there may be none.

    // Private.
    VEC(struct branch_row) rows;
    struct map row_of_pair; // To an index plus 1.
    struct map runs;        // How often the code ran straight from one frame to another.
    bool is_exact;
};

/** The branches that led up to one sample, newest first. */
void branch_log_add_records(struct branch_log *log, const struct branch_record *records,
                            size_t count);
/** A jump that was counted in full. Rows for the same two frames add up. */
void branch_log_add_exact(struct branch_log *log, struct branch_row added);
/** Appends the rows to the profile, and sets the header's "branch_counts" if there are any. */
void branch_log_finish(struct branch_log *log, struct builder *builder);
void branch_log_deinit(struct branch_log *log);
DEFINE_AUTO_IN_PLACE(struct branch_log, branch_log_deinit)

void builder_branch(struct builder *builder, struct branch_row row);
