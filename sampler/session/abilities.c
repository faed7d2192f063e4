// What this user can record on this machine, found by trying.
#include "capture/permissions.h"
#include "capture/plan.h"
#include "fireside/base/units.h"
#include "perf/rings.h"
#include "session/cpu_share.h"

struct checkup {
    ability_listener *listener;
    void *context;
};

static void say(const struct checkup *checkup, const char *name, bool works, const char *detail)
{
    checkup->listener(checkup->context, &(struct ability){ name, works, detail });
}

static void say_unless(const struct checkup *checkup, const char *name, const struct error *refusal,
                       const char *benefit)
{
    say(checkup, name, !refusal, refusal ? refusal->message : benefit);
}

static struct error *check_perf(const struct checkup *checkup)
{
    AUTO(perf_rings_close) struct perf_rings rings = { 0 };
    struct error *refusal = permissions_check_perf();
    if (!refusal)
        refusal = perf_rings_open(&rings);
    AUTO(free) char *benefit =
        mem_format("the default (kernel.perf_event_paranoid=%d), with buffers of %s a CPU",
                   restrictions_read(0).paranoid, format_bytes((double)rings.ring_bytes).text);
    say_unless(checkup, "perf engine", refusal, benefit);
    return refusal;
}

static void check_attaching(const struct checkup *checkup, bool has_perf, bool has_ptrace)
{
    struct restrictions restrictions = restrictions_read(0);
    if (has_ptrace && (restrictions.is_root || restrictions.ptrace_scope == 0))
        say(checkup, "attaching", true,
            restrictions.is_root ? "--pid and --name, to any process"
                                 : "--pid and --name, to your own processes");
    else if (has_ptrace)
        say(checkup, "attaching", has_perf,
            "Yama keeps ptrace to commands that fireside starts, so --mode wall and --syscalls "
            "cannot attach (to allow it: sudo sysctl kernel.yama.ptrace_scope=0)");
    else
        say(checkup, "attaching", has_perf,
            has_perf ? "for CPU time and events" : "needs an engine");
}

static void check_perf_extras(const struct checkup *checkup)
{
    bool has_kernel = permissions_allow_kernel();
    say(checkup, "kernel stacks", has_kernel,
        has_kernel ? "frames in the kernel are recorded"
                   : "time in the kernel is one [kernel] box (to see inside it: sudo, or sysctl "
                     "kernel.perf_event_paranoid=1)");
    struct event cycles;
    AUTO(error_free) struct error *refusal = event_parse("cycles", &cycles);
    if (!refusal)
        refusal = event_check(&cycles, has_kernel);
    say_unless(checkup, "hardware events", refusal, "'fireside record --event list' shows them");

    struct event breakpoint = event_for_breakpoint((uintptr_t)check_perf_extras, 0);
    int failure = event_probe(&breakpoint, false);
    AUTO(free) char *benefit =
        mem_format("--calls=FUNC counts up to %u functions", cpu.breakpoint_count);
    say(checkup, "breakpoints", !failure, failure ? strerror(failure) : benefit);
}

static void check_cpu_share(const struct checkup *checkup)
{
    bool has_share = cpu_share_can_be_claimed();
    AUTO(free) char *risk = mem_format(
        "%s, so hundreds of busy threads may starve the recorder, and lose samples (to prevent it: "
        "fireside record -- nice -n 19 COMMAND)",
        procfs_kernel_setting("sched_autogroup_enabled", 0)
            ? "autogroup has no effect here, as in a container's or systemd's CPU cgroup"
            : "kernel.sched_autogroup_enabled is off");
    say(checkup, "scheduling group", has_share,
        has_share ? "the recorder keeps its share of the CPU beside a busy program" : risk);
}

bool recorder_check_machine(ability_listener *listener, void *context)
{
    const struct checkup *checkup = &(struct checkup){ listener, context };
    if (!cpu.can_record) {
        say(checkup, "processor", false, "recording needs an x86-64 CPU");
        return false;
    }
    AUTO(error_free) struct error *perf_refusal = check_perf(checkup);
    AUTO(error_free) struct error *ptrace_refusal = permissions_check_ptrace();
    say_unless(checkup, "ptrace engine", ptrace_refusal,
               perf_refusal ? "used in place of perf; also for --mode wall and --syscalls"
                            : "for --mode wall, --syscalls and stacks of any depth");
    check_attaching(checkup, !perf_refusal, !ptrace_refusal);
    if (!perf_refusal)
        check_perf_extras(checkup);
    check_cpu_share(checkup);
    return !perf_refusal || !ptrace_refusal;
}
