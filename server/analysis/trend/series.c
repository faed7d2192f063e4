#include "analysis/trend/series.h"

#include "fireside/base/map.h"
#include "fireside/base/units.h"

struct placed_run {
    const struct trend_run *run;
    uint64_t series, commit; // Hashes.
    bool has_own_arguments;
    int64_t position;              // Of its commit.
    const struct trend_run *first; // The first run of its commit to be measured.
    bool is_flawed;
};

static uint64_t hash_more(uint64_t hash, struct slice text)
{
    return hash_combine(hash, hash_bytes(text.at, text.length));
}

static struct placed_run place(const struct trend_run *run)
{
    const struct run_costs *costs = &run->costs;
    uint64_t series = hash_more(hash_more(0, slice_of(run->name)), costs->metric);
    return (struct placed_run){
        .run = run,
        .series = hash_more(hash_more(series, costs->unit), costs->mode),
        .commit =
            costs->commit.length ? hash_more(0, costs->commit) : hash_more(1, slice_of(run->id)),
    };
}

/** Remembers the first value for the key, and says whether this one is another. */
static bool differs_from_first(struct map *first_of, uint64_t key, uint64_t value)
{
    uint64_t *first = map_slot(first_of, key);
    if (!*first)
        *first = value;
    return *first != value;
}

/**
 * A recording is named after its program, so `bench parse` and `bench sort` share a name. They are
 * two benchmarks if one commit has both, and each recurs in other commits. Arguments that never
 * recur, such as a temporary file's name, tell nothing apart.
 */
static void split_by_arguments(struct placed_run *runs, size_t count)
{
    AUTO(map_deinit) struct map commit_of = { 0 };
    AUTO(map_deinit) struct map recurring = { 0 };
    AUTO(map_deinit) struct map benchmark_of = { 0 };
    AUTO(map_deinit) struct map mixed = { 0 };
    AUTO(free) uint64_t *benchmarks = NEW_ARRAY(uint64_t, count);
    for (size_t i = 0; i < count; i++) {
        benchmarks[i] = hash_more(runs[i].series, runs[i].run->costs.arguments);
        if (differs_from_first(&commit_of, benchmarks[i], runs[i].commit))
            map_slot(&recurring, benchmarks[i]);
    }
    for (size_t i = 0; i < count; i++)
        if (map_find(&recurring, benchmarks[i]) &&
            differs_from_first(&benchmark_of, hash_combine(runs[i].series, runs[i].commit),
                               benchmarks[i]))
            map_slot(&mixed, runs[i].series);
    for (size_t i = 0; i < count; i++)
        if ((runs[i].has_own_arguments = map_find(&mixed, runs[i].series)))
            runs[i].series = benchmarks[i];
}

static int by_time(const struct trend_run *a, const struct trend_run *b)
{
    return COMPARE(a->measured_ms, b->measured_ms) ?: COMPARE(b->age, a->age);
}

static int by_series_and_commit(const void *left, const void *right)
{
    const struct placed_run *a = left, *b = right;
    if (a->series != b->series)
        return COMPARE(a->series, b->series);
    if (a->position != b->position)
        return COMPARE(a->position, b->position);
    if (a->first != b->first)
        return by_time(a->first, b->first);
    if (a->commit != b->commit)
        return COMPARE(a->commit, b->commit);
    if (a->is_flawed != b->is_flawed)
        return COMPARE(a->is_flawed, b->is_flawed);
    return by_time(a->run, b->run);
}

static size_t end_of_commit(const struct placed_run *runs, size_t first, size_t count)
{
    size_t end = first;
    while (end < count && runs[end].commit == runs[first].commit)
        end++;
    return end;
}

/** Gives the runs of each commit, which lie together, its position. */
static enum series_order position_commits(struct placed_run *runs, size_t count)
{
    size_t timed = 0, numbered = 0;
    int64_t number;
    for (size_t first = 0, end; first < count; first = end) {
        end = end_of_commit(runs, first, count);
        int64_t time = 0;
        for (size_t i = first; i < end; i++)
            time = MAX(time, runs[i].run->costs.commit_time);
        for (size_t i = first; i < end; i++) {
            runs[i].first = runs[first].run;
            runs[i].position = time ? time : runs[first].run->measured_ms / 1000;
            timed += time > 0;
            numbered += parse_integer(runs[i].run->costs.commit, 0, INT64_MAX, &number);
        }
    }
    if (timed == count || numbered < count)
        return timed == count ? BY_COMMIT_TIME : BY_FIRST_MEASURED;
    for (size_t i = 0; i < count; i++)
        parse_integer(runs[i].run->costs.commit, 0, INT64_MAX, &runs[i].position);
    return BY_BUILD_NUMBER;
}

enum run_flaw series_flaw(const struct series *series, const struct trend_run *run)
{
    return run->costs.flaw == FLAW_FAILED && series->usually_fails ? FLAW_NONE : run->costs.flaw;
}

static struct series make_series(struct placed_run *runs, size_t count,
                                 const struct trend_run **sorted)
{
    struct series series = { .latest = runs->run, .has_own_arguments = runs->has_own_arguments };
    size_t failed = 0;
    for (size_t i = 0; i < count; i++) {
        failed += runs[i].run->costs.flaw == FLAW_FAILED;
        if (by_time(runs[i].run, series.latest) > 0)
            series.latest = runs[i].run;
    }
    series.usually_fails = 2 * failed > count;
    series.order = position_commits(runs, count);
    for (size_t i = 0; i < count; i++)
        runs[i].is_flawed = series_flaw(&series, runs[i].run) != FLAW_NONE;
    qsort(runs, count, sizeof *runs, by_series_and_commit);

    for (size_t first = 0, end; first < count; first = end) {
        end = end_of_commit(runs, first, count);
        struct trend_point point = { .runs = sorted + first, .run_count = end - first };
        for (size_t i = first; i < end; i++) {
            sorted[i] = runs[i].run;
            point.sound_count += !runs[i].is_flawed;
            point.value += runs[i].is_flawed ? 0 : runs[i].run->costs.total;
        }
        point.value /= (double)MAX(point.sound_count, 1);
        vec_push(&series.points, point);
    }
    return series;
}

static int by_name(const void *left, const void *right)
{
    const struct trend_run *a = ((const struct series *)left)->latest,
                           *b = ((const struct series *)right)->latest;
    return strcmp(a->name, b->name) ?: by_time(b, a);
}

void series_list_create(const struct trend_run *runs, size_t count, struct series_list *out)
{
    AUTO(free) struct placed_run *placed = NEW_ARRAY(struct placed_run, count);
    for (size_t i = 0; i < count; i++)
        placed[i] = place(&runs[i]);
    split_by_arguments(placed, count);
    qsort(placed, count, sizeof *placed, by_series_and_commit);
    *out = (struct series_list){ .sorted = NEW_ARRAY(const struct trend_run *, count) };
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && placed[end].series == placed[first].series)
            end++;
        vec_push(&out->series, make_series(placed + first, end - first, out->sorted + first));
    }
    vec_sort(&out->series, by_name);
}

void series_list_deinit(struct series_list *list)
{
    vec_each (series, &list->series)
        vec_deinit(&series->points);
    vec_deinit(&list->series);
    free(TAKE(list->sorted));
}
