// A breakpoint raises SIGTRAP by force: if the thread blocks or ignores that signal, the kernel
// unblocks it and resets its handler before the tracer hears of it. So the tracer follows the mask
// and the handler of each thread that has breakpoints, and puts them back after a hit.
#pragma once

#include "ptrace/tracee.h"

// `thread` is null at a stop where it could not be made to call the kernel.

/** Reads the mask and the handler. False if that has to wait for another kind of stop. */
bool sigtrap_learn(struct tracee *tracee, const struct stopped_thread *thread);
void sigtrap_note_call_exit(struct tracee *tracee, const struct stopped_thread *thread);
/** A signal is about to be delivered, and its handler may block others. */
void sigtrap_note_delivery(struct tracee *tracee, int signal);
/** At a stop that is for neither a call nor a signal. */
void sigtrap_note_pause(struct tracee *tracee, const struct stopped_thread *thread);

/** Whether a breakpoint raised this SIGTRAP. If so, `*signal` is what should still be sent. */
bool sigtrap_is_breakpoint(const struct tracee *tracee, const struct stopped_thread *thread,
                           int *signal);
/** After a hit. False if the handler could not be put back. */
bool sigtrap_restore(struct tracee *tracee, const struct stopped_thread *thread);
