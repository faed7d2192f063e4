// The things that perf can count. The clock, software and hardware events and breakpoints are all
// opened and sampled in the same way.
#pragma once

#include <linux/perf_event.h>

#include "fireside/profile/profile.h"
#include "fireside/recorder.h"
#include "process/code_address.h"

/** The most that a record, whose size is 16 bits, can hold. */
enum { EVENT_MAX_STACK_BYTES = 65528 };

/** What a counter counts: one of these, or COUNTER_EVENTS plus an index into the plan's events. */
enum { COUNTER_CLOCK, COUNTER_FAST_CLOCK, COUNTER_CALLS, COUNTER_BRANCHES, COUNTER_EVENTS };

struct event {
    char name[32];
    uint32_t type;
    uint64_t config; // For a breakpoint, its address.
    uint64_t period; // One sample stands for this many. 0 takes none.
    uint32_t stack_bytes;
    bool is_in_kernel;    // It never happens in user mode.
    code_address address; // Of a breakpoint: what its address means in every process.
    metric_id metric;
    uint32_t kind;
};

typedef VEC(struct event) event_list;

/** Its period is for the caller to set. */
extern const struct event clock_event;
/** Its samples hold the CPU's latest branches in place of a stack. */
extern const struct event branch_event;

/** "NAME", or "rHEX" for a raw code, then optionally "/period=N/". */
MUST_USE struct error *event_parse(const char *text, struct event *out);
struct event event_for_breakpoint(uint64_t runtime_addr, code_address address);

/** Attributes for sampling it with stacks, in a task and all that the task starts. */
struct perf_event_attr event_attributes(const struct event *event, bool includes_kernel);
/** A descriptor, or -1 and errno. It clears `remove_on_exec` where the kernel lacks that. */
int event_open(struct perf_event_attr *attributes, pid_t tid, int cpu_number);
bool event_is_removed_on_exec(const struct perf_event_attr *attributes);
/** Tries it on this process: 0, or the errno. */
int event_probe(const struct event *event, bool includes_kernel);
/** If it cannot be had, the error says why and which events can. */
MUST_USE struct error *event_check(const struct event *event, bool includes_kernel);
/** If the CPU gives no records of branches, the error says how else to count them. */
MUST_USE struct error *branch_event_check(void);

/** Whether this user may sample their own programs. It may fork: call it with one thread. */
MUST_USE struct error *perf_check_allowed(void);
/** Whether perf may sample in the kernel too. Ask only once perf_check_allowed has passed. */
bool perf_allows_kernel(void);
