#include "session/cpu_account.h"

#include <inttypes.h>

#include "fireside/base/units.h"

// A share of fewer ticks than this says too little to warn of.
enum { WARNING_PERCENT = 5, MIN_TICKS_TO_WARN = 5 };

// A process's clock is read a while before a window is sent, so its samples can be ahead of that. A
// greater lead is not carried on, where it would hide a later gap.
#define MAX_LEAD_NS (10 * NS_PER_SECOND)

struct account {
    const struct capture_plan *plan;
    struct row_builder *rows;
    const struct recording_status *status;
    int64_t interval_ns;
    size_t tail_count; // The first so many of the rows' `unsampled` follow a thread's last sample.
    int64_t tail_ticks, other_ticks;
};

static int64_t usage_ns(const struct rusage *usage)
{
    return (usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * NS_PER_SECOND +
           (usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) * NS_PER_US;
}

static void add_gap(struct account *account, const struct logged_process *process, int64_t gap_ns)
{
    struct task_identity task = { process->pid, process->pid, process->name, process->name };
    int64_t life_ns = process->end_ns - MAX(process->start_ns, account->rows->start_ns);
    if (gap_ns > 0)
        vec_push(&account->rows->unsampled,
                 (struct unsampled_time){ task, process->end_ns, gap_ns, life_ns });
}

/**
 * Gives each process's own CPU time, and notes what its samples leave of that. The clock of one
 * that has ended was last read a while before, so what its threads were seen to run may be more.
 */
static void measure_processes(struct account *account, int64_t *cpu_ns)
{
    const struct process_log *log = account->plan->processes;
    AUTO(map_deinit) struct map last_with_pid = { 0 };
    for (size_t i = 0; i < log->all.count; i++)
        *map_slot(&last_with_pid, (uint64_t)log->all.at[i].pid) = i;
    for (size_t i = 0; i < log->all.count; i++) {
        const struct logged_process *process = &log->all.at[i];
        if (process->is_refused)
            continue;
        int64_t *seen_ns =
            (int64_t *)map_slot(&account->rows->seen_ns_of_pid, (uint64_t)process->pid);
        bool is_last = *map_find(&last_with_pid, (uint64_t)process->pid) == i;
        cpu_ns[i] = is_last && !process->is_polled_at_end ? MAX(process->cpu_ns, *seen_ns)
                                                          : process->cpu_ns;
        add_gap(account, process, cpu_ns[i] - *seen_ns);
        *seen_ns = MAX(*seen_ns - cpu_ns[i], 0);
    }
}

/** A command's time, as the kernel adds each child that is waited for to its parent's account. */
static int64_t command_cpu_ns(const struct process_log *log, const struct rusage *usage,
                              const int64_t *cpu_ns)
{
    int64_t total_ns = usage ? usage_ns(usage) : 0;
    AUTO(free) bool *counts_children = NEW_ARRAY(bool, log->all.count);
    for (size_t i = 0; i < log->all.count; i++) {
        const struct logged_process *process = &log->all.at[i];
        size_t parent = process->parent;
        counts_children[i] = true;
        if (i == 0 && usage)
            continue;
        if (process->is_polled_at_end)
            total_ns += process->cpu_ns + process->children_cpu_ns;
        else if (i == 0 || (parent && (!counts_children[parent - 1] ||
                                       log->all.at[parent - 1].end_ns < process->alive_ns))) {
            total_ns += cpu_ns[i]; // An orphan for certain, even if records of it were lost.
            counts_children[i] = false;
        }
    }
    return total_ns;
}

static int64_t measure_total(struct account *account, const struct rusage *usage)
{
    const struct process_log *log = account->plan->processes;
    AUTO(free) int64_t *cpu_ns = NEW_ARRAY(int64_t, log->all.count);
    measure_processes(account, cpu_ns);
    int64_t sum_ns = 0;
    for (size_t i = 0; i < log->all.count; i++)
        sum_ns += cpu_ns[i];
    if (!account->plan->is_launched)
        return sum_ns;
    // The sum misses the end of each exit, and the parents' accounts miss children that nobody
    // waited for. perf's view of threads can be a little high, so a small lead proves nothing.
    int64_t command_ns = command_cpu_ns(log, usage, cpu_ns);
    bool sum_is_better =
        sum_ns > command_ns + (usage ? command_ns / 10 + 2 * account->interval_ns : 0);
    return sum_is_better ? sum_ns : command_ns;
}

static int64_t unsampled_sum_ns(const struct row_builder *rows)
{
    int64_t sum_ns = 0;
    vec_each (part, &rows->unsampled)
        sum_ns += part->duration_ns;
    return sum_ns;
}

/** Adds the rows' unsampled parts to the profile, in whole ticks. */
static void add_parts(struct account *account, double scale)
{
    struct row_builder *rows = account->rows;
    double due = 0;
    for (size_t i = 0; i < rows->unsampled.count; i++) {
        const struct unsampled_time *part = &rows->unsampled.at[i];
        due += scale * (double)part->duration_ns / (double)account->interval_ns;
        int64_t ticks = (int64_t)(due + 0.25) - account->tail_ticks - account->other_ticks;
        if (ticks <= 0)
            continue;
        *(i < account->tail_count ? &account->tail_ticks : &account->other_ticks) += ticks;
        row_builder_add_unsampled(rows, part, ticks);
    }
}

/** The parts are scaled down if they come to more than is missing. */
static void add_unsampled(struct account *account, int64_t missing_ns)
{
    struct row_builder *rows = account->rows;
    const struct process_log *log = account->plan->processes;
    const struct logged_process *first = log->all.at;
    while (first->is_refused && first < &vec_last(&log->all))
        first++;
    add_gap(account, first, missing_ns - unsampled_sum_ns(rows));
    add_parts(account, (double)MAX(missing_ns, 0) / (double)MAX(unsampled_sum_ns(rows), 1));
}

/** Warns as "12% of the time is NAME: CAUSE", if the part is large enough. */
static void warn_of_share(const struct account *account, int64_t ticks, const char *name,
                          const char *cause)
{
    const struct recording_status *status = account->status;
    int64_t total = status->samples + status->unsampled_ticks;
    if (ticks >= MIN_TICKS_TO_WARN && ticks * 100 > total * WARNING_PERCENT)
        header_warn(account->rows->builder->profile, "%.0f%% of %s is %s: %s",
                    100.0 * (double)ticks / (double)total,
                    account->plan->options->window_ns ? "one window" : "the time", name, cause);
}

static const char *unsampled_cause(const struct account *account)
{
    const struct capture_plan *plan = account->plan;
    if (plan->options->mode == MODE_WALL)
        return "threads ended before ptrace could stop them for their stacks; in --mode cpu, the "
               "perf engine stops none";
    if (account->tail_ticks >= account->other_ticks)
        return plan->clock == ENGINE_PERF
                   ? "threads and processes ran for it after their last sample, and many that are "
                     "short-lived add up; a higher --rate sees more of it"
                   : "threads and processes ran for it after ptrace last stopped them, and many "
                     "that are short-lived add up; a higher --rate sees more of it, and so does "
                     "the perf engine";
    if (plan->observer->gap_cause)
        return plan->observer->gap_cause;
    if (account->status->lost_samples * 2 >= account->other_ticks)
        return "its samples were lost";
    return plan->clock == ENGINE_PERF
               ? "the kernel counted it while perf was not watching, which is so in each context "
                 "switch, at the end of each thread's or process's exit, and in a set-user-id "
                 "program (which sudo can record); --engine ptrace gives each thread its own share"
               : "the kernel counted it for threads and processes that ptrace never held";
}

static char *cut_cause(const struct account *account)
{
    const int64_t *cut = account->rows->cut_ticks;
    const struct observer *observer = account->plan->observer;
    enum stack_end worst = STACK_CUT_TOO_DEEP;
    for (enum stack_end end = worst; end < STACK_END_COUNT; end++)
        worst = cut[end] > cut[worst] ? end : worst;
    switch (worst) {
    case STACK_CUT_TOO_DEEP:
        return mem_format(
            "those stacks were deeper than the %" PRId64
            " KiB that perf copies; --engine ptrace gets them whole%s",
            (observer->cut_stack_bytes + 512) / 1024,
            observer->has_small_rings ? ", and perf copies more under a higher ulimit -l" : "");
    case STACK_CUT_NO_REGISTER:
        return mem_strdup(
            "finding those callers needs a sleeping thread's frame pointer, as it does in a "
            "function that uses alloca, and waking the thread to read it would have disturbed "
            "its system call");
    case STACK_CUT_NO_RULE:
        return mem_strdup("those stacks reach code that has no unwind information, such as a JIT's "
                          "or assembly, or whose file could not be read; build it with "
                          "-fasynchronous-unwind-tables, or have the JIT keep frame pointers");
    default:
        return mem_format("the memory that holds the callers could not be read, as when they are "
                          "on another stack%s",
                          account->plan->clock == ENGINE_PERF
                              ? "; --engine ptrace can read more of it"
                              : ", or the thread woke or ended meanwhile");
    }
}

static void warn_of_gaps(const struct account *account)
{
    const struct recording_status *status = account->status;
    const struct recording_options *options = account->plan->options;
    warn_of_share(account, status->unsampled_ticks, "[unsampled]", unsampled_cause(account));
    warn_of_share(account, status->kernel_samples, "[kernel]",
                  "this user may not sample inside the kernel; --engine ptrace or --syscalls shows "
                  "which code asked for it, and sudo or sysctl kernel.perf_event_paranoid=1 shows "
                  "the kernel's own frames");
    AUTO(free) char *cause = cut_cause(account);
    warn_of_share(account, status->cut_samples, "under [cut]", cause);
    if (status->lost_samples * 100 > status->samples && !options->counted_functions.count)
        header_warn(
            account->rows->builder->profile, "the recorder fell behind and lost samples; %s",
            account->plan->observer->has_small_rings
                ? "the limit on locked memory keeps perf's buffers small (to allow more: ulimit "
                  "-l, or sysctl kernel.perf_event_mlock_kb)"
            : options->events.count
                ? "lower --rate, or sample less often: --event NAME/period=N/"
                : "lower --rate, or run a program with many busy threads under 'nice -n 19'");
}

void cpu_account_settle(const struct capture_plan *plan, const struct rusage *usage,
                        struct row_builder *rows)
{
    struct recording_status *status = rows->status;
    struct account account = { plan, rows, status, plan->options->interval_ns,
                               .tail_count = rows->unsampled.count };
    bool is_wall = plan->options->mode == MODE_WALL;
    int64_t tails_ns = unsampled_sum_ns(rows);
    if (is_wall)
        map_deinit(&rows->seen_ns_of_pid); // Those are not CPU time.
    status->cpu_ns = measure_total(&account, usage);
    status->peak_rss_bytes = usage ? usage->ru_maxrss * 1024 : 0;
    vec_each (process, &plan->processes->all)
        if (!process->is_refused)
            status->peak_rss_bytes = MAX(status->peak_rss_bytes, process->peak_rss_bytes);

    int64_t sampled_ns = (status->samples + status->samples_outside_regions) * account.interval_ns;
    if (is_wall)
        rows->unsampled.count = account.tail_count;
    if (!rows->filter) // Nothing tells whether that time was in a region.
        add_unsampled(&account, is_wall ? tails_ns : status->cpu_ns - sampled_ns);
    // perf's clock can run ahead of the kernel's account, which has room for only so many ticks.
    int64_t room = MAX(status->cpu_ns - sampled_ns, 0) / account.interval_ns;
    status->lost_samples -= MAX(plan->observer->lost_ticks - room, 0);
    if (!is_wall && sampled_ns > status->cpu_ns + status->cpu_ns / 20 +
                                     20 * MAX(account.interval_ns, NS_PER_MS))
        header_warn(rows->builder->profile,
                    "the samples add up to %s, and the kernel counted only %s of CPU time; shares "
                    "can be trusted more than times",
                    format_duration((double)sampled_ns).text,
                    format_duration((double)status->cpu_ns).text);
    warn_of_gaps(&account);
}

void cpu_account_settle_window(const struct capture_plan *plan, const process_usage_list *usage,
                               struct row_builder *rows, int64_t end_ns,
                               struct recording_status *status)
{
    struct account account = { plan, rows, status, plan->options->interval_ns,
                               .tail_count = rows->unsampled.count };
    vec_each (process, usage) {
        int64_t *ahead_ns = (int64_t *)map_slot(&rows->seen_ns_of_pid, (uint64_t)process->pid);
        *ahead_ns = MIN(*ahead_ns - process->cpu_ns, MAX_LEAD_NS);
        int64_t gap_ns = -*ahead_ns / account.interval_ns * account.interval_ns;
        struct task_identity task = { process->pid, process->pid, process->name, process->name };
        if (gap_ns > 0 && plan->options->mode == MODE_CPU) {
            vec_push(&rows->unsampled,
                     (struct unsampled_time){ task, end_ns, gap_ns, status->elapsed_ns });
            *ahead_ns += gap_ns;
        }
        if (process->has_ended)
            map_remove(&rows->seen_ns_of_pid, (uint64_t)process->pid);
    }
    add_parts(&account, 1);
    status->unsampled_ticks = account.tail_ticks + account.other_ticks;
    warn_of_gaps(&account);
}
