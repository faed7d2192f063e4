// Errors are values: a function that can fail returns `struct error *`, null on success, and the
// caller owns it. Only the command line and HTTP turn a kind into an exit code or a status.
#pragma once

#include "fireside/base/memory.h"

enum error_kind {
    ERROR_SYSTEM,    // The operating system or a library failed.
    ERROR_USAGE,     // A flag, parameter or query is wrong.
    ERROR_BAD_INPUT, // The bytes are not a readable profile.
    ERROR_NOT_FOUND,
    ERROR_DENIED,
    ERROR_LIMIT,       // The message names the limit, and the flag that raises it.
    ERROR_UNAVAILABLE, // Something is busy or away; the same request may succeed later.
    ERROR_NO_SPACE,
};

struct error {
    enum error_kind kind;
    char *message; // Lower case, no full stop: the place, the cause, then the cure.
};

ALLOCATES PRINTF_LIKE(2) struct error *error_new(enum error_kind kind, const char *format, ...);
/** "<formatted>: <strerror(errno)>", of the kind that errno suggests. */
ALLOCATES PRINTF_LIKE(1) struct error *error_from_errno(const char *format, ...);
/** Puts "<formatted>: " before the message. Null passes through. */
MUST_USE PRINTF_LIKE(2) struct error *error_wrap(struct error *error, const char *format, ...);
/** Accepts null. */
void error_free(struct error *error);
DEFINE_AUTO(struct error, error_free)

/** Returns the error from the calling function, if there is one. */
#define TRY(expression)                                                                            \
    do {                                                                                           \
        struct error *tried_ = (expression);                                                       \
        if (tried_)                                                                                \
            return tried_;                                                                         \
    } while (0)
