#include "ptrace/syscall_log.h"

#include <errno.h>

#include "fireside/base/units.h"

enum { MAX_ERRNO = 4095 };

static void report(struct tracee_table *table, struct tracee *tracee, int error_number)
{
    struct call_state *call = &tracee->call;
    call->phase = CALL_NONE;
    tracee_report(table, tracee,
                  &(struct observation){ .kind = OBSERVED_SYSCALL,
                                         .time_ns = call->start_ns,
                                         .count = 1,
                                         .number = call->number,
                                         .duration_ns = clock_now_ns() - call->start_ns,
                                         .error_number = error_number });
}

void syscall_log_entry(struct tracee_table *table, struct tracee *tracee, int64_t number,
                       const struct registers *registers)
{
    struct call_state *call = &tracee->call;
    if (call->phase != CALL_SUSPENDED) {
        tracee_read_stack(table, tracee, registers);
        call->number = number;
        call->start_ns = clock_now_ns();
    }
    call->phase = CALL_ENTERED;
}

void syscall_log_exit(struct tracee_table *table, struct tracee *tracee, int64_t result)
{
    if (tracee->call.phase != CALL_ENTERED)
        return;
    if (result_asks_for_restart(result))
        tracee->call.phase = CALL_SUSPENDED;
    else
        report(table, tracee, result < 0 && result >= -MAX_ERRNO ? (int)-result : 0);
}

void syscall_log_signal(struct tracee_table *table, struct tracee *tracee)
{
    if (tracee->call.phase == CALL_SUSPENDED)
        report(table, tracee, EINTR);
}

void syscall_log_finish(struct tracee_table *table, struct tracee *tracee)
{
    if (tracee->call.phase != CALL_NONE)
        report(table, tracee, 0);
}
