// The processes of a recording that another tool saved: what each had mapped, so that its addresses
// and stack copies become named stacks. Give events in the order of their times. One thread at a
// time.
#pragma once

#include <time.h>

#include "fireside/perf_record.h"
#include "fireside/profile/builder.h"

/** Where and when it was recorded. Any text may be "". */
struct saved_machine {
    const char *host, *release, *architecture; // As uname gives them.
    struct timespec ended; // No file that changed later can be the one that ran.
    bool opens_files; // Without it no path is opened, and frames have only a module and an address.
};

#define SAVED_KERNEL_PID (-1)

struct saved_mapping {
    uint64_t start, length, file_offset;
    uint64_t inode;       // 0 if unknown.
    const char *path;     // For the kernel, "[kernel.kallsyms]_text", a module, or a BPF program.
    const char *build_id; // In hex, or "".
};

/** An address that is exact, or one that a call will return to. */
struct saved_address {
    uint64_t address;
    enum { SAVED_USER, SAVED_KERNEL, SAVED_GUEST } space;
    bool is_return;
};

struct saved_processes;

/** The builder must outlive it. */
ALLOCATES struct saved_processes *saved_processes_create(struct builder *builder,
                                                         struct saved_machine machine);
void saved_processes_destroy(struct saved_processes *processes);
DEFINE_AUTO(struct saved_processes, saved_processes_destroy)

void saved_processes_map(struct saved_processes *processes, pid_t pid,
                         const struct saved_mapping *mapping);
/** The child starts with its parent's mappings; or with none, for a parent of 0. */
void saved_processes_start(struct saved_processes *processes, pid_t parent, pid_t child);

/** The stack of a call chain, leaf first. */
stack_id saved_processes_stack(struct saved_processes *processes, pid_t pid,
                               const struct saved_address *chain, size_t count);
/** The same, with the user's callers unwound from the sample's registers and copy of its stack. */
stack_id saved_processes_unwind(struct saved_processes *processes, const struct perf_record *sample,
                                uint64_t register_mask, const struct saved_address *chain,
                                size_t count);
/** The innermost frame at an address in the process or in the kernel. */
frame_id saved_processes_frame(struct saved_processes *processes, pid_t pid, uint64_t address);
/** Adds the hot source and assembly, and warns of the sampled files that could not be used. */
void saved_processes_finish(struct saved_processes *processes);
