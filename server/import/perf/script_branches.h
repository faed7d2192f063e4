// The branch records that `perf script -F +brstack` or +brstacksym puts at the end of a line:
//   0x4011f2(/bin/app)/0x401180(/bin/app)/P/-/-/4/  parse+0x12/parse+0x2/M/-/-/9/COND
#pragma once

#include "fireside/profile/branch_log.h"
#include "import/frame_cache.h"

/** A zeroed one is empty. */
struct script_branches {
    struct branch_log log;
    struct frame_cache cache;
    VEC(struct branch_record) taken;
};

/** Removes the records from the end of the line, and returns them; they are empty if it has none.
 */
struct slice script_branches_take(struct slice *line);
/** Adds those of one sample. Returns what followed the last whole record. */
struct slice script_branches_read(struct script_branches *branches, struct builder *builder,
                                  struct slice records);
void script_branches_deinit(struct script_branches *branches);
