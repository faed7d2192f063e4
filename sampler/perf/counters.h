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
    bool includes_kernel;        // perf may sample there.
    struct branch_log *branches; // Null unless they are recorded. It is the writer thread's.
};

struct perf_counter {
    int fd;
    uint32_t kind;
    code_address address; // Of a breakpoint.
    pid_t first_tid;      // The thread that it was opened on.
    int cpu_number;
    bool outlives_exec; // A breakpoint then goes on, at an address that means something else.
};

struct perf_counters {
    const struct perf_plan *plan;
    const struct perf_rings *rings;
    pthread_mutex_t lock;
    VEC(struct perf_counter) open;
    struct map index_of_id;
    struct map idle_threads; // Those that get no counters, as there are too few descriptors.
    int64_t spare_files, threads_left_out;
    bool is_disabled;
};

void perf_counters_init(struct perf_counters *counters, const struct perf_plan *plan,
                        const struct perf_rings *rings);
void perf_counters_deinit(struct perf_counters *counters);
/** Tells the open rings which samples are of branches. Call it before they are drained. */
void perf_counters_expect_branches(struct perf_counters *counters, struct perf_rings *rings);

/**
 * Whether every thread of the plan's processes can have so many events. If not, those that have
 * used the least CPU time will have none.
 */
bool perf_counters_budget(struct perf_counters *counters, size_t event_count);
/** Opens the events on every thread of the process. 0, or the errno. */
int perf_counters_add(struct perf_counters *counters, const struct event *events, size_t count,
                      pid_t pid);
/** On each CPU that has the event, as only some cores of a hybrid CPU may. 0, or the errno. */
int perf_counters_add_to_thread(struct perf_counters *counters, const struct event *event,
                                pid_t tid);
void perf_counters_close(struct perf_counters *counters, uint32_t kind);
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
/** The running time of the clock, on the CPUs that have that event; and how many those are. */
uint64_t perf_counters_possible_ns(struct perf_counters *counters, uint32_t kind,
                                   size_t *cpu_count);
