// Gathers records and writes them as a block (block.h). One thread at a time.
#pragma once

#include "series/block.h"

/** A zeroed one is empty. */
struct block_writer {
    json_t *number_of_text;
    string_list texts;
    VEC(struct written_record) records;
    struct map record_of_key, row_of_key;
    bool has_overflowed;
};

struct written_record {
    struct record record;
    VEC(int64_t) rows; // Each is a stack, then a weight for each metric.
};

void block_writer_deinit(struct block_writer *writer);
DEFINE_AUTO_IN_PLACE(struct block_writer, block_writer_deinit)

/** The number of a text, which must be UTF-8. */
uint32_t block_writer_text(struct block_writer *writer, const char *text);
/** Adds the record's sums to the one with the same texts and time, and returns that one's number.
 */
uint32_t block_writer_add(struct block_writer *writer, const struct record *record);
/** Its weights lie `stride` apart. It leaves the record's totals alone. */
void block_writer_add_row(struct block_writer *writer, uint32_t record, stack_id stack,
                          const int64_t *weights, size_t stride);
/** The stacks are those of `dictionary`, which need not be finished. `level` is zstd's. */
MUST_USE struct error *block_writer_finish(struct block_writer *writer,
                                           const struct profile *dictionary, int level,
                                           struct sink *out);

/** Adds to a sum, and says whether that is still within PROFILE_MAX_VALUE. Both must be. */
static inline bool weight_add(int64_t *sum, int64_t weight)
{
    bool fits = *sum + weight <= PROFILE_MAX_VALUE;
    *sum = fits ? *sum + weight : PROFILE_MAX_VALUE;
    return fits;
}
