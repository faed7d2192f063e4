#include "perf/counters.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "fireside/base/units.h"

// Threads that start during attachment are found by looking again, but a server may never pause.
enum { MAX_THREAD_SCANS = 4 };

void perf_counters_init(struct perf_counters *counters, const struct perf_plan *plan,
                        const struct perf_rings *rings)
{
    *counters = (struct perf_counters){ .plan = plan, .rings = rings };
    pthread_mutex_init(&counters->lock, NULL);
}

void perf_counters_deinit(struct perf_counters *counters)
{
    vec_each (counter, &counters->open)
        close_auto(&counter->fd);
    vec_deinit(&counters->open);
    map_deinit(&counters->idle_threads);
    map_deinit(&counters->index_of_id);
    pthread_mutex_destroy(&counters->lock);
}

static bool samples_branches(void *counters, uint64_t id)
{
    struct perf_counter counter;
    return perf_counters_find(counters, id, &counter) && counter.kind == COUNTER_BRANCHES;
}

void perf_counters_expect_branches(struct perf_counters *counters, struct perf_rings *rings)
{
    rings->has_other_layout = samples_branches;
    rings->layout_context = counters;
    rings->other_layout = event_attributes(&branch_event, false);
}

struct ranked_thread {
    pid_t tid;
    int64_t runtime_ns;
};

static int compare_busiest_first(const void *a, const void *b)
{
    return COMPARE(((const struct ranked_thread *)b)->runtime_ns,
                   ((const struct ranked_thread *)a)->runtime_ns);
}

bool perf_counters_budget(struct perf_counters *counters, size_t event_count)
{
    AUTO(vec_deinit) VEC(struct ranked_thread) threads = { 0 };
    AUTO(vec_deinit) pid_list tids = { 0 };
    vec_each (pid, &counters->plan->capture->pids) {
        procfs_list_threads(*pid, &tids);
        vec_each (tid, &tids) // A main thread is the likeliest to start others.
            vec_push(&threads, (struct ranked_thread){ *tid, *tid == *pid ? NS_PER_SECOND : 0 });
    }
    counters->spare_files = descriptors_to_spare();
    size_t room =
        (size_t)MAX(counters->spare_files, 0) / (event_count * counters->rings->rings.count);
    if (threads.count <= room)
        return true;
    vec_each (thread, &threads) {
        AUTO(free) char *schedule = procfs_read(NULL, "/proc/%d/schedstat", thread->tid);
        thread->runtime_ns += schedule ? strtoll(schedule, NULL, 10) : 0;
    }
    vec_sort(&threads, compare_busiest_first);
    for (size_t i = room; i < threads.count; i++)
        map_slot(&counters->idle_threads, (uint64_t)threads.at[i].tid);
    return false;
}

static struct perf_event_attr attributes_for(const struct perf_counters *counters,
                                             const struct event *event)
{
    const struct perf_plan *plan = counters->plan;
    bool is_added_later = event->kind == COUNTER_CALLS || event->kind == COUNTER_FAST_CLOCK;
    struct perf_event_attr attributes =
        event_attributes(event, plan->includes_kernel && event->kind != COUNTER_CALLS);
    attributes.sample_stack_user = MIN(attributes.sample_stack_user, counters->rings->stack_bytes);
    attributes.disabled = 1;
    attributes.enable_on_exec = plan->capture->is_launched && !is_added_later;
    if (event->kind == COUNTER_CLOCK) {
        attributes.mmap = attributes.mmap2 = attributes.task = 1;
        attributes.comm = attributes.comm_exec = 1;
        attributes.context_switch = event->period != 0;
    }
    return attributes;
}

static int add_to_ring(struct perf_counters *counters, const struct event *event, pid_t tid,
                       const struct perf_ring *ring)
{
    struct perf_event_attr attributes = attributes_for(counters, event);
    uint64_t id;
    int fd = event_open(&attributes, tid, ring->cpu_number);
    if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) ||
        ioctl(fd, PERF_EVENT_IOC_ID, &id)) {
        int failure = errno;
        close_auto(&fd);
        return failure;
    }
    pthread_mutex_lock(&counters->lock);
    *map_slot(&counters->index_of_id, id) = counters->open.count;
    vec_push(&counters->open,
             (struct perf_counter){ fd, event->kind, event->address, tid, ring->cpu_number,
                                    event->kind == COUNTER_CALLS &&
                                        !event_is_removed_on_exec(&attributes) });
    counters->spare_files--;
    if (!attributes.enable_on_exec && !counters->is_disabled)
        ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
    pthread_mutex_unlock(&counters->lock);
    return 0;
}

int perf_counters_add_to_thread(struct perf_counters *counters, const struct event *event,
                                pid_t tid)
{
    bool has_any = false;
    vec_each (ring, &counters->rings->rings) {
        int failure = add_to_ring(counters, event, tid, ring);
        if (failure && (failure != ENOENT || event->kind < COUNTER_BRANCHES))
            return failure;
        has_any |= !failure;
    }
    return has_any ? 0 : ENOENT;
}

static bool has_room(struct perf_counters *counters, pid_t tid, size_t event_count)
{
    pthread_mutex_lock(&counters->lock);
    bool fits = counters->spare_files >= (int64_t)(event_count * counters->rings->rings.count) &&
                !map_find(&counters->idle_threads, (uint64_t)tid);
    counters->threads_left_out += !fits;
    pthread_mutex_unlock(&counters->lock);
    return fits;
}

int perf_counters_add(struct perf_counters *counters, const struct event *events, size_t count,
                      pid_t pid)
{
    AUTO(map_deinit) struct map seen = { 0 };
    AUTO(vec_deinit) pid_list tids = { 0 };
    bool has_any = false, found_more = true;
    for (int scan = 0; found_more && scan < MAX_THREAD_SCANS; scan++) {
        found_more = false;
        procfs_list_threads(pid, &tids);
        vec_each (tid, &tids) {
            if ((*map_slot(&seen, (uint64_t)*tid))++)
                continue;
            // Counts of calls are exact, so they may leave out no thread.
            bool fits = events->kind == COUNTER_CALLS || has_room(counters, *tid, count);
            int failure = 0;
            for (size_t i = 0; fits && !failure && i < count; i++)
                failure = perf_counters_add_to_thread(counters, &events[i], *tid);
            // A thread that has inherited breakpoints may have no room for a second set.
            if (failure && failure != ESRCH && !(failure == ENOSPC && scan > 0))
                return failure;
            has_any |= !failure;
            found_more = true;
        }
    }
    return has_any ? 0 : ESRCH;
}

void perf_counters_close(struct perf_counters *counters, uint32_t kind)
{
    pthread_mutex_lock(&counters->lock);
    vec_each (counter, &counters->open) {
        if (counter->kind != kind || counter->fd < 0)
            continue;
        ioctl(counter->fd, PERF_EVENT_IOC_DISABLE, 0);
        close(counter->fd);
        counter->fd = -1;
        counters->spare_files++;
    }
    pthread_mutex_unlock(&counters->lock);
}

bool perf_counters_find(struct perf_counters *counters, uint64_t id, struct perf_counter *out)
{
    pthread_mutex_lock(&counters->lock);
    const uint64_t *index = map_find(&counters->index_of_id, id);
    if (index)
        *out = counters->open.at[*index];
    pthread_mutex_unlock(&counters->lock);
    return index;
}

void perf_counters_disable(struct perf_counters *counters)
{
    pthread_mutex_lock(&counters->lock);
    counters->is_disabled = true;
    vec_each (counter, &counters->open)
        ioctl(counter->fd, PERF_EVENT_IOC_DISABLE, 0);
    pthread_mutex_unlock(&counters->lock);
}

struct perf_total perf_counters_total(struct perf_counters *counters, uint32_t kind,
                                      code_address address)
{
    struct perf_total total = { 0 }, one;
    pthread_mutex_lock(&counters->lock);
    vec_each (counter, &counters->open) {
        if (counter->kind != kind || counter->address != address ||
            read(counter->fd, &one, sizeof one) != sizeof one)
            continue;
        total.count += one.count;
        total.running_ns += one.running_ns;
    }
    pthread_mutex_unlock(&counters->lock);
    return total;
}

uint64_t perf_counters_possible_ns(struct perf_counters *counters, uint32_t kind, size_t *cpu_count)
{
    AUTO(map_deinit) struct map cpus = { 0 };
    struct perf_total one;
    uint64_t total_ns = 0;
    *cpu_count = 0;
    pthread_mutex_lock(&counters->lock);
    vec_each (counter, &counters->open)
        if (counter->kind == kind)
            *cpu_count += (*map_slot(&cpus, (uint64_t)counter->cpu_number))++ == 0;
    vec_each (counter, &counters->open)
        if (counter->kind == COUNTER_CLOCK && map_find(&cpus, (uint64_t)counter->cpu_number) &&
            read(counter->fd, &one, sizeof one) == sizeof one)
            total_ns += one.running_ns;
    pthread_mutex_unlock(&counters->lock);
    return total_ns;
}
