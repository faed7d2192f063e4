// What this user can record on this machine, found by trying.
#include "capture/permissions.h"
#include "fireside/base/units.h"
#include "perf/events.h"
#include "perf/rings.h"
#include "session/cpu_share.h"
#include "session/own_proc.h"

struct checker {
    check_listener *listener;
    void *context;
};

static void report(const struct checker *checker, const char *name, bool works, const char *detail)
{
    checker->listener(checker->context, &(struct check_result){ name, works, detail });
}

static void report_unless(const struct checker *checker, const char *name,
                          const struct error *refusal, const char *benefit)
{
    report(checker, name, !refusal, refusal ? refusal->message : benefit);
}

static struct error *check_perf(const struct checker *checker)
{
    AUTO(perf_rings_close) struct perf_rings rings = { 0 };
    struct error *refusal = perf_check_allowed();
    if (!refusal)
        refusal = perf_rings_open(&rings);
    AUTO(free) char *benefit =
        mem_format("the default (kernel.perf_event_paranoid=%d), with buffers of %s a CPU",
                   restrictions_read(0).paranoid, format_bytes((double)rings.ring_bytes).text);
    report_unless(checker, "perf engine", refusal, benefit);
    return refusal;
}

static void check_attaching(const struct checker *checker, bool has_perf, bool has_ptrace)
{
    struct restrictions restrictions = restrictions_read(0);
    if (has_ptrace && (restrictions.is_root || restrictions.ptrace_scope == 0))
        report(checker, "attaching", true,
               restrictions.is_root ? "--pid and --name, to any process"
                                    : "--pid and --name, to your own processes");
    else if (has_ptrace)
        report(checker, "attaching", has_perf,
               "Yama keeps ptrace to commands that fireside starts, so --mode wall and --syscalls "
               "cannot attach (to allow it: sudo sysctl kernel.yama.ptrace_scope=0)");
    else
        report(checker, "attaching", has_perf,
               has_perf ? "for CPU time and events" : "needs an engine");
}

static void check_perf_extras(const struct checker *checker)
{
    bool has_kernel = perf_allows_kernel();
    report(checker, "kernel stacks", has_kernel,
           has_kernel ? "frames in the kernel are recorded"
                      : "time in the kernel is one [kernel] box (to see inside it: sudo, or sysctl "
                        "kernel.perf_event_paranoid=1)");
    struct event cycles;
    AUTO(error_free) struct error *refusal = event_parse("cycles", &cycles);
    if (!refusal)
        refusal = event_check(&cycles, has_kernel);
    report_unless(checker, "hardware events", refusal, "'fireside record --event list' shows them");

    struct event breakpoint = event_for_breakpoint((uintptr_t)check_perf_extras, 0);
    int failure = event_probe(&breakpoint, false);
    AUTO(free) char *benefit =
        mem_format("--calls=FUNC counts up to %u functions", cpu.breakpoint_count);
    report(checker, "breakpoints", !failure, failure ? strerror(failure) : benefit);
}

static void check_cpu_share(const struct checker *checker)
{
    bool has_share = cpu_share_can_be_claimed();
    AUTO(free) char *risk = mem_format(
        "%s, so hundreds of busy threads may starve the recorder, and lose samples (to prevent it: "
        "fireside record -- nice -n 19 COMMAND)",
        procfs_kernel_setting("sched_autogroup_enabled", 0)
            ? "autogroup has no effect here, as in a container's or systemd's CPU cgroup"
            : "kernel.sched_autogroup_enabled is off");
    report(checker, "scheduling group", has_share,
           has_share ? "the recorder keeps its share of the CPU beside a busy program" : risk);
}

bool recorder_check_machine(check_listener *listener, void *context)
{
    const struct checker *checker = &(struct checker){ listener, context };
    if (!cpu.can_record) {
        report(checker, "processor", false, "recording needs an x86-64 or aarch64 CPU");
        return false;
    }
    AUTO(error_free) struct error *proc_refusal = own_proc_ensure();
    if (proc_refusal) {
        report(checker, "processes", false, proc_refusal->message);
        return false;
    }
    AUTO(error_free) struct error *perf_refusal = check_perf(checker);
    AUTO(error_free) struct error *ptrace_refusal = permissions_check_ptrace();
    report_unless(checker, "ptrace engine", ptrace_refusal,
                  perf_refusal ? "used in place of perf; also for --mode wall and --syscalls"
                               : "for --mode wall, --syscalls and stacks of any depth");
    check_attaching(checker, !perf_refusal, !ptrace_refusal);
    if (!perf_refusal)
        check_perf_extras(checker);
    check_cpu_share(checker);
    return !perf_refusal || !ptrace_refusal;
}
