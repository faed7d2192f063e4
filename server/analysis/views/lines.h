// Cost by source line and by instruction, with whatever text the profile carries for them.
#pragma once

#include "analysis/selection.h"

struct line_row {
    const char *file; // Strings are the profile's.
    uint32_t line;
    const char *text; // Null if the profile has no source for the line.
    struct cost cost;
};

struct instruction_cost {
    subject_id function; // The one that owns the machine code; for inlined code, its host.
    uint64_t address;
    const char *text; // Null if the profile has no disassembly for it.
    const char *file;
    uint32_t line;
    struct cost cost;
};

struct annotation {
    // Each file's lines together and in order: the functions' own file first, then the files of
    // code inlined into them. Lines with no cost are there as context where the profile has their
    // text.
    VEC(struct line_row) lines;
    VEC(struct instruction_cost) instructions; // By function, heaviest first, then by address.
    struct cost unplaced;                      // In frames with no line.
};

/**
 * Annotates the marked functions (a byte for each of the selection's subjects), with code inlined
 * into them at its own lines. With null marks, gives every line that has a cost, heaviest first,
 * and no instructions.
 */
void annotation_create(const struct selection *selection, const uint8_t *marks,
                       struct annotation *out);
void annotation_deinit(struct annotation *annotation);
DEFINE_AUTO_IN_PLACE(struct annotation, annotation_deinit)
/** Why a profile may have no source text, as a sentence. */
const char *annotation_why_no_source(const struct profile *profile);
