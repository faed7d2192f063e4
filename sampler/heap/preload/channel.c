#include "heap/preload/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>

enum { PATIENCE_NS = 50 * 1000 * 1000, OWNERS_CHECKED = 4 };

static struct process no_process;
struct process *process = &no_process;
struct heap_shared *shared;
__thread struct thread self = { .generation = UINT32_MAX };

void *map_memory(size_t bytes, bool is_wiped)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    madvise(memory, bytes, MADV_NOHUGEPAGE);
    if (!is_wiped || madvise(memory, bytes, MADV_WIPEONFORK) == 0)
        return memory;
    munmap(memory, bytes);
    return NULL;
}

/** The first to allocate may be a child of vfork, which borrows this memory under another id. */
static void note_pid(void)
{
    process->pid = getpid();
}

void channel_open_shared(void)
{
    const char *path = getenv(HEAP_VARIABLE);
    int fd = path ? open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY) : -1;
    if (fd < 0)
        return;
    void *memory = lseek(fd, 0, SEEK_END) == sizeof *shared
                       ? mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                       : MAP_FAILED;
    close(fd);
    struct process *own = memory == MAP_FAILED ? NULL : map_memory(sizeof *own, true);
    if (!own)
        return;
    madvise(memory, sizeof *shared, MADV_DONTDUMP);
    process = own;
    shared = memory;
    pthread_atfork(NULL, NULL, note_pid);
}

static bool disconnect(void)
{
    process->has_given_up = true;
    process->generation = 0;
    return false;
}

void channel_give_up(enum heap_failure failure)
{
    shared->failures[failure]++;
    disconnect();
}

static bool recorder_is_there(void)
{
    int result = pthread_mutex_trylock(&shared->recorder);
    if (result == 0 || result == EOWNERDEAD)
        pthread_mutex_unlock(&shared->recorder);
    return result == EBUSY;
}

bool channel_await(void)
{
    struct heap_channel *channel = process->channel;
    uint32_t written = process->rung_at = channel->written;
    channel->is_waiting = true;
    heap_ring_doorbell(shared);
    for (uint32_t read; (read = channel->read) != written;) {
        futex_wait(&channel->read, read, PATIENCE_NS);
        if (channel->read == read && !recorder_is_there())
            return disconnect();
    }
    channel->is_waiting = false;
    return true;
}

static uint32_t put_words(uint64_t *ring, uint32_t at, const void *words, uint32_t count)
{
    uint32_t start = at % HEAP_RING_WORDS, first = MIN(count, HEAP_RING_WORDS - start);
    if (count)
        memcpy(ring + start, words, first * sizeof *ring);
    if (first < count)
        memcpy(ring, (const uint64_t *)words + first, (count - first) * sizeof *ring);
    return at + count;
}

bool channel_send(struct heap_event *event, const code_address *frames)
{
    struct heap_channel *channel = process->channel;
    if (process->has_given_up)
        return false;
    uint32_t at = channel->written;
    if (at + HEAP_EVENT_WORDS + event->frame_count - channel->read > HEAP_RING_WORDS &&
        !channel_await())
        return false;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    event->time_ns = now.tv_sec * 1000000000 + now.tv_nsec;
    event->tid = self.tid;
    if (self.sampler && event->kind >= HEAP_ALLOCATE) {
        event->level = self.sampler->level;
        self.sampler->level = (struct heap_level){ 0 };
    }
    at = put_words(channel->ring, at, event, HEAP_EVENT_WORDS);
    at = put_words(channel->ring, at, frames, event->frame_count);
    atomic_store_explicit(&channel->written, at, memory_order_release);
    if (at - process->rung_at > HEAP_RING_WORDS / 2) {
        process->rung_at = at;
        heap_ring_doorbell(shared);
    }
    return true;
}

void channel_send_name(void)
{
    struct heap_event event = { .kind = HEAP_THREAD };
    prctl(PR_GET_NAME, event.name);
    if (self.sample_count && memcmp(event.name, self.name, sizeof self.name) == 0)
        return;
    memcpy(self.name, event.name, sizeof self.name);
    channel_send(&event, NULL);
}

/** The first of the places that was free, or their count. */
static size_t claim(atomic_int *places, size_t count, int owner)
{
    size_t index = 0;
    for (int none; index < count; index++)
        if (!(none = places[index]) && atomic_compare_exchange_strong(&places[index], &none, owner))
            break;
    return index;
}

static void connect_process(void)
{
    static bool is_foreign; // Its descendants are too, whether or not they can see a /proc.
    struct stat namespace;
    is_foreign |= getppid() == 0 || (stat("/proc/self/ns/pid", &namespace) == 0 &&
                                     namespace.st_ino != shared->pid_namespace);
    if (!recorder_is_there()) {
        disconnect();
        return;
    }
    if (is_foreign) { // The recorder would take its id for that of another process.
        channel_give_up(HEAP_OTHER_NAMESPACE);
        return;
    }
    process->pid = process->pid ?: getpid();
    size_t index = claim(shared->channel_pid, HEAP_MAX_CHANNELS, process->pid);
    if (index == HEAP_MAX_CHANNELS) {
        channel_give_up(HEAP_NO_CHANNEL);
        return;
    }
    process->channel = &shared->channels[index];
    if (channel_send(&(struct heap_event){ .kind = HEAP_START }, NULL) && channel_await())
        process->generation = ++shared->generations;
}

/**
 * A thread can allocate until its very last instruction, so none gives its sampler back. A new one
 * looks at a few, and takes over one whose thread has gone.
 */
static struct owned_sampler *find_sampler(void)
{
    for (size_t i = 0; i < MIN(process->sampler_count, OWNERS_CHECKED); i++) {
        struct owned_sampler *owned =
            &process->samplers[process->next_checked++ % process->sampler_count];
        if (tgkill(process->pid, owned->tid, 0) != 0 && errno == ESRCH)
            return owned;
    }
    int owner = (int)(process->channel - shared->channels) + 1;
    size_t index = claim(shared->sampler_channel, HEAP_MAX_SAMPLERS, owner);
    struct path *paths =
        index < HEAP_MAX_SAMPLERS ? map_memory(PATH_COUNT * sizeof *paths, false) : NULL;
    if (!paths)
        return NULL;
    struct owned_sampler *owned = &process->samplers[process->sampler_count++];
    *owned = (struct owned_sampler){ .sampler = &shared->samplers[index], .paths = paths };
    return owned;
}

static void connect_thread(void)
{
    struct owned_sampler *owned = shared->is_exact ? NULL : find_sampler();
    if (owned) {
        owned->tid = self.tid;
        self.sampler = owned->sampler;
        self.paths = owned->paths;
    }
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    self.random = hash_combine((uint64_t)now.tv_nsec, (uint64_t)self.tid);
    self.generation = process->generation ?: UINT32_MAX;
    channel_send_name();
}

bool channel_connect(void)
{
    if (!shared || process->has_given_up)
        return false;
    int saved_errno = errno;
    self = (struct thread){ .state = self.state, .generation = UINT32_MAX, .tid = gettid() };
    pthread_mutex_lock(&process->lock);
    if (!process->channel && !process->has_given_up)
        connect_process();
    if (!process->has_given_up)
        connect_thread();
    pthread_mutex_unlock(&process->lock);
    errno = saved_errno;
    return thread_is_connected();
}
