#include "analysis/query.h"

#include <inttypes.h>

#include "fireside/base/sink.h"
#include "fireside/base/units.h"

// Each transform is a pass over the whole tree, and each thread a pass over the threads.
enum { MAX_TRANSFORMS = 200, MAX_THREADS = 10000 };

const char *const transform_names[] = {
    [TRANSFORM_FOCUS] = "focus",
    [TRANSFORM_MERGE] = "merge",
    [TRANSFORM_DROP] = "drop",
    [TRANSFORM_COLLAPSE] = "collapse",
    [TRANSFORM_COLLAPSE_LIBRARY] = "collapse-library",
    [TRANSFORM_HIDE_FILE] = "hide-file",
    [TRANSFORM_ONLY_FILE] = "only-file",
    [TRANSFORM_FOLD_RECURSION] = "fold-recursion",
    [TRANSFORM_HIDE_INLINED] = "hide-inlined",
    [TRANSFORM_SHOW_INTERPRETER] = "show-interpreter",
    [TRANSFORM_HIDE_IDLE] = "hide-idle",
    [TRANSFORM_ONLY_MY_CODE] = "only-my-code",
};

void query_deinit(struct query *query)
{
    free(query->metric);
    free(query->region);
    string_list_deinit(&query->threads);
    vec_each (transform, &query->transforms)
        free(transform->target);
    vec_deinit(&query->transforms);
    *query = (struct query){ 0 };
}

void query_add_transform(struct query *query, enum transform_kind kind, const char *target)
{
    vec_push(&query->transforms, (struct transform){ kind, mem_strdup(target) });
}

static struct error *replace_text(char **field, const char *value)
{
    free(*field);
    *field = *value ? mem_strdup(value) : NULL;
    return NULL;
}

static struct error *set_metric(struct query *query, const char *value)
{
    return replace_text(&query->metric, value);
}

static struct error *set_region(struct query *query, const char *value)
{
    return replace_text(&query->region, value);
}

static struct error *add_thread(struct query *query, const char *value)
{
    if (query->threads.count == MAX_THREADS)
        return error_new(ERROR_USAGE, "a query names at most %d threads", MAX_THREADS);
    vec_push(&query->threads, mem_strdup(value));
    return NULL;
}

static struct error *set_range(struct query *query, const char *value)
{
    static const char *const separators[] = { ":", "..", ",", "-" };
    struct slice text = slice_of(value);
    for (size_t i = 0; i < COUNT_OF(separators); i++) {
        const char *middle = slice_find(text, separators[i]);
        if (!middle)
            continue;
        struct slice from = slice_between(value, middle);
        struct slice to = slice_of(middle + strlen(separators[i]));
        int64_t start = 0, end = INT64_MAX;
        if ((from.length && !parse_duration(from, &start)) ||
            (to.length && !parse_duration(to, &end)))
            break;
        if (start >= end)
            return error_new(ERROR_USAGE, "the range '%s' ends before it starts", value);
        query->has_range = true;
        query->range_start_ns = start;
        query->range_end_ns = end;
        return NULL;
    }
    return error_new(ERROR_USAGE, "a range is START:END, as 1.5:2 or 200ms:, not '%s'", value);
}

static struct error *set_state(struct query *query, const char *value)
{
    static const char *const names[] = { "any", "running", "waiting" };
    for (enum thread_state state = 0; state < COUNT_OF(names); state++)
        if (strcmp(value, names[state]) == 0) {
            query->state = state;
            return NULL;
        }
    return error_new(ERROR_USAGE, "a state is running, waiting or any, not '%s'", value);
}

static struct error *add_transform(struct query *query, const char *value)
{
    struct slice target = slice_of(value), name = slice_take_until(&target, ':');
    enum transform_kind kind = 0;
    while (kind < TRANSFORM_KIND_COUNT && !slice_is(name, transform_names[kind]))
        kind++;
    if (kind == TRANSFORM_KIND_COUNT)
        return error_new(ERROR_USAGE, "there is no transform '%.*s'", SLICE_ARGS(name));
    if (kind < TRANSFORM_FOLD_RECURSION && !target.length)
        return error_new(ERROR_USAGE, "%s needs a name", transform_names[kind]);
    if (kind > TRANSFORM_FOLD_RECURSION && target.length)
        return error_new(ERROR_USAGE, "%s takes no name", transform_names[kind]);
    if (query->transforms.count == MAX_TRANSFORMS)
        return error_new(ERROR_USAGE, "a query has at most %d transforms", MAX_TRANSFORMS);
    query_add_transform(query, kind, target.at);
    return NULL;
}

static const struct setter {
    const char *key;
    struct error *(*set)(struct query *query, const char *value);
} setters[] = {
    { "metric", set_metric }, { "thread", add_thread }, { "range", set_range },
    { "region", set_region }, { "state", set_state },   { "t", add_transform },
};

static const struct setter *find_setter(const char *key)
{
    for (size_t i = 0; i < COUNT_OF(setters); i++)
        if (strcmp(setters[i].key, key) == 0)
            return &setters[i];
    return NULL;
}

bool query_has_key(const char *key)
{
    return find_setter(key);
}

struct error *query_set(struct query *query, const char *key, const char *value)
{
    const struct setter *setter = find_setter(key);
    return setter ? setter->set(query, value) : error_new(ERROR_USAGE, "a query has no '%s'", key);
}

static size_t count_of_kind(const struct query *query, enum transform_kind kind)
{
    size_t count = 0;
    vec_each (transform, &query->transforms)
        count += transform->kind == kind;
    return count;
}

bool query_filters_samples(const struct query *query)
{
    return query->threads.count || query->has_range || query->region || query->state != STATE_ANY ||
           query_hides_idle(query);
}

bool query_is_plain(const struct query *query)
{
    return !query_filters_samples(query) &&
           query->transforms.count == count_of_kind(query, TRANSFORM_SHOW_INTERPRETER);
}

bool query_hides_idle(const struct query *query)
{
    return count_of_kind(query, TRANSFORM_HIDE_IDLE);
}

bool query_shows_interpreter(const struct query *query)
{
    return count_of_kind(query, TRANSFORM_SHOW_INTERPRETER);
}

static void write_part(struct sink *key, int tag, const char *text)
{
    if (text)
        sink_printf(key, " %d:%zu:%s", tag, strlen(text), text);
}

char *query_key(const struct query *query)
{
    enum { TAG_METRIC = TRANSFORM_KIND_COUNT, TAG_REGION, TAG_THREAD };
    struct sink key = { 0 };
    sink_printf(&key, "%d %d %d %" PRId64 " %" PRId64, query->state, query->lenient_names,
                query->has_range, query->range_start_ns, query->range_end_ns);
    write_part(&key, TAG_METRIC, query->metric);
    write_part(&key, TAG_REGION, query->region);
    vec_each (thread, &query->threads)
        write_part(&key, TAG_THREAD, *thread);
    vec_each (transform, &query->transforms)
        write_part(&key, transform->kind, transform->target);
    return sink_take_string(&key);
}
