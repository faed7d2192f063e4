// The rules for the names and labels that people give to profiles.
#pragma once

#include "fireside/base/error.h"
#include "fireside/profile/header.h"

enum { MAX_NAME_BYTES = 500, MAX_LABELS = 64, MAX_LABEL_KEY_BYTES = 100 };

MUST_USE struct error *name_check(const char *name);
/** Checks an object of labels. */
MUST_USE struct error *labels_check(json_t *labels);
/** Adds "KEY=VALUE" to an object of labels. */
MUST_USE struct error *labels_add(json_t *labels, const char *pair);

/** The name of a profile that was given none: its title or its program's. The caller frees it. */
ALLOCATES char *name_from_summary(const json_t *summary);
/** The labels that were given, which may be null, and as many of the profile's own as fit. */
json_t *labels_with_summary(json_t *given, const json_t *summary);
