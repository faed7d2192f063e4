// The binaries that a recording has met, each opened once however many processes map it.
#pragma once

#include "binary/elf_image.h"
#include "fireside/base/map.h"
#include "process/code_address.h"
#include "process/process_memory.h"

/**
 * Hears of each binary once, before any address in it is handed out. `fd` is -1 if it could not be
 * opened, and otherwise stays open as long as the table: pass it on with dup or SCM_RIGHTS.
 */
typedef void binary_listener(void *context, const struct binary_info *info, int fd);

/**
 * A descriptor for the file of a saved mapping, or -1. It is also asked for "[vdso]", and for
 * "/tmp/perf-PID.map" when a process first maps anonymous code.
 */
typedef int binary_opener(void *context, const struct mapping_event *event);

struct binary {
    binary_id id;
    enum binary_kind kind;
    char *path;
    int fd;                  // -1 if it could not be opened.
    struct elf_image *image; // Null then, and for compiled-at-run-time code.
    pid_t pid, inner_pid;    // As in struct binary_info.
};

struct binary_set {
    binary_listener *listener; // May be null.
    binary_opener *opener;     // Null for live processes.
    void *context;
    VEC(struct binary *) all;
    struct map by_identity;
};

void binary_set_deinit(struct binary_set *set);

/**
 * The file, or the vdso, that thread `tid` has just mapped. Null if the memory is anonymous or
 * holds no ELF file, which makes it the process's run-time code.
 */
struct binary *binary_set_file(struct binary_set *set, pid_t tid,
                               const struct mapping_event *event);
/** A new binary for the run-time code of a process. Null once there are too many binaries. */
struct binary *binary_set_add_jit(struct binary_set *set, pid_t pid);

/** What to subtract from an address in that mapping to get the binary's own. */
uint64_t binary_bias(const struct binary *binary, const struct mapping_event *event);

/** The id that a process or thread has in its own namespace. */
pid_t inner_id_of(pid_t pid);
/** Opens the /tmp/perf-PID.map in which a process names its run-time code, or gives -1. */
int open_perf_map(pid_t pid, pid_t inner_pid);
