// A profile's branches, ranked, and worded for the lines and instructions that they start from.
// They are counted over the whole run, so no filter applies to them.
#pragma once

#include "analysis/views/lines.h"
#include "fireside/base/map.h"
#include "fireside/profile/branch_log.h"

typedef VEC(struct branch_row) branch_list;

/** One row for each pair of places, the most taken first. */
void branches_rank(const struct profile *profile, branch_list *out);
/** Whether they were counted in full, and not sampled. */
bool branches_are_exact(const struct profile *profile);
bool branches_have_mispredictions(const struct profile *profile);

/** A zeroed one has no notes. */
struct branch_notes {
    const struct profile *profile;

    // Private. The maps give an index plus 1.
    string_list texts;
    struct map of_line, of_address;
};

/** Words the jumps of an annotation's code. `marks` are those that it was made with. */
void branch_notes_create(const struct selection *selection, const uint8_t *marks,
                         const struct annotation *annotation, struct branch_notes *out);
/** As "loop of 7 trips, taken 85.7% of 7,000 to line 7"; null if no jump of note starts there. */
const char *branch_note_of_line(const struct branch_notes *notes, const char *file, uint32_t line);
const char *branch_note_of_instruction(const struct branch_notes *notes,
                                       const struct instruction_cost *instruction);
void branch_notes_deinit(struct branch_notes *notes);
DEFINE_AUTO_IN_PLACE(struct branch_notes, branch_notes_deinit)
