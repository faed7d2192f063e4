#include "analysis/scope.h"

#include <inttypes.h>

#include "analysis/amount.h"
#include "analysis/filter.h"

enum { MOST_NAMED_THREADS = 4 };

/** What goes before a transform's target, and what it is called with none. */
static const struct {
    const char *before, *alone;
} transform_words[TRANSFORM_KIND_COUNT] = {
    [TRANSFORM_FOCUS] = { .before = "focus on" },
    [TRANSFORM_MERGE] = { .before = "merge" },
    [TRANSFORM_DROP] = { .before = "drop" },
    [TRANSFORM_COLLAPSE] = { .before = "collapse" },
    [TRANSFORM_COLLAPSE_LIBRARY] = { .before = "collapse library" },
    [TRANSFORM_HIDE_FILE] = { .before = "hide files matching" },
    [TRANSFORM_ONLY_FILE] = { .before = "only files matching" },
    [TRANSFORM_FOLD_RECURSION] = { "fold the recursion of", "fold all recursion" },
    [TRANSFORM_HIDE_INLINED] = { .alone = "hide inlined frames" },
    [TRANSFORM_HIDE_IDLE] = { .alone = "hide idle stacks" },
    [TRANSFORM_ONLY_MY_CODE] = { .alone = "only my code" },
};

static struct sink *next_part(struct sink *words)
{
    sink_text(words, words->length ? "; " : "");
    return words;
}

static void write_asked_threads(struct sink *words, const string_list *threads)
{
    sink_text(words, threads->count > 1 ? "threads" : "thread");
    for (size_t i = 0; i < MIN(threads->count, (size_t)MOST_NAMED_THREADS); i++)
        sink_printf(words, "%s %s", i ? "," : "", threads->at[i]);
    if (threads->count > MOST_NAMED_THREADS)
        sink_printf(words, " and %zu more", threads->count - MOST_NAMED_THREADS);
}

static void write_kept_threads(struct sink *words, const struct query *query,
                               const struct profile *profile)
{
    AUTO(filter_deinit) struct filter filter;
    filter_init(&filter, profile, &(struct query){ .threads = query->threads }, NULL);
    AUTO(sink_deinit) struct sink names = { 0 };
    uint32_t kept = 0;
    for (thread_id t = 1; t < profile->threads.count; t++) {
        if (!filter.keeps_thread[t] || ++kept > MOST_NAMED_THREADS)
            continue;
        const char *name = profile_text(profile, profile->threads.name[t]);
        sink_printf(&names, "%s%s", kept > 1 ? ", " : "", name);
        if (profile->threads.tid[t])
            sink_printf(&names, "%s%" PRId64, *name ? " " : "", profile->threads.tid[t]);
    }
    uint32_t all = profile->threads.count - 1;
    if (kept)
        sink_printf(words, "%u of %u thread%s (%.*s%s)", kept, all, all == 1 ? "" : "s",
                    SLICE_ARGS(sink_contents(&names)), kept > MOST_NAMED_THREADS ? ", …" : "");
    else
        write_asked_threads(words, &query->threads);
}

static void write_range(struct sink *words, const struct query *query)
{
    sink_printf(words, "%.12g s to ", (double)query->range_start_ns / NS_PER_SECOND);
    if (query->range_end_ns == INT64_MAX)
        sink_text(words, "the end");
    else
        sink_printf(words, "%.12g s", (double)query->range_end_ns / NS_PER_SECOND);
}

char *scope_filters(const struct query *query, const struct profile *profile)
{
    if (query_is_plain(query))
        return NULL;
    struct sink words = { 0 };
    if (query->threads.count && profile)
        write_kept_threads(&words, query, profile);
    else if (query->threads.count)
        write_asked_threads(&words, &query->threads);
    if (query->has_range)
        write_range(next_part(&words), query);
    if (query->has_range && profile && profile->lender)
        sink_text(&words, ", allocated then and still live at its end");
    if (query->region)
        sink_printf(next_part(&words), "region %s", query->region);
    if (query->state != STATE_ANY)
        sink_text(next_part(&words),
                  query->state == STATE_RUNNING ? "running only" : "waiting only");
    vec_each (transform, &query->transforms) {
        if (*transform->target)
            sink_printf(next_part(&words), "%s %s", transform_words[transform->kind].before,
                        transform->target);
        else if (transform_words[transform->kind].alone) // To show more is no filter.
            sink_text(next_part(&words), transform_words[transform->kind].alone);
    }
    return sink_take_string(&words);
}

/** Whether an amount such as "3 MiB" leaves open which of the profile's metrics it is of. */
static bool needs_naming(const struct profile *profile, metric_id metric)
{
    const char *unit = profile_metric_unit(profile, metric);
    if ((strcmp(unit, UNIT_BYTES) != 0 && strcmp(unit, UNIT_NANOSECONDS) != 0) ||
        strcmp(profile_metric_name(profile, metric), "time") == 0)
        return false;
    for (metric_id other = 0; other < profile->metric_count; other++)
        if (other != metric && strcmp(profile_metric_unit(profile, other), unit) == 0)
            return true;
    return false;
}

static char *filter_sentence(const char *filters, const struct profile *profile, metric_id metric,
                             int64_t kept, int64_t whole)
{
    AUTO(free) char *all = amount_with_unit(profile, metric, (double)whole);
    if (profile->lender)
        return mem_format("Filters: %s. They keep %s of the %s that was live then.", filters,
                          amount_format(profile, metric, (double)kept).text, all);
    if (kept == whole)
        return mem_format("Filters: %s. They keep the whole run, %s (100%%).", filters, all);
    return mem_format("Filters: %s. They keep %s of %s (%s).", filters,
                      amount_format(profile, metric, (double)kept).text, all,
                      format_share((double)kept, (double)whole).text);
}

char *scope_sentence(const char *filters, const struct profile *profile, metric_id metric,
                     int64_t kept, int64_t whole)
{
    AUTO(free) char *sentence =
        filters ? filter_sentence(filters, profile, metric, kept, whole) : NULL;
    if (!needs_naming(profile, metric))
        return TAKE(sentence);
    return mem_format("Metric: %s.%s%s", profile_metric_name(profile, metric), sentence ? " " : "",
                      sentence ?: "");
}
