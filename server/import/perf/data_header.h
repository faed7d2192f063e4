// What a perf.data says about itself: its events, its machine and its programs' build ids. A file
// has these in sections around its records; a pipe has them as records of their own.
#pragma once

#include "fireside/base/cursor.h"
#include "fireside/perf_record.h"
#include "import/importer.h"

struct data_event {
    struct perf_event_attr attributes; // In this machine's byte order.
    char *name; // Null until data_event_name is called, unless the file gave one.
};

/** Start with `{ .import = import }`. */
struct data_header {
    struct import *import;
    bool is_swapped, is_pipe;
    bool is_unfinished; // perf was killed before it wrote the size of the records, or what follows
                        // them.
    bool is_in_parts;   // The records are in the files beside this one.
    uint64_t records_end;
    VEC(struct data_event) events;
    char *host, *release, *architecture; // Each may be null.

    // Private.
    struct map event_of_id;    // To an index.
    struct map build_id_of;    // From the hash of a path, to a string of the profile.
    struct map name_of_config; // The same, from before events had names of their own.
};

/** Reads all but the records, and leaves the input at the first of those. */
MUST_USE struct error *data_header_read(struct data_header *header);
/** Takes in one of the records that the perf tool adds. False if it is of a type not known here. */
bool data_header_read_record(struct data_header *header, uint32_t type, struct slice record);
void data_header_deinit(struct data_header *header);

static inline struct cursor data_cursor(const struct data_header *header, struct slice bytes)
{
    return (struct cursor){ bytes, false, header->is_swapped };
}

/** Null if there is none. */
struct data_event *data_event_with_id(const struct data_header *header, uint64_t id);
/** The event whose layout a record of the kernel's has, or null if its id is unknown. */
struct data_event *data_event_of_record(const struct data_header *header, uint32_t type,
                                        struct slice record);
/** As perf would print it: "cycles:u". */
const char *data_event_name(const struct data_header *header, struct data_event *event);
/** In hex, or "". Valid until the profile gains a string. */
const char *data_build_id(const struct data_header *header, struct slice path);
ALLOCATES char *build_id_to_hex(struct slice bytes);
/** A word of C bit fields, with the first field in the lowest bit whatever the file's byte order.
 */
uint64_t data_bit_fields(const struct data_header *header, uint64_t word);
