// The ways in which a heap dump's addresses get names: the symbols that `jeprof --raw` puts above
// it, or the files that it lists as mapped.
#pragma once

#include "fireside/saved_processes.h"
#include "import/frame_text.h"
#include "import/id_tables.h"

/** Start with `{ .import = import }`. */
struct dump_names {
    struct import *import;

    // Private.
    struct string_pool symbols;
    struct map symbol_of_address;
    struct saved_processes *process; // Null until something is mapped.
    VEC(struct saved_address) chain;
};

void dump_names_deinit(struct dump_names *names);

// Each of these says whether the line was of its kind.
/** "0x401100 parse<0000000000001100>--next_token" */
bool dump_names_read_symbol(struct dump_names *names, struct slice line);
/** A line of /proc/PID/maps. */
bool dump_names_read_mapping(struct dump_names *names, struct slice line);

/** The stack of these return addresses, leaf first. Call it once every line has been read. */
stack_id dump_names_stack(struct dump_names *names, const uint64_t *addresses, size_t count);
/** Adds hot source, and warns of what has no names. */
void dump_names_finish(struct dump_names *names);
