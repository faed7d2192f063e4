// The threads and processes that the tracer holds, and the stack that each was last seen with. Only
// the tracer's thread may use any of it.
#pragma once

#include "capture/source.h"
#include "capture/stack_reader.h"
#include "fireside/base/map.h"
#include "ptrace/restart.h"
#include "symbols/lookup.h"

struct traced_process {
    pid_t pid;
    struct task_name name;
    size_t thread_count;
    address_list breakpoints; // Those that each of its threads should have.
    bool awaits_entry;        // Its one breakpoint is at the program's entry point.

    // For ticks.c, to tell whether any dormant thread has run.
    int64_t clock_ns, polled_runtime_ns, unpolled_runtime_ns;
    bool has_unpolled_time;
};

/** /proc/PID/task/TID/schedstat. While a thread is on a CPU its runtime lags; its timeslices do
 * not. */
struct schedule {
    int64_t runtime_ns, queued_ns, timeslices;
};

enum thread_state {
    THREAD_UNKNOWN, // It may be anywhere.
    THREAD_STOPPED, // It has its last stack until it gets a CPU.
    THREAD_ASLEEP,  // The same, and it is waiting.
    THREAD_ZOMBIE,  // A main thread that has ended before the others.
};

/** ticks.c's part of a tracee. */
struct tick_state {
    int schedule_fd, syscall_fd;
    enum thread_state state;
    struct schedule schedule; // When it was seen there.
    bool was_polled, resumes_sleep;
    bool was_interrupted_asleep, was_stuck; // What it has done while a stop was on its way.
    uint64_t sleep_sp, sleep_pc;
    int64_t asleep_since_ns, polled_at_ns;
    int64_t sampled_runtime_ns;
    int64_t pending_running, pending_waiting; // Ticks that await a stack.
};

/** syscall_log.c's part. */
struct call_state {
    enum { CALL_NONE, CALL_ENTERED, CALL_SUSPENDED } phase;
    int64_t number, start_ns;
    bool may_be_disturbed; // An interrupt of ours may have been pending when it began.
};

struct tracee {
    struct task_identity task;
    struct traced_process *process;
    bool is_interrupted;     // A stop has been asked for, and has not come.
    bool last_stop_was_exit; // Of a system call, and every call since has been watched for.
    bool has_breakpoints, needs_breakpoints;
    int64_t started_ns, named_at_ns;

    frame_list frames;
    enum stack_end end;
    struct {
        int64_t count, time_ns;
        bool waiting;
    } row; // Ticks on that stack that have yet to be reported.

    struct tick_state ticks;
    struct call_state call;
    struct restart restart;
};

struct tracee_table {
    const struct capture_plan *plan;
    bool has_program; // False until a launched target has called exec.
    struct stack_reader stacks;
    VEC(struct tracee *) all;
    struct map by_tid;
    VEC(struct traced_process *) processes;
};

void tracee_table_init(struct tracee_table *table, const struct capture_plan *plan);
void tracee_table_deinit(struct tracee_table *table);

struct tracee *tracee_find(const struct tracee_table *table, pid_t tid);
/** Adds it if it is new. A new process starts with its parent's breakpoints. */
struct tracee *tracee_adopt(struct tracee_table *table, pid_t tid);
void tracee_remove(struct tracee_table *table, struct tracee *tracee);
/** The thread that had `former_tid` has called exec, and is now the main thread of `pid`. */
struct tracee *tracee_note_exec(struct tracee_table *table, pid_t pid, pid_t former_tid);

/** Asks for a stop, unless one is on its way. */
void tracee_interrupt(struct tracee *tracee);
/** Replaces its stack. It must be stopped or asleep. */
void tracee_read_stack(struct tracee_table *table, struct tracee *tracee,
                       const struct registers *registers);
/** Reports something that happened on its stack; the identity is filled in. */
void tracee_report(struct tracee_table *table, struct tracee *tracee, struct observation *seen);
/** Reports the ticks in its row. */
void tracee_flush_row(struct tracee_table *table, struct tracee *tracee);
