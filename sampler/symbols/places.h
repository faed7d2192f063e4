// What the symbolizer has learned, which the steps that add source and assembly go on from.
#pragma once

#include "symbols/module.h"
#include "symbols/perf_map.h"
#include "symbols/symbolizer.h"

struct named_binary {
    enum binary_kind kind;
    char *path;
    pid_t pid;
    int fd;
    struct stat status; // When we were told of it.
    bool opened;
    struct module *module; // Null if it is unreadable.
    module_id row;
    struct perf_map perf_map;
    uint64_t perf_map_read_at; // The value of `stack_count` then.
};

/** An address that has been seen. Its frames are in `frames`, outermost first. */
struct place {
    code_address address;
    uint32_t first_frame, frame_count;
    uint64_t self_hits, total_hits;
    uint64_t counted_at; // So that a recursive stack counts once.
    bool is_hook;        // It is in the library that counts calls.
};

struct symbolizer {
    struct builder *builder;
    struct symbolizer_options options;
    VEC(struct named_binary *) binaries; // By id; null where we were told of none.
    VEC(struct named_binary *) others;   // Those that no sample led to, but a call count did.
    bool tried_kernel;
    struct symbol_table kernel;
    struct map place_of_address; // To an index plus 1.
    VEC(struct place) places;
    VEC(frame_id) frames;
    uint64_t stack_count, warning_count;
};

/** The binary that holds the place, if it is an ELF file that can still be read; otherwise null. */
struct named_binary *place_binary(const struct symbolizer *symbolizer, const struct place *place);

/** Whether so many hits are worth the room that their source or assembly takes in the file. */
static inline bool hits_are_notable(const struct symbolizer *symbolizer, uint64_t hits)
{
    uint64_t all = symbolizer->stack_count;
    return hits * 100 >= all || (hits > 1 && hits * 1000 >= all);
}

void add_disassembly(struct symbolizer *symbolizer);
/** Call it second, so that it covers the lines that the instructions come from. */
void add_source_excerpts(struct symbolizer *symbolizer);
