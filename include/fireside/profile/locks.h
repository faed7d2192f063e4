// What the recorder and the views agree on about locks: which functions take one, and how a lock
// appears in a profile.
#pragma once

#include "fireside/profile/profile.h"

#define METRIC_LOCK_WAIT "lock-wait"
#define METRIC_LOCK_HELD "lock-held"
/** Below this frame is the stack of the holder before, if one was seen. */
#define LOCK_HANDOVER_FRAME "[being handed over]"

/** LOCK_OTHER is any lock that does not record its owner as the C library's do. */
enum lock_kind { LOCK_NONE, LOCK_MUTEX, LOCK_RWLOCK, LOCK_OTHER, LOCK_KIND_COUNT };

/** "mutex", "rwlock" and "lock". */
extern const char *const lock_kind_names[LOCK_KIND_COUNT];

/** The kind of lock that a function of this name takes. */
enum lock_kind lock_taken_by(struct slice function);

/** The stacks of both metrics have the lock as their root: "[mutex NAME]". The caller frees it. */
ALLOCATES char *lock_frame_name(enum lock_kind kind, const char *name);
/** The reverse; LOCK_NONE for the name of anything else. */
enum lock_kind lock_of_frame_name(struct slice frame, struct slice *name);
