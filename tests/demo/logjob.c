// The program that `make run` records: it makes up a web server's log, then parses, counts, sorts
// and reports it. With the argument "after" it is the same job after a change that someone might
// make: the routes are now found by a linear search, and the checksum has become table-driven.
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define STAGE static __attribute__((noinline))

enum { WORKERS = 2, BATCHES = 90, LINES = 12000, LINE_BYTES = 96, ROUTES = 120, SLOTS = 512 };

struct request {
    char path[32];
    long status, micros;
};

struct route {
    char path[32];
    long hits, errors;
};

struct job {
    uint64_t seed;
    char text[LINES * LINE_BYTES];
    struct request requests[LINES];
    struct route routes[SLOTS];
    uint32_t checksum;
    long slowest;
};

static bool is_after;
static uint32_t crc_table[256];

static uint32_t next_random(struct job *job)
{
    job->seed = job->seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(job->seed >> 33);
}

STAGE int format_line(struct job *job, char *line)
{
    uint32_t client = next_random(job), route = next_random(job) % ROUTES;
    return snprintf(line, LINE_BYTES, "10.0.%u.%u GET /api/v1/items/%u %u %u\n", client & 255,
                    client >> 8 & 255, route, client % 50 ? 200 : 500, next_random(job) % 90000);
}

STAGE size_t read_batch(struct job *job)
{
    size_t length = 0;
    for (int i = 0; i < LINES; i++)
        length += (size_t)format_line(job, job->text + length);
    return length;
}

static inline uint32_t crc_bits(uint32_t crc)
{
    for (int bit = 0; bit < 8; bit++)
        crc = crc >> 1 ^ (0xedb88320U & -(crc & 1));
    return crc;
}

STAGE uint32_t checksum(const char *text, size_t length)
{
    uint32_t crc = ~0U;
    for (size_t i = 0; i < length; i++) {
        crc ^= (uint8_t)text[i];
        crc = is_after ? crc >> 8 ^ crc_table[crc & 255] : crc_bits(crc);
    }
    return ~crc;
}

static inline const char *skip_field(const char *text)
{
    while (*text != ' ')
        text++;
    return text + 1;
}

STAGE const char *parse_line(const char *line, struct request *request)
{
    const char *path = skip_field(skip_field(line)), *rest = skip_field(path);
    memset(request->path, 0, sizeof request->path);
    memcpy(request->path, path, (size_t)(rest - path - 1));
    char *end;
    request->status = strtol(rest, &end, 10);
    request->micros = strtol(end, &end, 10);
    return end + 1;
}

STAGE void parse_batch(struct job *job)
{
    const char *line = job->text;
    for (int i = 0; i < LINES; i++)
        line = parse_line(line, &job->requests[i]);
}

static inline uint32_t hash_path(const char *path)
{
    uint32_t hash = 2166136261U;
    while (*path)
        hash = (hash ^ (uint8_t)*path++) * 16777619U;
    return hash;
}

static inline bool same_path(const char *a, const char *b)
{
    while (*a && *a == *b)
        a++, b++;
    return *a == *b;
}

STAGE struct route *find_route(struct job *job, const char *path)
{
    uint32_t slot = is_after ? 0 : hash_path(path) % SLOTS;
    while (job->routes[slot].hits && !same_path(job->routes[slot].path, path))
        slot = (slot + 1) % SLOTS;
    return &job->routes[slot];
}

STAGE void count_routes(struct job *job)
{
    for (int i = 0; i < LINES; i++) {
        struct route *route = find_route(job, job->requests[i].path);
        if (!route->hits++)
            memcpy(route->path, job->requests[i].path, sizeof route->path);
        route->errors += job->requests[i].status >= 500;
    }
}

static int by_latency(const void *left, const void *right)
{
    const struct request *a = left, *b = right;
    return (a->micros > b->micros) - (a->micros < b->micros);
}

STAGE long slowest_percentile(struct job *job)
{
    qsort(job->requests, LINES, sizeof *job->requests, by_latency);
    return job->requests[LINES * 99 / 100].micros;
}

STAGE void summarise_batch(struct job *job)
{
    count_routes(job);
    job->slowest += slowest_percentile(job);
}

STAGE void *run_job(void *argument)
{
    struct job *job = argument;
    for (int batch = 0; batch < BATCHES; batch++) {
        size_t length = read_batch(job);
        job->checksum ^= checksum(job->text, length);
        parse_batch(job);
        summarise_batch(job);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    static struct job jobs[WORKERS];
    pthread_t threads[WORKERS];
    is_after = argc > 1 && strcmp(argv[1], "after") == 0;
    for (uint32_t i = 0; i < 256; i++)
        crc_table[i] = crc_bits(i);
    for (int i = 0; i < WORKERS; i++) {
        jobs[i].seed = (uint64_t)i + 1;
        if (pthread_create(&threads[i], NULL, run_job, &jobs[i]) != 0)
            return 1;
        pthread_setname_np(threads[i], i ? "worker-2" : "worker-1");
    }
    for (int i = 0; i < WORKERS; i++) {
        pthread_join(threads[i], NULL);
        printf("worker %d: %d requests, p99 %ld us, checksum %08x\n", i + 1, LINES * BATCHES,
               jobs[i].slowest / BATCHES, jobs[i].checksum);
    }
    return 0;
}
