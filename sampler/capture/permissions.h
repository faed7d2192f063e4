// Finds out what the kernel allows, and turns its refusals into the setting responsible and a cure.
#pragma once

#include <sys/types.h>

#include "fireside/base/error.h"

/** What bears on a refusal. */
struct restrictions {
    int paranoid;     // kernel.perf_event_paranoid.
    int ptrace_scope; // kernel.yama.ptrace_scope; 0 without Yama.
    bool has_seccomp_filter, is_root;

    // The process to attach to, or 0 for a child of the recorder.
    pid_t pid;
    pid_t tracer;       // Whoever traces it already.
    bool is_foreign;    // It belongs to another user...
    uid_t owner;        // ...who is this.
    bool is_undumpable; // It is set-user-id, or has asked not to be inspected.
};

struct restrictions restrictions_read(pid_t pid);
/** `failure` is the errno of perf_event_open, or of PTRACE_SEIZE. */
ALLOCATES struct error *explain_perf_refusal(const struct restrictions *restrictions, int failure);
ALLOCATES struct error *explain_ptrace_refusal(const struct restrictions *restrictions,
                                               int failure);

// These may fork, so call them while this process has one thread.

/** Whether this user may sample their own programs with perf. `probe` gives an errno. */
MUST_USE struct error *permissions_check_perf(int (*probe)(void));
/** Whether this user may trace a child. */
MUST_USE struct error *permissions_check_ptrace(void);
