// The life of a server, from its first connection to the signal that ends it.
#include "cli/serving/serving.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/file.h>
#include <unistd.h>

#include "cli/terminal.h"
#include "fireside/base/escape.h"
#include "fireside/base/units.h"

enum { LARGE_BLOCK_BYTES = 4 << 20, MALLOC_ARENAS = 4 };
static const int64_t CLEAN_UP_EVERY_NS = 60 * NS_PER_SECOND,
                     SHARED_CLEAN_UP_EVERY_NS = 10 * NS_PER_SECOND, DRAIN_NS = 30 * NS_PER_SECOND,
                     DRAIN_TICK_NS = 10 * NS_PER_MS;

// A reader that has stopped reading the log must not stop the server.
void serving_log(const char *line)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static int64_t dropped;
    AUTO(sink_deinit) struct sink text = { 0 };
    pthread_mutex_lock(&mutex);
    if (dropped)
        sink_printf(&text, "(%" PRId64 " lines were dropped while the log was full)\n", dropped);
    escape_terminal(&text, line);
    text.length = MIN(text.length, PIPE_BUF - 1);
    sink_char(&text, '\n');
    bool written = poll(&(struct pollfd){ .fd = STDERR_FILENO, .events = POLLOUT }, 1, 0) > 0 &&
                   fd_write_all(STDERR_FILENO, text.buffer, text.length);
    dropped = written ? 0 : dropped + 1;
    pthread_mutex_unlock(&mutex);
}

struct error *serving_print_link(const char *site, const char *path)
{
    terminal_progress_end();
    AUTO(sink_deinit) struct sink out = sink_to_fd(STDOUT_FILENO);
    escape_terminal(&out, site);
    escape_terminal(&out, path);
    sink_char(&out, '\n');
    return sink_flush(&out);
}

static sigset_t ending_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    return signals;
}

bool serving_ends_within(int64_t wait_ns)
{
    sigset_t signals = ending_signals();
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    struct timespec timeout = { wait_ns / NS_PER_SECOND, wait_ns % NS_PER_SECOND };
    return sigtimedwait(&signals, NULL, &timeout) > 0;
}

/** If another server on the store holds the file already, `open` goes on finding that one. */
static void write_address_file(struct serving *serving, const char *url)
{
    AUTO(error_free) struct error *taken = file_lock(serving->store->blobs.root, STORE_ADDRESS_FILE,
                                                     LOCK_EX | LOCK_NB, &serving->address_lock);
    if (!taken && ftruncate(serving->address_lock, 0) == 0)
        fd_write_all(serving->address_lock, url, strlen(url));
}

struct error *serving_start(const struct server_options *options, struct store *store,
                            struct listener *listener, struct serving *out)
{
    sigset_t signals = ending_signals();
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    signal(SIGPIPE, SIG_IGN);
    // Left to itself, malloc keeps what each thread has freed.
    mallopt(M_ARENA_MAX, MALLOC_ARENAS); // Each takes 64 MiB of address space.
    mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK_BYTES);
    mallopt(M_TRIM_THRESHOLD, 2 * LARGE_BLOCK_BYTES);
    out->store = store;
    TRY(server_start(options, store, listener, &out->server));
    if (!store->blobs.bucket) // `open` writes to the local store of the server that it finds.
        write_address_file(out,
                           options->base_url ? options->base_url : server_local_url(out->server));
    return NULL;
}

/** Says whether it left some for later. */
static bool clean_up(struct store *store)
{
    int64_t expired = 0;
    bool has_more = false;
    AUTO(error_free) struct error *error = store_clean_up(store, &expired, &has_more);
    AUTO(free) char *line =
        error     ? mem_format("fireside: cannot tidy the store: %s", error->message)
        : expired ? mem_format("fireside: --keep removed %" PRId64 " profiles", expired)
                  : NULL;
    if (line)
        serving_log(line);
    return has_more && !error;
}

static void drain(struct server *server)
{
    int64_t start_ns = clock_now_ns();
    for (bool has_said = false; server_drain(server);) {
        int64_t waited_ns = clock_now_ns() - start_ns;
        if (!has_said && (has_said = waited_ns > NS_PER_SECOND / 2))
            serving_log("fireside: finishing the requests in progress; Ctrl-C stops them");
        // The store is safe whenever the process ends, and threads in mid-request cannot be joined.
        if (serving_ends_within(DRAIN_TICK_NS) || waited_ns > DRAIN_NS)
            _exit(0);
    }
}

void serving_run(struct serving *serving)
{
    const struct store_options *options = serving->store->options;
    int64_t shortest_ns = MIN(options->keep_ns ?: INT64_MAX, options->trash_ns);
    int64_t interval_ns =
        MIN(MAX(shortest_ns / 10, NS_PER_SECOND / 5),
            options->location.database ? SHARED_CLEAN_UP_EVERY_NS : CLEAN_UP_EVERY_NS);
    while (!serving_ends_within(clean_up(serving->store) ? NS_PER_SECOND / 5 : interval_ns))
        continue;
    flock(serving->address_lock, LOCK_UN);
    drain(serving->server);
}

void serving_deinit(struct serving *serving)
{
    if (serving->server)
        server_stop(serving->server);
    close_auto(&serving->address_lock);
}
