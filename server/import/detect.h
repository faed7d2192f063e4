// Decides what a file is from its first bytes.
#pragma once

#include "import/importer.h"

/** How much of the input is judged. */
enum { DETECT_HEAD_BYTES = 256 << 10 };

#define DETECT_INSTRUMENTS_TRACE                                                                   \
    "this is an Instruments trace; in Instruments, select the roots of the call tree, choose "     \
    "Edit > Deep Copy, run 'pbpaste > profile.txt' and use that"

struct detection {
    const struct importer *importer; // Null if none claims it.
    size_t title_bytes;              // Text above a JSON document, which its importer must not see.
};

/** Asks every importer, or only the one given. */
struct detection detect_format(struct slice head, const struct importer *only);
/** ERROR_USAGE, with the names that there are, if there is none of this name. */
MUST_USE struct error *detect_by_name(const char *name, const struct importer **out);
/** For a file that we recognise and do not read: what it is, and how to make one that we do. */
MUST_USE struct error *detect_foreign(struct slice head);
/** Says why nothing claimed it. */
ALLOCATES struct error *detect_failure(struct slice head);
bool detect_is_perf_data(struct slice head);
