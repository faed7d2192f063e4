// Reads the regions that a program marks with fireside.h. Times are CLOCK_MONOTONIC. It costs a
// program that marks none nothing. One thread at a time.
#pragma once

#include <sys/types.h>

#include "fireside/profile/builder.h"

struct region {
    pid_t pid, tid;
    int64_t start_ns, end_ns;
    struct slice name; // Valid during the call.
};

/** Hears of each region when it ends, to add it as a SPAN_REGION. */
typedef void region_listener(void *context, const struct region *region);

struct process_log;
struct region_reader;

MUST_USE struct error *region_reader_create(region_listener *listener, void *context,
                                            struct region_reader **out);
/** For processes that are running already. The log must outlive it. */
MUST_USE struct error *region_reader_attach(region_listener *listener, void *context,
                                            struct process_log *processes,
                                            struct region_reader **out);
/** Lets go of those. Unlike the rest, any thread may call it. */
void region_reader_detach(struct region_reader *reader);
void region_reader_destroy(struct region_reader *reader);
DEFINE_AUTO(struct region_reader, region_reader_destroy)

/** Appends the "NAME=value" settings for the child, which replace any of the same name. */
void region_reader_environment(const struct region_reader *reader, string_list *settings);

/** Reads what has been marked so far. Call it every 50 ms or so; it is cheap when idle. */
void region_reader_drain(struct region_reader *reader);
/** Drains, ends the regions still open at `end_ns`, and warns of unbalanced or lost marks. */
void region_reader_finish(struct region_reader *reader, int64_t end_ns, struct profile *profile);

// These drain first, and can answer for the last half minute.

/** Whether the thread was in a region at that time. */
bool region_reader_covers(struct region_reader *reader, pid_t tid, int64_t time_ns);
/** The same, for any thread. */
bool region_reader_covers_any(struct region_reader *reader, int64_t time_ns);
/** Whether the program has begun any region at all. */
bool region_reader_saw_any(struct region_reader *reader);
