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
    bool is_hook;        // It is in the library that counts calls.
};

struct locations {
    struct builder *builder;
    VEC(struct location) all;
    VEC(frame_id) frames;
    uint64_t stack_count;
};

/** Whether so many hits are worth the room that their source or assembly takes in the file. */
static inline bool hits_are_notable(const struct locations *locations, uint64_t hits)
{
    uint64_t all = locations->stack_count;
    return hits * 100 >= all || (hits > 1 && hits * 1000 >= all);
}

void add_disassembly(const struct locations *locations);
/** Call it second, so that it covers the lines that the instructions come from. */
void add_source_excerpts(const struct locations *locations);
