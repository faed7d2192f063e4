// What a comparison found, in the sentences that the terminal and the page both show. They are
// plain text, and the caller frees them.
#pragma once

#include "analysis/diff/comparison.h"

/** "+31%", "−4.2%", "×2.4" or "from 0". */
struct formatted change_format_relative(const struct change *change);
/** The one-sentence verdict. `ranked` is from comparison_rank. */
ALLOCATES char *wording_verdict(const struct comparison *comparison, enum cost_kind kind,
                                const subject_list *ranked);
/** How far to trust the verdict, and what would make it firmer; then the comparison's caveats. */
void wording_notes(const struct comparison *comparison, string_list *notes);
/** Where the function's cost moved to or from, or null if it did not. */
char *wording_move(const struct comparison *comparison, subject_id subject);
/** "+80 ms to +140 ms", or "" if the noise is unknown. */
ALLOCATES char *wording_interval(const struct diff_metric *metric, const struct change *change);
