// Decides what a file is from its first bytes.
#pragma once

#include "import/importer.h"

/** How much of the input is judged. */
enum { DETECT_HEAD_BYTES = 256 << 10 };

struct detection {
    const struct importer *importer; // Null if none claims it.
    enum confidence confidence;
    size_t title_bytes; // Text above a JSON document, which its importer must not see.
};

/** Asks every importer, or only the one given. */
struct detection detect_format(struct slice head, const struct importer *only);
/**
 * Improves on `found` where the telling part lies past the head: anywhere in a JSON document, or
 * below megabytes of comments. The input is left unread.
 */
MUST_USE struct error *detect_beyond_head(struct input *input, struct detection *found);
/** ERROR_USAGE, with the names that there are, if there is none of this name. */
MUST_USE struct error *detect_by_name(const char *name, const struct importer **out);
/** Says why nothing claimed it. */
ALLOCATES struct error *detect_failure(struct slice head);
