#include "ptrace/syscall_log.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/syscall.h>

#include "fireside/base/old_glibc.h"
#include "fireside/base/units.h"

enum { MAX_ERRNO = 4095 };

static string_id error_name(struct builder *builder, int number)
{
    if (!number)
        return 0;
    AUTO(free) char *numbered = strerrorname_np(number) ? NULL : mem_format("errno %d", number);
    return builder_string(builder, slice_of(numbered ? numbered : strerrorname_np(number)));
}

/** On the writer thread. */
static void add_rows(struct row_builder *rows, const struct observation *seen)
{
    struct builder *builder = rows->builder;
    struct profile *profile = builder->profile;
    const char *name = seen->number < 0 ? "[unknown call]" : cpu_syscall_name(seen->number);
    AUTO(free) char *numbered = name ? NULL : mem_format("syscall_%" PRId64, seen->number);
    frame_id leaf = row_builder_kernel_frame(rows, name ? name : numbered, "[syscall]");
    stack_id stack = builder_stack(builder, row_builder_stack(rows, seen), leaf);
    uint32_t sample =
        row_builder_weigh(rows, seen, stack, profile_find_metric(profile, "syscalls"), 1);
    profile->samples.weight[profile_find_metric(profile, "syscall-time")][sample] +=
        seen->duration_ns;
    builder_span(builder,
                 (struct span_row){ .name = profile->functions.name[profile->frames.function[leaf]],
                                    .thread = profile->samples.thread[sample],
                                    .start = row_builder_time(rows, seen->time_ns),
                                    .duration = seen->duration_ns,
                                    .kind = SPAN_SYSCALL,
                                    .error = error_name(builder, seen->error_number) });
    rows->status->syscalls++;
}

static void report(struct tracee_table *table, struct tracee *tracee, int error_number)
{
    struct logged_call *call = &tracee->logged;
    call->phase = CALL_NONE;
    tracee_report(table, tracee,
                  &(struct observation){ .kind = OBSERVED_CUSTOM,
                                         .add_rows = add_rows,
                                         .time_ns = call->start_ns,
                                         .count = 1,
                                         .number = call->number,
                                         .duration_ns = clock_now_ns() - call->start_ns,
                                         .error_number = error_number });
}

void syscall_log_entry(struct tracee_table *table, struct tracee *tracee, int64_t number)
{
    struct logged_call *call = &tracee->logged;
    if (call->phase != CALL_SUSPENDED) {
        tracee_read_call_stack(table, tracee);
        call->number = number;
        call->start_ns = clock_now_ns();
    }
    call->phase = CALL_ENTERED;
}

void syscall_log_found_waiting(struct tracee *tracee, int64_t number)
{
    tracee->logged = (struct logged_call){ CALL_FOUND_WAITING, number, clock_now_ns() };
}

void syscall_log_exit(struct tracee_table *table, struct tracee *tracee, int64_t result)
{
    if (tracee->logged.phase != CALL_ENTERED)
        return;
    if (tracee->logged.number == SYS_prctl)
        tracee_refresh_name(table, tracee, true);
    if (result_asks_for_restart(result))
        tracee->logged.phase = CALL_SUSPENDED;
    else
        report(table, tracee, result < 0 && result >= -MAX_ERRNO ? (int)-result : 0);
}

void syscall_log_signal(struct tracee_table *table, struct tracee *tracee)
{
    if (tracee->logged.phase && !tracee->restart.does_remainder)
        report(table, tracee, tracee->logged.phase == CALL_SUSPENDED ? EINTR : 0);
}

void syscall_log_finish(struct tracee_table *table, struct tracee *tracee)
{
    if (tracee->logged.phase != CALL_NONE)
        report(table, tracee, 0);
}
