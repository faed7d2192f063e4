// What the library shows of a profile without opening it. It is worked out once, at the import.
#pragma once

#include "fireside/profile/profile.h"

/**
 * An object with `metric`, `unit`, `total` and `warnings`, and where they are known `title`,
 * `command`, `commit`, `host`, `start`, `format`, `duration_ns`, `samples`, `labels`, `two_sided`,
 * `hottest` ({name, share}) and `preview`. That is a small flame graph: five numbers for each box,
 * which are its row, its left edge and width in thousandths, its hue and its shade. `costs` is the
 * text of analysis/trend/run_costs.h. `unnamed_keys` finds debug files for modules that lack names.
 */
MUST_USE struct error *summary_of_profile(const struct profile *profile, json_t **out);

/** A member that is a string, or "". */
const char *summary_text(const json_t *summary, const char *member);
/** The total for people, with its unit: "2.86 s", "12,361 samples". The caller frees it. */
ALLOCATES char *summary_amount(const json_t *summary);
