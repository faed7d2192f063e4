// In a new pid namespace, /proc may still be the outer one's, where every pid means another
// process.
#pragma once

#include "fireside/base/error.h"

/** An error that gives the cure, if so. */
MUST_USE struct error *own_proc_check(void);
/** The same, unless this process can mount a /proc for itself alone. It must have one thread. */
MUST_USE struct error *own_proc_ensure(void);
