#include "worker/child.h"

#include <fcntl.h>
#include <inttypes.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "codec/compress.h"
#include "fireside/base/cache.h"
#include "fireside/base/units.h"
#include "fireside/profile/index.h"
#include "worker/perform.h"
#include "worker/protocol.h"

enum {
    SERVER = STDIN_FILENO,
    MIN_GZIP_BYTES = 1024,
    FAST_GZIP = 1,
    PIECE_BYTES = 128 << 10,
    UNCHECKED_BYTES = 1 << 20, // The allocator may take this much between two checks.
    LARGE_BLOCK_BYTES = 4 << 20,
    NICE_STEP = 4,
    WATCH_MS = 200,
    SWEEP_MS = 1000,
};

// The allocator's check takes no context, and a process has one heap.
static struct {
    int statm;
    int64_t initial_bytes, granted_bytes;
} heap;

/** The size of the writable mappings. Unlike the resident size, it counts pages not yet touched. */
static int64_t data_bytes(void)
{
    enum { DATA_COLUMN = 5 };
    char text[160];
    ssize_t length = pread(heap.statm, text, sizeof text, 0);
    struct slice rest = { text, (size_t)MAX(length, 0) };
    for (int column = 0; column < DATA_COLUMN; column++)
        slice_take_word(&rest);
    int64_t pages = 0;
    parse_integer(slice_take_word(&rest), 0, INT64_MAX, &pages);
    return pages * sysconf(_SC_PAGESIZE);
}

static int64_t held_bytes(void)
{
    int64_t growth = data_bytes() - heap.initial_bytes;
    return WORKER_BASE_BYTES + MAX(growth, 0) + UNCHECKED_BYTES;
}

static void send_or_exit(struct message message)
{
    if (!message_send(SERVER, message))
        _exit(0);
}

/** A server that refuses ends the worker, so no caller has to cope with a refusal. */
static void ask_for_memory(size_t bytes)
{
    int64_t wanted = held_bytes() + (int64_t)MIN(bytes, INT64_MAX / 4);
    if (wanted <= heap.granted_bytes)
        return;
    struct message grant;
    send_or_exit((struct message){ .type = MESSAGE_MEMORY, .value = wanted });
    if (!message_receive(SERVER, &(struct sink){ 0 }, &grant))
        _exit(0);
    heap.granted_bytes = grant.value;
}

static void *allocate_for_json(size_t bytes)
{
    return mem_alloc(bytes, 1);
}

struct index_request {
    int fd;
    struct cache *cache;
};

static struct error *map_index(const void *context, void **value, size_t *bytes)
{
    const struct index_request *request = context;
    struct profile *profile = NULL;
    TRY(index_reopen(request->fd, &profile));
    profile->cache = request->cache;
    *value = profile;
    *bytes = sizeof *profile; // Its pages are the file's, which the server has counted.
    return NULL;
}

static void *retain_index(void *profile)
{
    return profile_retain(profile);
}

static void release_index(void *value)
{
    struct profile *profile = value;
    AUTO(free) char *address = mem_format("%p ", value);
    cache_forget(profile->cache, address);
    profile_release(profile);
}

/** A mapping would keep a deleted profile on the disk. */
static bool was_deleted(const void *profile)
{
    struct stat file;
    return fstat(((const struct profile *)profile)->mapping_fd, &file) < 0 || !file.st_nlink;
}

static struct error *open_index(struct cache *cache, int fd, struct profile **out)
{
    static const struct cache_kind kind = { map_index, retain_index, release_index, was_deleted };
    struct stat file;
    if (fstat(fd, &file) < 0)
        return error_from_errno("a worker did not get its profile");
    AUTO(free) char *key =
        mem_format("%ju %ju %jd.%ld", (uintmax_t)file.st_dev, (uintmax_t)file.st_ino,
                   (intmax_t)file.st_mtim.tv_sec, file.st_mtim.tv_nsec);
    return cache_get(cache, &kind, key, &(struct index_request){ fd, cache }, out);
}

/** A job as it arrives. */
struct received_job {
    struct cache *cache;
    VEC(struct profile *) profiles;
    VEC(struct param) params;
    json_t *json;
    struct slice input; // Mapped, unless it is empty.
    bool wants_gzip, has_output;
    struct compressor *compressor;
    struct sink packed;
};

static void received_job_deinit(struct received_job *job)
{
    vec_each (profile, &job->profiles)
        profile_release(*profile);
    vec_deinit(&job->profiles);
    vec_deinit(&job->params);
    json_decref(job->json);
    if (job->input.length)
        munmap((void *)job->input.at, job->input.length);
    if (job->compressor)
        compressor_destroy(job->compressor);
    sink_deinit(&job->packed);
}
DEFINE_AUTO_IN_PLACE(struct received_job, received_job_deinit)

static void send_output(struct slice bytes, bool is_gzip)
{
    for (; bytes.length; bytes = slice_skip(bytes, PIECE_BYTES))
        send_or_exit(
            (struct message){ MESSAGE_OUTPUT, is_gzip, slice_head(bytes, PIECE_BYTES), -1 });
}

static struct error *send_packed(struct received_job *job, struct slice bytes,
                                 enum compressor_step step)
{
    job->packed.length = 0;
    TRY(compressor_write(job->compressor, bytes, step, &job->packed));
    send_output(sink_contents(&job->packed), true);
    return NULL;
}

static struct error *drain_output(void *context, struct slice bytes, bool flush)
{
    struct received_job *job = context;
    if (!job->has_output && job->wants_gzip && (!flush || bytes.length >= MIN_GZIP_BYTES))
        job->compressor = compressor_create(COMPRESSION_GZIP, FAST_GZIP);
    job->has_output = true;
    if (job->compressor)
        return send_packed(job, bytes, COMPRESSOR_CONTINUE);
    send_output(bytes, false);
    return NULL;
}

static struct error *map_input(int fd, struct slice *out)
{
    struct stat file;
    if (fstat(fd, &file) < 0)
        return error_from_errno("a worker did not get its input");
    const char *bytes =
        file.st_size ? mmap(NULL, (size_t)file.st_size, PROT_READ, MAP_SHARED, fd, 0) : "";
    if (bytes == MAP_FAILED)
        return error_from_errno("a worker cannot map its input");
    *out = (struct slice){ bytes, (size_t)file.st_size };
    return NULL;
}

static struct error *receive(struct received_job *job)
{
    AUTO(sink_deinit) struct sink buffer = { 0 };
    AUTO(error_free) struct error *error = NULL;
    struct message message = { .type = MESSAGE_INDEX };
    while (message.type != MESSAGE_JOB) {
        if (!message_receive(SERVER, &buffer, &message))
            _exit(0);
        AUTO(close) int fd = message.fd;
        struct profile *profile = NULL;
        if (message.type == MESSAGE_INDEX && !error &&
            !(error = open_index(job->cache, fd, &profile)))
            vec_push(&job->profiles, profile);
        if (message.type == MESSAGE_INPUT && !error)
            error = map_input(fd, &job->input);
    }
    // Only now is the socket free for a request and its grant.
    heap.granted_bytes = message.value;
    memory_set_check(ask_for_memory);
    job->json = json_loadb(message.payload.at, message.payload.length, 0, NULL);
    const json_t *texts = json_object_get(job->json, "params");
    for (size_t i = 0; i < json_array_size(texts); i += 2)
        vec_push(&job->params, (struct param){ json_string_value(json_array_get(texts, i)),
                                               json_string_value(json_array_get(texts, i + 1)) });
    job->wants_gzip = json_is_true(json_object_get(job->json, "gzip"));
    return TAKE(error);
}

static struct error *receive_and_perform(struct cache *cache)
{
    AUTO(received_job_deinit) struct received_job received = { .cache = cache };
    TRY(receive(&received));
    struct job job = {
        .kind = json_string_value(json_object_get(received.json, "kind")),
        .profiles = received.profiles.at,
        .profile_count = received.profiles.count,
        .params = { received.params.at, received.params.count },
        .arguments = json_object_get(received.json, "arguments"),
        .input = received.input,
    };
    AUTO(sink_deinit) struct sink out = sink_to_callback(drain_output, &received);
    TRY(job_perform(&job, &out));
    TRY(sink_flush(&out));
    return received.compressor ? send_packed(&received, SLICE(""), COMPRESSOR_END) : NULL;
}

static void mask_yield_signal(int how)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, WORKER_YIELD_SIGNAL);
    pthread_sigmask(how, &signals, NULL);
}

static void lower_priority(__attribute__((unused)) int signal)
{
    // NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): it only makes system calls.
    __attribute__((unused)) int value = nice(NICE_STEP);
}

// Each job has a thread of its own, because a thread cannot take back the priority that it gave up.
static void *run_job(void *cache)
{
    if (!heap.initial_bytes)
        heap.initial_bytes = data_bytes();
    mask_yield_signal(SIG_UNBLOCK);
    AUTO(error_free) struct error *error = receive_and_perform(cache);
    memory_set_check(NULL);
    AUTO(sink_deinit) struct sink failure = { 0 };
    if (error) {
        sink_char(&failure, (char)error->kind);
        sink_text(&failure, error->message);
    }
    send_or_exit((struct message){ error ? MESSAGE_FAILED : MESSAGE_DONE, held_bytes(),
                                   sink_contents(&failure), -1 });
    return NULL;
}

/** A job that computes and sends nothing would not notice that the server has died. */
static void wait_for_job(pthread_t thread)
{
    for (;;) {
        int64_t until_ns = clock_read_ns(CLOCK_REALTIME) + WATCH_MS * NS_PER_MS;
        struct timespec until = { until_ns / NS_PER_SECOND, until_ns % NS_PER_SECOND };
        if (pthread_timedjoin_np(thread, NULL, &until) == 0)
            return;
        if (poll(&(struct pollfd){ .fd = SERVER }, 1, 0) > 0)
            _exit(0);
    }
}

void worker_serve(size_t cache_bytes)
{
    // If the machine runs out of memory after all, the kernel should take a worker.
    AUTO(close) int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    fd_write_all(score, "1000", strlen("1000"));
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK_BYTES);
    mallopt(M_TRIM_THRESHOLD, 2 * LARGE_BLOCK_BYTES);
    json_set_alloc_funcs(allocate_for_json, free);
    heap.statm = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    mask_yield_signal(SIG_BLOCK);
    signal(WORKER_YIELD_SIGNAL, lower_priority);

    AUTO(cache_destroy) struct cache *cache = cache_create(cache_bytes);
    for (int64_t swept_ns = clock_now_ns();;) {
        struct pollfd server = { .fd = SERVER, .events = POLLIN };
        pthread_t thread;
        if (poll(&server, 1, SWEEP_MS) > 0) {
            if (server.revents != POLLIN || pthread_create(&thread, NULL, run_job, cache) != 0)
                return;
            wait_for_job(thread);
        }
        if (clock_now_ns() - swept_ns >= SWEEP_MS * NS_PER_MS) {
            cache_forget_stale(cache);
            swept_ns = clock_now_ns();
        }
    }
}
