#include "perf/counters.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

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
        close(counter->fd);
    vec_deinit(&counters->open);
    map_deinit(&counters->index_of_id);
    pthread_mutex_destroy(&counters->lock);
}

static struct perf_event_attr attributes_for(const struct perf_plan *plan, uint32_t kind,
                                             const struct event *event)
{
    struct perf_event_attr attributes =
        event_attributes(event, plan->includes_kernel && kind != COUNTER_CALLS);
    attributes.disabled = 1;
    attributes.enable_on_exec = plan->capture->is_launched && kind != COUNTER_CALLS;
    if (kind == COUNTER_CLOCK) {
        attributes.mmap = attributes.mmap2 = attributes.task = 1;
        attributes.comm = attributes.comm_exec = 1;
        attributes.context_switch = event->period && !plan->includes_kernel;
    }
    return attributes;
}

static int add_to_thread(struct perf_counters *counters, uint32_t kind, const struct event *event,
                         pid_t tid)
{
    struct perf_event_attr attributes = attributes_for(counters->plan, kind, event);
    vec_each (ring, &counters->rings->rings) {
        uint64_t id;
        int fd = event_open(&attributes, tid, ring->cpu_number);
        if (fd < 0)
            return errno;
        if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) || ioctl(fd, PERF_EVENT_IOC_ID, &id)) {
            int failure = errno;
            close(fd);
            return failure;
        }
        pthread_mutex_lock(&counters->lock);
        *map_slot(&counters->index_of_id, id) = counters->open.count;
        vec_push(&counters->open, (struct perf_counter){ fd, kind, event->address, tid });
        pthread_mutex_unlock(&counters->lock);
        if (!attributes.enable_on_exec)
            ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
    }
    return 0;
}

int perf_counters_add(struct perf_counters *counters, uint32_t kind, const struct event *event,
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
            int failure = add_to_thread(counters, kind, event, *tid);
            // A thread that has inherited breakpoints may have no room for a second set.
            if (failure && failure != ESRCH && !(failure == ENOSPC && scan > 0))
                return failure;
            has_any |= !failure;
            found_more = true;
        }
    }
    return has_any ? 0 : ESRCH;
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
