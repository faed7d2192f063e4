#include "process/procfs.h"

#include <dirent.h>
#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "fireside/base/map.h"
#include "fireside/base/sink.h"
#include "fireside/base/units.h"

bool pid_list_has(const pid_list *pids, pid_t pid)
{
    vec_each (each, pids)
        if (*each == pid)
            return true;
    return false;
}

struct task_name task_name_of(struct slice text)
{
    struct task_name name = { 0 };
    memcpy(name.text, text.at, MIN(text.length, sizeof name.text - 1));
    return name;
}

char *procfs_read(size_t *length, const char *path_format, ...)
{
    va_list args;
    va_start(args, path_format);
    AUTO(free) char *path = mem_vformat(path_format, args);
    va_end(args);
    AUTO(close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    VEC(char) text = { 0 };
    for (ssize_t got = 1; got > 0; text.count += MAX(got, 0)) {
        vec_reserve(&text, text.count + 4096);
        got = read(fd, text.at + text.count, text.capacity - text.count);
    }
    text.at[text.count] = '\0';
    if (length)
        *length = text.count;
    return text.at;
}

char *procfs_link(pid_t pid, const char *name)
{
    AUTO(free) char *path = mem_format("/proc/%d/%s", pid, name);
    char target[PATH_MAX];
    ssize_t length = readlink(path, target, sizeof target);
    return length < 0 ? NULL : mem_strndup(target, (size_t)length);
}

int procfs_kernel_setting(const char *name, int fallback)
{
    AUTO(free) char *text = procfs_read(NULL, "/proc/sys/kernel/%s", name);
    return text && *text ? (int)strtol(text, NULL, 10) : fallback;
}

struct slice procfs_field(const char *text, const char *key)
{
    for (struct slice rest = slice_of(text ? text : ""); rest.length;) {
        struct slice line = slice_take_until(&rest, '\n');
        if (slice_is(slice_trim(slice_take_until(&line, ':')), key))
            return slice_trim(line);
    }
    return SLICE("");
}

int64_t procfs_status_number(pid_t tid, const char *key, int64_t fallback)
{
    AUTO(free) char *status = procfs_read(NULL, "/proc/%d/status", tid);
    struct slice field = procfs_field(status, key);
    uint64_t value;
    return slice_take_decimal(&field, &value) ? (int64_t)value : fallback;
}

uint64_t procfs_auxiliary_value(pid_t pid, uint64_t type)
{
    size_t length = 0;
    AUTO(free) char *bytes = procfs_read(&length, "/proc/%d/auxv", pid);
    const Elf64_auxv_t *entries = (const void *)bytes;
    for (size_t i = 0; i < length / sizeof *entries; i++)
        if (entries[i].a_type == type)
            return entries[i].a_un.a_val;
    return 0;
}

uint64_t procfs_executable_id(pid_t pid)
{
    size_t length = 0; // It holds addresses that are chosen anew for each program.
    AUTO(free) char *bytes = procfs_read(&length, "/proc/%d/auxv", pid);
    return length ? hash_bytes(bytes, length) : 0;
}

int64_t procfs_clock_offset_ns(pid_t pid)
{
    AUTO(free) char *text = procfs_read(NULL, "/proc/%d/timens_offsets", pid);
    struct slice rest = slice_of(text ?: ""); // Its first line is "monotonic SECONDS NANOSECONDS".
    int64_t seconds = 0, nanoseconds = 0;
    slice_take_word(&rest);
    parse_integer(slice_take_word(&rest), -INT64_MAX / NS_PER_SECOND, INT64_MAX / NS_PER_SECOND - 1,
                  &seconds);
    parse_integer(slice_take_word(&rest), 0, NS_PER_SECOND, &nanoseconds);
    return seconds * NS_PER_SECOND + nanoseconds;
}

int64_t process_cpu_ns(pid_t pid)
{
    clockid_t clock;
    return clock_getcpuclockid(pid, &clock) == 0 ? clock_read_ns(clock) : 0;
}

int64_t descriptors_to_spare(void)
{
    struct rlimit limit = { 0 };
    AUTO(vec_deinit) pid_list open_now = { 0 };
    getrlimit(RLIMIT_NOFILE, &limit);
    procfs_list_descriptors(&open_now);
    return (int64_t)MIN(limit.rlim_cur, INT_MAX) * 3 / 4 - (int64_t)open_now.count;
}

static uint64_t signal_field(const char *status, const char *key)
{
    struct slice field = procfs_field(status, key);
    uint64_t set;
    return slice_take_hex(&field, &set) ? set : 0;
}

struct signal_sets procfs_signals(pid_t tid)
{
    AUTO(free) char *status = procfs_read(NULL, "/proc/%d/status", tid);
    uint64_t pending = signal_field(status, "SigPnd") | signal_field(status, "ShdPnd");
    uint64_t blocked = signal_field(status, "SigBlk");
    return (struct signal_sets){ pending & ~blocked, signal_field(status, "SigIgn"),
                                 signal_field(status, "SigCgt"), blocked };
}

struct task_name procfs_task_name(pid_t tid)
{
    AUTO(free) char *text = procfs_read(NULL, "/proc/%d/comm", tid);
    struct slice name = slice_of(text ? text : "");
    slice_take_suffix(&name, "\n");
    return task_name_of(name);
}

static void list_numbers(const char *path, pid_list *numbers)
{
    numbers->count = 0;
    DIR *folder = opendir(path);
    if (!folder)
        return;
    int64_t number;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (parse_integer(slice_of(entry->d_name), 0, INT_MAX, &number))
            vec_push(numbers, (pid_t)number);
    closedir(folder);
}

void procfs_list_processes(pid_list *pids)
{
    list_numbers("/proc", pids);
}

void procfs_list_threads(pid_t pid, pid_list *tids)
{
    AUTO(free) char *path = mem_format("/proc/%d/task", pid);
    list_numbers(path, tids);
}

void procfs_list_children(pid_t pid, pid_t tid, pid_list *children)
{
    AUTO(free) char *text = procfs_read(NULL, "/proc/%d/task/%d/children", pid, tid);
    int64_t child;
    children->count = 0;
    for (struct slice rest = slice_of(text ?: "");
         parse_integer(slice_take_word(&rest), 1, INT_MAX, &child);)
        vec_push(children, (pid_t)child);
}

void procfs_list_descriptors(pid_list *fds)
{
    list_numbers("/proc/self/fd", fds);
    size_t kept = 0;
    vec_each (fd, fds)
        if (fcntl(*fd, F_GETFD) >= 0) // The listing had one of its own.
            fds->at[kept++] = *fd;
    fds->count = kept;
}

void procfs_command(pid_t pid, string_list *arguments)
{
    size_t length = 0;
    AUTO(free) char *text = procfs_read(&length, "/proc/%d/cmdline", pid);
    while (length && !text[length - 1]) // A program that sets its title pads it with NULs.
        length--;
    for (size_t at = 0; at < length; at += strlen(text + at) + 1)
        vec_push(arguments, mem_strdup(text + at));
}

struct task_stat procfs_stat(pid_t tid)
{
    // As proc(5) counts them.
    enum {
        STATE = 3,
        PPID,
        FLAGS = 9,
        CUTIME = 16,
        CSTIME,
        NUM_THREADS = 20,
        STARTTIME = 22,
        EXIT_CODE = 52
    };
    enum { PF_KTHREAD = 0x200000 };
    AUTO(free) char *text = procfs_read(NULL, "/proc/%d/task/%d/stat", tid, tid);
    const char *name_end = text ? strrchr(text, ')') : NULL;
    if (!name_end || strlen(name_end) < strlen(") R"))
        return (struct task_stat){ 0 };
    int64_t fields[EXIT_CODE + 1] = { 0 };
    struct slice rest = slice_of(name_end + 1);
    for (size_t i = STATE; i <= EXIT_CODE; i++)
        parse_integer(slice_take_word(&rest), 0, INT64_MAX, &fields[i]);
    return (struct task_stat){ name_end[2],
                               fields[NUM_THREADS],
                               fields[STARTTIME],
                               (int)fields[EXIT_CODE],
                               (pid_t)fields[PPID],
                               fields[FLAGS] & PF_KTHREAD,
                               (fields[CUTIME] + fields[CSTIME]) *
                                   (NS_PER_SECOND / sysconf(_SC_CLK_TCK)) };
}

bool procfs_has_ended(pid_t pid)
{
    struct task_stat stat = procfs_stat(pid);
    return !stat.state || ((stat.state == 'Z' || stat.state == 'X') && stat.thread_count <= 1);
}

int64_t procfs_resident_bytes(pid_t pid)
{
    AUTO(free) char *text = procfs_read(NULL, "/proc/%d/statm", pid);
    const char *second = text ? strchr(text, ' ') : NULL;
    return second ? strtoll(second, NULL, 10) * sysconf(_SC_PAGESIZE) : 0;
}
