// A block is the stored form of a service's windows: one dictionary of stacks, and records that
// weigh them. One window, ten minutes of them and a week's sum are all blocks; docs/continuous.md
// has the format. Blocks are kept for good, so a change needs a new magic and a reader for the old.
#pragma once

#include "fireside/base/sink.h"
#include "fireside/profile/builder.h"

#define BLOCK_MAGIC "fsblock1"

enum { BLOCK_MAX_METRICS = 16 };

/** What one series weighed at one time. Its texts are numbers in its block. */
struct record {
    uint32_t source; // The labels of the window, as a JSON object.
    uint32_t labels; // Those of its samples, which win over them.
    uint32_t kind;   // Its metrics; see range.h.
    uint32_t metric_count;
    int64_t start;  // Of the window, in Unix seconds.
    int64_t second; // Within the window, if its samples have times.
    // A sum over time has its rows in one record, and these in others that have none, for charts.
    int64_t windows, duration_ms; // Only one record of each window has these.
    int64_t totals[BLOCK_MAX_METRICS];
};

/** A record's rows, by stack. Row r weighs weights[m * count + r] in metric m. */
struct record_rows {
    size_t count;
    const stack_id *stacks;
    const int64_t *weights;
};

/** Reads a block. Nothing in it is trusted. */
struct block {
    struct error *error; // Why block_next stopped early.
    string_list texts;

    // Private.
    struct slice packed[4];
    char *sections[4];
    struct slice records, stacks, weights;
    bool has_rows;
    int64_t start;
    VEC(stack_id) row_stacks;
    VEC(int64_t) row_weights;
    VEC(struct slice) strings;
    struct block_table {
        size_t count;
        uint64_t *cells; // Column after column.
        uint32_t *joined;
    } modules, functions, frames, tree;
    uint32_t *joined_strings;
    VEC(stack_id) path;
};

/** Takes the first block off `bytes`, which must outlive it. Without rows it reads far less. */
MUST_USE struct error *block_open(struct slice *bytes, bool with_rows, struct block *out);
void block_deinit(struct block *block);
DEFINE_AUTO_IN_PLACE(struct block, block_deinit)
/** The rows are valid until the next call, and are none unless the block was opened with them. */
bool block_next(struct block *block, struct record *record, struct record_rows *rows);

// These copy a row of the dictionary into a builder, always the same one, when it is first used.
function_id block_join_function(struct block *block, struct builder *builder, function_id function);
stack_id block_join_stack_slowly(struct block *block, struct builder *builder, stack_id stack);

static inline stack_id block_join_stack(struct block *block, struct builder *builder,
                                        stack_id stack)
{
    return block->tree.joined[stack] ?: block_join_stack_slowly(block, builder, stack);
}

/** For each stack, whether it passes through a function that is marked. The caller frees it. */
ALLOCATES bool *block_stacks_through(const struct block *block, const bool *marks);

// The sections, and the columns of the dictionary's tables, in their stored order.
enum { SECTION_RECORDS, SECTION_DICTIONARY, SECTION_STACKS, SECTION_WEIGHTS, SECTION_COUNT };
enum { MODULE_PATH, MODULE_BUILD_ID, MODULE_COLUMNS };
enum {
    SYMBOL_NAME,
    SYMBOL_MODULE,
    SYMBOL_FILE,
    SYMBOL_LINE,
    SYMBOL_FLAGS,
    SYMBOL_SIGNATURE,
    SYMBOL_COLUMNS
};
enum {
    FRAME_FUNCTION,
    FRAME_ADDRESS,
    FRAME_OFFSET,
    FRAME_FILE,
    FRAME_LINE,
    FRAME_INLINED,
    FRAME_COLUMNS
};
enum { STACK_PARENT, STACK_FRAME, STACK_COLUMNS };
