// The interface between a recording and the sources of its data. The session knows no source by
// name: it walks the table in session/sources.c.
#pragma once

#include "capture/process_log.h"
#include "capture/row_builder.h"

/** Counts each time that a process, or a fork of it, reaches an address. Any thread may call it. */
typedef struct error *breakpoint_counter(void *context, pid_t pid, uint64_t runtime_addr,
                                         code_address address);

/** What the sources share. They may change it in `prepare` and `start`, for those after them. */
struct capture_plan {
    const struct recording_options *options;
    struct observer *observer;
    struct process_log *processes;
    pid_list pids;      // The processes to take hold of, known from `start` on.
    size_t named_count; // The first so many were asked for by the user.
    pid_t pid;          // The first of them.
    bool is_launched;   // It is a child that has yet to call exec; otherwise it is running already.
    string_list environment;     // "NAME=value", for a command.
    enum recording_engine clock; // The engine that takes the ticks.
    struct error *perf_refusal;  // Why that is not perf, if perf was denied.
    char *notice;                // Why it may not be the one that the user expects, or null.
    breakpoint_counter *count_breakpoint; // Set if a source can do so without stopping the target.
    void *breakpoint_context;
};

/** Whether failing to take hold of `pids[index]`, having had so many, should end the recording. */
static inline bool capture_plan_needs(const struct capture_plan *plan, size_t index, size_t had)
{
    return index < plan->named_count || (!had && index + 1 == plan->pids.count);
}

/**
 * To add a source:
 *  1. Define a `struct capture_source` in a file of its own, and leave out the steps that it does
 *     not need. Every source is run in every recording, so look at `plan->options` first.
 *  2. Add it to the table in session/sources.c.
 *  3. Add its flag to `recording_options` and to cli/recording/record_flags.c.
 * A source gives its data to `plan->observer` from any thread, or adds rows itself in `drain`.
 */
struct capture_source {
    size_t state_bytes; // Each step is given this much memory, which starts zeroed and never moves.

    /** Checks the options. No command has been forked yet, and this process has one thread. */
    struct error *(*prepare)(void *state, struct capture_plan *plan);
    void (*declare_metrics)(void *state, struct row_builder *rows);
    /** Takes hold of the target. A command runs only once every source has started. */
    struct error *(*start)(void *state, struct capture_plan *plan);
    /** Takes hold of a running process that has joined since. On the thread that called `start`. */
    void (*add_process)(void *state, const struct capture_plan *plan, pid_t pid);
    /**
     * On the writer thread: before the first observation is added, and then every few milliseconds,
     * with an `end_ns` of 0. The last call follows `stop` and every observation, and gives the time
     * when the recording ended.
     */
    void (*drain)(void *state, struct row_builder *rows, int64_t end_ns);
    /** Reports all that is left. Sources stop in reverse order, whether or not they started. */
    void (*stop)(void *state);
    void (*deinit)(void *state);
};
