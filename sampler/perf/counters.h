// The events that are open on the target: one counter for each event, CPU and thread that existed
// then. Later threads and children inherit them. Any thread may call these, and
// the fields may be read once no thread is adding counters.
#pragma once

#include "capture/source.h"
#include "fireside/base/map.h"
#include "perf/events.h"
#include "perf/rings.h"

struct perf_plan {
    const struct capture_plan *capture;
    event_list events;
    bool includes_kernel; // perf may sample there.
};

/** What a counter counts: one of these, or COUNTER_EVENTS plus an index into the plan's events. */
enum { COUNTER_CLOCK, COUNTER_CALLS, COUNTER_EVENTS };

struct perf_counter {
    int fd;
    uint32_t kind;
    code_address address; // Of a breakpoint.
    pid_t first_tid;      // The thread that it was opened on.
};

struct perf_counters {
    const struct perf_plan *plan;
    const struct perf_rings *rings;
    pthread_mutex_t lock;
    VEC(struct perf_counter) open;
    struct map index_of_id;
};

void perf_counters_init(struct perf_counters *counters, const struct perf_plan *plan,
                        const struct perf_rings *rings);
void perf_counters_deinit(struct perf_counters *counters);

/** Opens the event on every thread of the process. 0, or the errno. */
int perf_counters_add(struct perf_counters *counters, uint32_t kind, const struct event *event,
                      pid_t pid);
/** The counter behind a sample. */
bool perf_counters_find(struct perf_counters *counters, uint64_t id, struct perf_counter *out);
void perf_counters_disable(struct perf_counters *counters);

struct perf_total {
    uint64_t count;
    uint64_t running_ns; // How long it had a place on the CPU's counters.
};

/** The sum over the counters of one event. */
struct perf_total perf_counters_total(struct perf_counters *counters, uint32_t kind,
                                      code_address address);
