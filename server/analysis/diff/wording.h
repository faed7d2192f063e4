// What a comparison found, in the sentences that the terminal and the page both show. They are
// plain text, and the caller frees them.
#pragma once

#include "analysis/diff/comparison.h"

/** "+31%", "-4.2%" or "from 0". */
struct formatted change_format_relative(const struct change *change);
/** The one-sentence verdict. `ranked` is from comparison_rank. */
ALLOCATES char *wording_verdict(const struct comparison *comparison, enum cost_kind kind,
                                const subject_list *ranked);
/** How far to trust the verdict, and what would make it firmer; then the comparison's caveats. */
void wording_notes(const struct comparison *comparison, string_list *notes);
/** A caveat about one function, or null. */
char *wording_function_note(const struct comparison *comparison, subject_id subject);
