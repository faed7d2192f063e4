// The addresses that samples have shown, from which the hot source and assembly are chosen.
#pragma once

#include "fireside/profile/builder.h"
#include "process/code_address.h"
#include "symbols/module.h"

/** An address that has been seen. Its frames are in `frames`, outermost first. */
struct location {
    code_address address;
    struct module *module; // Null unless it is in a file that could be read.
    uint32_t first_frame, frame_count;
    uint64_t self_hits, total_hits;
    uint64_t counted_at; // So that a recursive stack counts once.
    bool has_source;     // Its frames' files may be on this machine.
    bool is_hook;        // It is in the library that counts calls.
    bool is_heap_hook;
};

struct locations {
    struct builder *builder;
    VEC(struct location) all;
    VEC(frame_id) frames;
    uint64_t stack_count;
    struct map wanted_functions; // Whose source is added however few their hits.
};

/** What the rows for a description take from their surroundings. */
struct framing {
    module_id module;
    uint8_t owner_flags, inlined_flags;
    uint64_t address; // For the frames, if it is not the one that was described.
};

/** Appends its frames to `frames`, outermost first. */
void locations_add_frames(struct locations *locations, const struct description *description,
                          uint64_t elf_addr, struct framing framing);
/** The row of the function that owns the code. */
function_id description_owner(const struct description *description, struct builder *builder,
                              struct framing framing);

/** Whether so many hits are worth the room that their source or assembly takes in the file. */
static inline bool hits_are_notable(const struct locations *locations, uint64_t hits)
{
    uint64_t all = locations->stack_count;
    return hits * 100 >= all || (hits > 1 && hits * 1000 >= all);
}

void add_disassembly(const struct locations *locations);
/** Call it second, so that it covers the lines that the instructions come from. */
void add_source_excerpts(const struct locations *locations);
