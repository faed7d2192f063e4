// The "key: value" lines of a callgrind file, which say what the numbers on its cost lines mean.
#pragma once

#include "import/importer.h"

enum { CALLGRIND_MAX_POSITIONS = 3 };

/** A column of costs. */
struct callgrind_event {
    metric_id metric;
    int64_t factor; // From the file's unit of time to nanoseconds, else 1.
};

/** Start with callgrind_header_init. */
struct callgrind_header {
    struct builder *builder;
    size_t position_count, event_count;
    size_t line_position, address_position; // CALLGRIND_MAX_POSITIONS if there is none.
    struct callgrind_event events[PROFILE_MAX_METRICS];
    struct map long_names;   // From the string of an event's name, if "event:" gave it one.
    bool marks_recursion;    // As valgrind does, in every recursive call.
    bool lacks_calls;        // The numbers of calls are placeholders, as in an export of samples.
    const char *closing_key; // What its writer ends a file with, if that is known.
    bool is_from_valgrind;
    bool is_closed;         // The reader clears it at each cost line.
    int64_t declared_total; // Of the first event, in all "totals:" lines.
    int64_t pid, thread;    // `thread` is -1 once parts of several threads were read.
};

struct callgrind_header callgrind_header_init(struct builder *builder);
void callgrind_header_deinit(struct callgrind_header *header);
/** False if the line is no header line. */
bool callgrind_header_read(struct callgrind_header *header, struct slice line);
/** The thread that every cost belongs to, or 0. */
thread_id callgrind_header_thread(const struct callgrind_header *header);
