#include "capture/observer.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "fireside/base/map.h"

// Enough for minutes of samples, should the disk or the symbols stall.
enum { BACKLOG_LIMIT_BYTES = 256 << 20 };

void observer_init(struct observer *observer)
{
    *observer = (struct observer){ 0 };
    queue_init(&observer->queue, BACKLOG_LIMIT_BYTES);
    pthread_mutex_init(&observer->binaries_lock, NULL);
}

void observer_deinit(struct observer *observer)
{
    queue_deinit(&observer->queue);
    pthread_mutex_destroy(&observer->binaries_lock);
    vec_deinit(&observer->binary_keys);
    error_free(observer->failure);
}

void observer_report_bytes(struct observer *observer, const struct observation *observation,
                           const void *payload, size_t bytes)
{
    bool is_sample = observation->count > 0;
    struct observation *queued =
        queue_reserve(&observer->queue, sizeof *observation + bytes, is_sample);
    if (!queued) {
        observer->lost_samples += observation->kind == OBSERVED_TICKS ? observation->count : 1;
        return;
    }
    *queued = *observation;
    if (bytes)
        memcpy(queued->payload, payload, bytes);
    queue_commit(&observer->queue);
}

void observer_report(struct observer *observer, const struct observation *observation,
                     struct unwound_stack stack)
{
    struct observation whole = *observation;
    whole.end = stack.end;
    whole.frame_count = stack.count;
    observer_report_bytes(observer, &whole, stack.frames, stack.count * sizeof *stack.frames);
}

void observer_warn(struct observer *observer, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO(free) char *text = mem_vformat(format, args);
    va_end(args);
    observer_report_bytes(observer, &(struct observation){ .kind = OBSERVED_WARNING }, text,
                          strlen(text) + 1);
}

void observer_fail(struct observer *observer, struct error *error)
{
    struct error *none = NULL;
    if (!atomic_compare_exchange_strong(&observer->failure, &none, error))
        error_free(error);
}

static uint64_t binary_key(const struct binary_info *notice, int fd)
{
    uint64_t key = hash_bytes(notice->path, strlen(notice->path));
    struct stat file;
    if (notice->kind == BINARY_JIT)
        return hash_combine(key, (uint64_t)notice->pid);
    if (notice->path[0] != '/' || fstat(fd, &file) != 0)
        return key;
    key = hash_combine(hash_combine(key, file.st_dev), file.st_ino);
    return hash_combine(hash_combine(key, (uint64_t)file.st_mtim.tv_sec),
                        (uint64_t)file.st_mtim.tv_nsec);
}

static binary_id find_or_announce(struct observer *observer, const struct binary_info *notice,
                                  int fd)
{
    uint64_t key = binary_key(notice, fd);
    for (size_t i = 0; i < observer->binary_keys.count; i++)
        if (observer->binary_keys.at[i] == key)
            return BINARY_FIRST + i;
    struct binary_info renumbered = *notice;
    renumbered.id = BINARY_FIRST + observer->binary_keys.count;
    if (renumbered.id == BINARY_LIMIT)
        return BINARY_NONE;
    vec_push(&observer->binary_keys, key);
    struct observation message = { .kind = OBSERVED_BINARY,
                                   .number = fcntl(fd, F_DUPFD_CLOEXEC, 0) };
    observer_report_bytes(observer, &message, &renumbered, sizeof renumbered);
    return renumbered.id;
}

binary_id observer_add_binary(struct observer *observer, const struct binary_info *notice, int fd)
{
    pthread_mutex_lock(&observer->binaries_lock);
    binary_id id = find_or_announce(observer, notice, fd);
    pthread_mutex_unlock(&observer->binaries_lock);
    return id;
}
