#include "perf/events.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "capture/permissions.h"
#include "fireside/base/suggestions.h"
#include "fireside/base/units.h"
#include "fireside/profile/branch_log.h"
#include "unwind/cpu.h"

// Periods are prime, so that they do not beat with a loop, and give a few thousand samples a second
// in a program that does little else. Frequent events copy less stack, so that a burst fits a ring.
enum { RAW_PERIOD = 100003, BURSTY_STACK_BYTES = 32 << 10, BREAKPOINT_STACK_BYTES = 2 << 10 };

#define SOFTWARE(text, code, every, in_kernel)                                                     \
    {                                                                                              \
        text, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##code, every, BURSTY_STACK_BYTES,                 \
            .is_in_kernel = in_kernel                                                              \
    }
#define HARDWARE(text, code, every)                                                                \
    {                                                                                              \
        text, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##code, every,                                     \
            .stack_bytes = EVENT_MAX_STACK_BYTES                                                   \
    }

static const struct named_event {
    struct event event;
    const char *alias, *meaning;
} named_events[] = {
    { SOFTWARE("page-faults", PAGE_FAULTS, 17, false), "faults", "pages touched while unmapped" },
    { SOFTWARE("minor-faults", PAGE_FAULTS_MIN, 17, false), "", "page faults served from memory" },
    { SOFTWARE("major-faults", PAGE_FAULTS_MAJ, 1, false), "", "page faults that read the disk" },
    { SOFTWARE("context-switches", CONTEXT_SWITCHES, 1, true), "cs", "times a thread left a CPU" },
    { SOFTWARE("cpu-migrations", CPU_MIGRATIONS, 1, true), "migrations", "moves to another CPU" },
    { HARDWARE("cycles", CPU_CYCLES, 3000017), "cpu-cycles", "CPU cycles" },
    { HARDWARE("instructions", INSTRUCTIONS, 3000017), "", "instructions retired" },
    { HARDWARE("cache-references", CACHE_REFERENCES, 100003), "", "last-level cache accesses" },
    { HARDWARE("cache-misses", CACHE_MISSES, 20011), "", "last-level cache misses" },
    { HARDWARE("branches", BRANCH_INSTRUCTIONS, 1000003), "branch-instructions", "branches" },
    { HARDWARE("branch-misses", BRANCH_MISSES, 20011), "", "mispredicted branches" },
};

const struct event clock_event = {
    .name = "task-clock",
    .type = PERF_TYPE_SOFTWARE,
    .config = PERF_COUNT_SW_TASK_CLOCK,
    .period = NS_PER_MS,
    .stack_bytes = EVENT_MAX_STACK_BYTES,
};

const struct event branch_event = {
    .name = "branch records",
    .type = PERF_TYPE_HARDWARE,
    .config = PERF_COUNT_HW_CPU_CYCLES,
    .period = 2000003,
    .kind = COUNTER_BRANCHES,
};

static bool parse_raw_code(struct slice name, struct event *out)
{
    *out = (struct event){ .type = PERF_TYPE_RAW, .period = RAW_PERIOD };
    out->stack_bytes = EVENT_MAX_STACK_BYTES;
    if (name.length >= sizeof out->name)
        return false;
    memcpy(out->name, name.at, name.length);
    return slice_take_prefix(&name, "r") && slice_take_hex(&name, &out->config) && !name.length;
}

static struct error *parse_name(struct slice name, struct event *out)
{
    AUTO(free) char *typed = mem_strndup(name.at, name.length);
    struct suggestions suggestions = { .typed = typed };
    for (size_t i = 0; i < COUNT_OF(named_events); i++) {
        const struct named_event *known = &named_events[i];
        if (slice_is(name, known->event.name) || (name.length && slice_is(name, known->alias))) {
            *out = known->event;
            return NULL;
        }
        suggestions_offer(&suggestions, known->event.name);
    }
    if (parse_raw_code(name, out))
        return NULL;
    if (slice_is(name, "task-clock") || slice_is(name, "cpu-clock"))
        return error_new(ERROR_USAGE, "%s is always recorded, as the metric 'time'", typed);
    AUTO(free) char *hint = suggestions_hint(&suggestions);
    return error_new(ERROR_USAGE, "there is no event '%s'%s ('--event list' shows them all)", typed,
                     hint);
}

struct error *event_parse(const char *text, struct event *out)
{
    struct slice terms = slice_of(text);
    TRY(parse_name(slice_take_until(&terms, '/'), out));
    if (!terms.length)
        return NULL;
    int64_t period;
    slice_take_suffix(&terms, "/");
    if (!slice_take_prefix(&terms, "period=") || !parse_integer(terms, 1, INT32_MAX, &period))
        return error_new(ERROR_USAGE,
                         "cannot read the event '%s'; a period is set as %s/period=100/", text,
                         out->name);
    out->period = (uint64_t)period;
    return NULL;
}

struct event event_for_breakpoint(uint64_t runtime_addr, code_address address)
{
    return (struct event){ .name = "calls",
                           .type = PERF_TYPE_BREAKPOINT,
                           .config = runtime_addr,
                           .period = 1,
                           .stack_bytes = BREAKPOINT_STACK_BYTES,
                           .address = address,
                           .kind = COUNTER_CALLS };
}

// remove_on_exec came with Linux 5.13, so older headers have no name for it. It is a bit in the
// word of flags that follows read_format.
#define FLAGS_OFFSET (offsetof(struct perf_event_attr, read_format) + sizeof(uint64_t))
enum { REMOVE_ON_EXEC_BYTE = FLAGS_OFFSET + 36 / 8, REMOVE_ON_EXEC_MASK = 1 << 36 % 8 };

bool event_is_removed_on_exec(const struct perf_event_attr *attributes)
{
    return ((const uint8_t *)attributes)[REMOVE_ON_EXEC_BYTE] & REMOVE_ON_EXEC_MASK;
}

static void set_removal_on_exec(struct perf_event_attr *attributes, bool is_removed)
{
    if (is_removed != event_is_removed_on_exec(attributes))
        ((uint8_t *)attributes)[REMOVE_ON_EXEC_BYTE] ^= REMOVE_ON_EXEC_MASK;
}

struct perf_event_attr event_attributes(const struct event *event, bool includes_kernel)
{
    // With PERF_SAMPLE_PERIOD a software event would ignore its period and sample every occurrence.
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = event->type,
        .config = event->config,
        .sample_period = event->period,
        .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                       PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .read_format = PERF_FORMAT_TOTAL_TIME_RUNNING,
        .sample_regs_user = cpu.perf_register_mask,
        .sample_stack_user = event->stack_bytes,
        .inherit = 1,
        .exclude_kernel = !includes_kernel,
        .exclude_hv = 1,
        .exclude_callchain_kernel = !includes_kernel,
        .sample_id_all = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
    if (event->kind == COUNTER_BRANCHES) {
        attributes.sample_type =
            PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_BRANCH_STACK;
        attributes.branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_ANY;
        attributes.sample_regs_user = 0;
        attributes.exclude_kernel = 1;
    }
    if (event->type == PERF_TYPE_BREAKPOINT) {
        attributes.config = 0;
        attributes.bp_type = HW_BREAKPOINT_X;
        attributes.bp_addr = event->config;
        attributes.bp_len = cpu.breakpoint_length;
        set_removal_on_exec(&attributes, true); // The address means nothing in another program.
    }
    return attributes;
}

int event_open(struct perf_event_attr *attributes, pid_t tid, int cpu_number)
{
    for (;; set_removal_on_exec(attributes, false)) {
        int fd = (int)syscall(SYS_perf_event_open, attributes, tid, cpu_number, -1,
                              PERF_FLAG_FD_CLOEXEC);
        if (fd >= 0 || errno != EINVAL || !event_is_removed_on_exec(attributes))
            return fd;
    }
}

int event_probe(const struct event *event, bool includes_kernel)
{
    struct perf_event_attr attributes = event_attributes(event, includes_kernel);
    attributes.disabled = 1;
    AUTO(close) int fd = event_open(&attributes, 0, -1);
    return fd < 0 ? errno : 0;
}

static int probe_clock(void)
{
    return event_probe(&clock_event, false);
}

struct error *perf_check_allowed(void)
{
    return permissions_check_perf(probe_clock);
}

bool perf_allows_kernel(void)
{
    return event_probe(&clock_event, true) == 0;
}

/** Why the event cannot be had, or null. */
static const char *unavailable_reason(const struct event *event, bool includes_kernel)
{
    if (event->is_in_kernel && !includes_kernel) // It would open, and deliver nothing.
        return "it happens in the kernel, which needs root or kernel.perf_event_paranoid=1";
    int failure = event_probe(event, includes_kernel);
    if (failure == ENOENT || failure == ENODEV)
        return "this machine has no such hardware counter, as is usual in a virtual machine";
    if (failure == EOPNOTSUPP)
        return "this machine's counters can count it but cannot sample it";
    return failure ? strerror(failure) : NULL;
}

struct error *event_check(const struct event *event, bool includes_kernel)
{
    const char *reason = unavailable_reason(event, includes_kernel);
    if (!reason)
        return NULL;
    AUTO(sink_deinit) struct sink others = { 0 };
    for (size_t i = 0; i < COUNT_OF(named_events); i++)
        if (!unavailable_reason(&named_events[i].event, includes_kernel))
            sink_printf(&others, "%s%s", others.length ? ", " : "", named_events[i].event.name);
    return error_new(ERROR_DENIED, "cannot record %s: %s; available here: %.*s%s", event->name,
                     reason, SLICE_ARGS(sink_contents(&others)),
                     event->is_in_kernel ? " (--mode wall shows where threads wait)" : "");
}

struct error *branch_event_check(void)
{
    int failure = event_probe(&branch_event, false);
    if (!failure)
        return NULL;
    const char *reason =
        failure == ENOENT || failure == ENODEV
            ? "this machine has no hardware counters, as is usual in a virtual machine"
        : failure == EOPNOTSUPP
            ? "this CPU or its hypervisor offers no branch records (LBR or BRBE)"
            : strerror(failure);
    return error_new(
        ERROR_DENIED,
        "cannot record branches: %s; to count them on any machine, run '" BRANCHES_CALLGRIND_COMMAND
        "' and open its file",
        reason);
}

void recorder_check_events(check_listener *listener, void *context)
{
    AUTO(error_free) struct error *refusal = perf_check_allowed();
    bool includes_kernel = !refusal && perf_allows_kernel();
    for (size_t i = 0; i < COUNT_OF(named_events); i++) {
        const struct named_event *known = &named_events[i];
        const char *reason =
            refusal ? refusal->message : unavailable_reason(&known->event, includes_kernel);
        listener(context, &(struct check_result){ known->event.name, !reason,
                                                  reason ? reason : known->meaning });
    }
}
