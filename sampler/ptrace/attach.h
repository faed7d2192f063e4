// Takes hold of running processes, which stops none of their threads. A thread that is asleep with
// a time-out is not even seized until it wakes: once traced, it would be woken by signals that it
// ignores, and nothing tells how much of its time-out is left.
#pragma once

#include "ptrace/tracee.h"

/** 0, or the errno if none of its threads could be had. */
int attach_process(struct tracee_table *table, pid_t pid);
/** Seizes a thread that has woken, and what it has started meanwhile. False if it has gone. */
bool attach_woken_thread(struct tracee_table *table, struct tracee *tracee);
