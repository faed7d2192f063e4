// Labels hold only the patterns of routes, so there are few series and none shows an id or a name.
#include "http/metrics.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <time.h>
#include <unistd.h>

#include "fireside/base/units.h"
#include "http/connections.h"
#include "http/routes.h"

enum { ABANDONED_STATUS = 499 }; // As nginx logs it.
static const double BUCKET_SECONDS[] = { 0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 60 };
enum { BUCKETS = COUNT_OF(BUCKET_SECONDS) };

struct status_count {
    unsigned status;
    int64_t count;
};

struct route_metrics {
    const struct route *route; // Null for requests that matched none.
    VEC(struct status_count) statuses;
    int64_t count, at_most[BUCKETS];
    double seconds;
};

struct metrics {
    pthread_mutex_t mutex;
    VEC(struct route_metrics) routes;
    time_t start;
};

struct metrics *metrics_create(void)
{
    struct metrics *metrics = NEW(struct metrics);
    *metrics = (struct metrics){ .mutex = PTHREAD_MUTEX_INITIALIZER, .start = time(NULL) };
    return metrics;
}

void metrics_destroy(struct metrics *metrics)
{
    vec_each (route, &metrics->routes)
        vec_deinit(&route->statuses);
    vec_deinit(&metrics->routes);
    free(metrics);
}

static struct route_metrics *find_route(struct metrics *metrics, const struct route *route)
{
    vec_each (found, &metrics->routes)
        if (found->route == route)
            return found;
    vec_push(&metrics->routes, (struct route_metrics){ .route = route });
    return &vec_last(&metrics->routes);
}

static struct status_count *find_status(struct route_metrics *route, unsigned status)
{
    vec_each (found, &route->statuses)
        if (found->status == status)
            return found;
    vec_push(&route->statuses, (struct status_count){ .status = status });
    return &vec_last(&route->statuses);
}

void metrics_count_request(const struct request *request, unsigned status, int64_t duration_ns)
{
    struct metrics *metrics = request->site->metrics;
    double seconds = (double)duration_ns / NS_PER_SECOND;
    pthread_mutex_lock(&metrics->mutex);
    struct route_metrics *route = find_route(metrics, request->route);
    find_status(route, status ?: ABANDONED_STATUS)->count++;
    route->count++;
    route->seconds += seconds;
    for (size_t i = 0; i < BUCKETS; i++)
        route->at_most[i] += seconds <= BUCKET_SECONDS[i];
    pthread_mutex_unlock(&metrics->mutex);
}

static void write_heading(struct sink *out, const char *name, const char *type, const char *help)
{
    sink_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

/** Leaves the list of labels open. */
static void begin_series(struct sink *out, const char *name, const struct route *route)
{
    sink_printf(out, "%s{method=\"%s\",route=\"%s\"", name, route ? route->method : "other",
                route ? route->pattern : "other");
}

#define REQUESTS "fireside_http_requests_total"
#define DURATION "fireside_http_request_duration_seconds"

static void write_requests(struct sink *out, const struct metrics *metrics)
{
    write_heading(out, REQUESTS, "counter",
                  "Requests that have ended; code 499 if the client left.");
    vec_each (route, &metrics->routes)
        vec_each (status, &route->statuses) {
            begin_series(out, REQUESTS, route->route);
            sink_printf(out, ",code=\"%u\"} %" PRId64 "\n", status->status, status->count);
        }
    write_heading(out, DURATION, "histogram", "From a request's first line to its last byte.");
    vec_each (route, &metrics->routes) {
        for (size_t i = 0; i < BUCKETS; i++) {
            begin_series(out, DURATION "_bucket", route->route);
            sink_printf(out, ",le=\"%g\"} %" PRId64 "\n", BUCKET_SECONDS[i], route->at_most[i]);
        }
        begin_series(out, DURATION "_bucket", route->route);
        sink_printf(out, ",le=\"+Inf\"} %" PRId64 "\n", route->count);
        begin_series(out, DURATION "_sum", route->route);
        sink_printf(out, "} %.6f\n", route->seconds);
        begin_series(out, DURATION "_count", route->route);
        sink_printf(out, "} %" PRId64 "\n", route->count);
    }
}

static int64_t resident_bytes(void)
{
    char text[160];
    AUTO(close) int fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    ssize_t length = read(fd, text, sizeof text);
    struct slice rest = { text, (size_t)MAX(length, 0) };
    int64_t pages = 0;
    slice_take_word(&rest);
    parse_integer(slice_take_word(&rest), 0, INT64_MAX, &pages);
    return pages * sysconf(_SC_PAGESIZE);
}

static void write_gauges(struct sink *out, const struct site *site)
{
    const struct server_options *options = site->options;
    struct worker_pool_usage workers = worker_pool_usage(site->workers);
    int free_imports = 0;
    sem_getvalue(&site->store->imports.free_slots, &free_imports);
    int64_t max_imports = site->store->options->imports.max_children;
    AUTO(error_free) struct error *away = catalogue_ping(site->store->catalogue);
    int64_t due = 0;
    if (!away)
        error_free(roll_up_count_due(site->store->catalogue, &due));
    const struct {
        const char *name, *help;
        int64_t value;
    } gauges[] = {
        { "fireside_catalogue_up", "Whether the catalogue can be read.", !away },
        { "fireside_connections", "Open connections.", connections_count(site->connections) },
        { "fireside_connections_limit", "--max-connections.", options->max_connections },
        { "fireside_imports_running", "Imports in progress.", max_imports - free_imports },
        { "fireside_imports_limit", "--max-imports.", max_imports },
        { "fireside_workers", "Worker processes, busy or idle.", workers.workers },
        { "fireside_queries_running", "Queries, diffs and exports in progress.", workers.running },
        { "fireside_queries_slow", "Those of them that are slow or large.", workers.slow },
        { "fireside_queries_waiting", "Queries that wait for a worker.", workers.waiting },
        { "fireside_queries_limit", "--max-queries.", options->queries.max_workers },
        { "fireside_query_memory_bytes", "Memory granted to workers.", workers.memory_bytes },
        { "fireside_query_memory_limit_bytes", "--query-memory.", options->queries.memory_bytes },
        { "fireside_roll_ups_waiting", "Spans that have ended and are not rolled up yet.", due },
        { "fireside_cache_bytes", "Mapped indexes and kept answers.",
          (int64_t)(cache_bytes(site->store->cache) + cache_bytes(site->answers)) },
        { "fireside_cache_limit_bytes", "--cache-memory.", site->store->options->cache_bytes },
        { "process_resident_memory_bytes", "Resident memory, without that of workers.",
          resident_bytes() },
        { "process_start_time_seconds", "When the server started.", site->metrics->start },
    };
    for (size_t i = 0; i < COUNT_OF(gauges); i++) {
        write_heading(out, gauges[i].name, "gauge", gauges[i].help);
        sink_printf(out, "%s %" PRId64 "\n", gauges[i].name, gauges[i].value);
    }
}

struct error *handle_metrics(struct request *request)
{
    struct metrics *metrics = request->site->metrics;
    AUTO(sink_deinit) struct sink text = { 0 };
    write_gauges(&text, request->site);
    pthread_mutex_lock(&metrics->mutex);
    write_requests(&text, metrics);
    pthread_mutex_unlock(&metrics->mutex);
    reply_text(request, MHD_HTTP_OK, "text/plain; version=0.0.4; charset=utf-8",
               sink_contents(&text));
    return NULL;
}
