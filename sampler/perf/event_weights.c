#include "perf/event_weights.h"

#include <math.h>

#include "fireside/base/units.h"

#define RESCALE_INTERVAL_NS (100 * NS_PER_MS)
// Events take turns of a few milliseconds. Until each has had some, their shares mean nothing.
#define FIRST_RESCALE_NS (20 * NS_PER_MS)

void event_weights_init(struct event_weights *weights, struct perf_counters *counters)
{
    const struct perf_plan *plan = counters->plan;
    *weights = (struct event_weights){ .plan = plan, .counters = counters };
    for (uint32_t i = 0; i < plan->events.count; i++)
        vec_push(&weights->accounts, (struct event_account){ .kind = COUNTER_EVENTS + i,
                                                             .period = plan->events.at[i].period,
                                                             .metric = plan->events.at[i].metric,
                                                             .scale = 1 });
}

void event_weights_deinit(struct event_weights *weights)
{
    vec_deinit(&weights->accounts);
}

double multiplexing_scale(uint64_t running_ns, uint64_t total_ns)
{
    // Counters start and are read one after another, so their times always differ a little.
    double slack_ns = 0.01 * (double)total_ns + 2 * NS_PER_MS;
    if (!running_ns || (double)running_ns + slack_ns >= (double)total_ns)
        return 1;
    return (double)total_ns / (double)running_ns;
}

static struct perf_total total_of(const struct event_weights *weights,
                                  const struct event_account *account)
{
    return perf_counters_total(weights->counters, account->kind, account->address);
}

/**
 * A counter's own "time enabled" includes the time that its thread spent on other CPUs. The clock
 * is never multiplexed, so its running time is the whole.
 */
static void rescale(struct event_weights *weights)
{
    for (size_t i = 0; i < weights->plan->events.count; i++) {
        if (weights->plan->events.at[i].type == PERF_TYPE_SOFTWARE)
            continue;
        struct event_account *account = &weights->accounts.at[i];
        uint64_t total_ns =
            perf_counters_possible_ns(weights->counters, account->kind, &account->cpu_count);
        account->scale = multiplexing_scale(total_of(weights, account).running_ns, total_ns);
    }
}

static struct event_account *account_of(struct event_weights *weights,
                                        const struct perf_counter *counter)
{
    vec_each (account, &weights->accounts)
        if (account->kind == counter->kind && account->address == counter->address)
            return account;
    vec_push(&weights->accounts,
             (struct event_account){ counter->kind, counter->address, .period = 1, .scale = 1 });
    return &vec_last(&weights->accounts);
}

static void describe(const struct event_account *account, uint64_t occurrences,
                     struct observation *seen)
{
    seen->kind = account->kind == COUNTER_CALLS ? OBSERVED_CALLS : OBSERVED_WEIGHT;
    seen->number = account->metric;
    seen->count = llround((double)occurrences * account->scale);
}

void event_weights_weigh(struct event_weights *weights, const struct perf_counter *counter,
                         struct observation *seen)
{
    if (!weights->first_sample_ns)
        weights->first_sample_ns = weights->scaled_at_ns = seen->time_ns;
    int64_t age_ns = weights->scaled_at_ns - weights->first_sample_ns;
    if (seen->time_ns - weights->scaled_at_ns >
        MIN(FIRST_RESCALE_NS + age_ns / 4, RESCALE_INTERVAL_NS)) {
        weights->scaled_at_ns = seen->time_ns;
        rescale(weights);
    }
    struct event_account *account = account_of(weights, counter);
    describe(account, account->period, seen);
    // Earlier samples had a rougher scale. What they were given too much or too little is made up.
    double owed = (double)account->sampled * account->scale - account->given,
           most = (double)seen->count / 2;
    seen->count += (int64_t)MIN(MAX(owed, -most), most);
    account->given += (double)seen->count;
    account->sampled += account->period;
}

int64_t event_weights_missing(const struct event_weights *weights)
{
    int64_t missing = 0;
    vec_each (account, &weights->accounts) {
        uint64_t count = total_of(weights, account).count;
        missing += (int64_t)((count - MIN(count, account->sampled)) / account->period);
    }
    return missing;
}

static void warn_of_event(const struct event_weights *weights, const struct event_account *account,
                          uint64_t count)
{
    struct observer *observer = weights->plan->capture->observer;
    const char *name = weights->plan->events.at[account->kind - COUNTER_EVENTS].name;
    size_t all_cpus = weights->counters->rings->rings.count;
    if (account->cpu_count && account->cpu_count < all_cpus)
        observer_warn(observer,
                      "only %zu of the %zu CPUs have the event %s, so it was counted only there; "
                      "taskset keeps a program on them",
                      account->cpu_count, all_cpus, name);
    if (!count)
        observer_warn(observer, "no %s were counted while the program ran", name);
    else if (!account->sampled)
        observer_warn(observer,
                      "%s %s were too few for a sample, which is taken every %s; use --event "
                      "%s/period=1/",
                      format_count((int64_t)count).text, name,
                      format_count((int64_t)account->period).text, name);
    else if (account->scale > 1)
        observer_warn(observer,
                      "%s was multiplexed: it had a counter %.0f%% of the time, and is scaled up",
                      name, 100 / account->scale);
}

void event_weights_finish(struct event_weights *weights, struct task_identity target,
                          int64_t end_ns, bool lost_samples)
{
    struct observer *observer = weights->plan->capture->observer;
    rescale(weights);
    vec_each (counter, &weights->counters->open)
        if (counter->kind == COUNTER_CALLS) // Even if every one of its samples was lost.
            account_of(weights, counter);
    vec_each (account, &weights->accounts) {
        uint64_t count = total_of(weights, account).count;
        if (account->kind != COUNTER_CALLS)
            warn_of_event(weights, account, count);
        // Otherwise the gap is part of a period, or a thread that attaching gave two counters.
        bool gap_is_loss =
            lost_samples || (account->period == 1 && weights->plan->capture->is_launched);
        if (!gap_is_loss || count <= account->sampled)
            continue;
        if (account->kind == COUNTER_CALLS)
            observer_warn(observer, "calls came faster than their stacks could be read: the counts "
                                    "are exact, but some callers are missing; --engine ptrace is "
                                    "slower and misses none");
        struct observation rest = { .task = target, .time_ns = end_ns };
        describe(account, count - account->sampled, &rest);
        observer_report(observer, &rest,
                        (struct unwound_stack){ &account->address, account->address != 0,
                                                .end = STACK_CUT_UNREADABLE });
    }
}
