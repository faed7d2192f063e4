#include "analysis/filter.h"

#include "fireside/base/suggestions.h"
#include "fireside/base/units.h"

static void add_notice(string_list *notices, const char *what,
                       const struct suggestions *suggestions)
{
    AUTO(free) char *hint = suggestions_hint_or_list(suggestions);
    if (notices)
        vec_push(notices,
                 mem_format("this profile has no %s '%s'%s", what, suggestions->typed, hint));
}

/** A thread's own name or id wins, since a main thread shares both with its process. */
static bool mark_threads(const struct profile *profile, const char *who, uint8_t *keeps)
{
    const struct thread_table *threads = &profile->threads;
    struct slice text = slice_of(who);
    int64_t number = 0;
    if (slice_take_prefix(&text, "#") && parse_integer(text, 0, threads->count - 1, &number)) {
        keeps[number] = true;
        return true;
    }
    bool is_number = parse_integer(slice_of(who), 0, INT64_MAX, &number), found = false;
    enum { BY_THREAD, BY_PROCESS, BY_PART_OF_NAME, WAYS };
    for (int way = 0; way < WAYS && !found; way++)
        for (thread_id t = 1; t < threads->count; t++) {
            process_id process = threads->process[t];
            const char *name = profile_text(
                profile, way == BY_PROCESS ? profile->processes.name[process] : threads->name[t]);
            int64_t id = way == BY_PROCESS ? profile->processes.pid[process] : threads->tid[t];
            if (way == BY_PART_OF_NAME ? !is_number && *who && strstr(name, who)
                                       : strcmp(name, who) == 0 || (is_number && id == number))
                keeps[t] = found = true;
        }
    return found;
}

static void choose_threads(struct filter *filter, string_list *notices)
{
    const struct profile *profile = filter->profile;
    filter->keeps_thread = NEW_ARRAY(uint8_t, profile->threads.count);
    vec_each (who, &filter->query->threads) {
        if (mark_threads(profile, *who, filter->keeps_thread))
            continue;
        struct suggestions suggestions = { .typed = *who };
        for (thread_id t = 1; t < profile->threads.count; t++)
            suggestions_offer(&suggestions, profile_text(profile, profile->threads.name[t]));
        add_notice(notices, "thread", &suggestions);
    }
}

/** A thread that was renamed has several rows, and a region may span them. */
static uint64_t thread_identity(const struct profile *profile, thread_id thread)
{
    int64_t tid = profile->threads.tid[thread];
    return tid ? (uint64_t)tid << 1 | 1 : (uint64_t)thread << 1;
}

static int by_thread_then_start(const void *left, const void *right)
{
    const struct time_span *a = left, *b = right;
    return a->thread != b->thread ? COMPARE(a->thread, b->thread) : COMPARE(a->start, b->start);
}

static void gather_region(struct filter *filter, string_list *notices)
{
    const struct profile *profile = filter->profile;
    const struct span_table *spans = &profile->spans;
    struct suggestions suggestions = { .typed = filter->query->region };
    for (uint32_t i = 0; i < spans->count; i++) {
        const char *name = profile_text(profile, spans->name[i]);
        if (spans->kind[i] != SPAN_REGION)
            continue;
        if (strcmp(name, suggestions.typed) == 0)
            vec_push(&filter->region,
                     (struct time_span){ thread_identity(profile, spans->thread[i]),
                                         spans->start[i], spans->start[i] + spans->duration[i] });
        else if (!filter->region.count)
            suggestions_offer(&suggestions, name);
    }
    if (!filter->region.count)
        add_notice(notices, "region", &suggestions);
    vec_sort(&filter->region, by_thread_then_start);
    size_t kept = 0;
    vec_each (next, &filter->region) {
        struct time_span *last = kept ? &filter->region.at[kept - 1] : NULL;
        if (last && last->thread == next->thread && next->start <= last->end)
            last->end = MAX(last->end, next->end);
        else
            filter->region.at[kept++] = *next;
    }
    filter->region.count = kept;
}

void filter_init(struct filter *filter, const struct profile *profile, const struct query *query,
                 string_list *notices)
{
    *filter = (struct filter){ .profile = profile, .query = query };
    if (query->threads.count)
        choose_threads(filter, notices);
    if (query->region)
        gather_region(filter, notices);
}

void filter_deinit(struct filter *filter)
{
    free(filter->keeps_thread);
    vec_deinit(&filter->region);
}

bool filter_region_covers(const struct filter *filter, thread_id thread, int64_t time)
{
    struct time_span moment = { thread_identity(filter->profile, thread), time, time };
    size_t low = 0, high = filter->region.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (by_thread_then_start(&filter->region.at[middle], &moment) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    const struct time_span *before = low ? &filter->region.at[low - 1] : NULL;
    return before && before->thread == moment.thread && time < before->end;
}
