// What a comparison found, in the sentences that the terminal and the page both show. They are
// plain text, and the caller frees them.
#pragma once

#include "analysis/diff/comparison.h"

/** "+31%", "−4.2%", "×2.4" or "from 0". */
struct formatted change_format_relative(const struct change *change);
/** A function's name, short enough for a sentence or a pull request. */
ALLOCATES char *wording_name(const struct comparison *comparison, subject_id subject);
/** The filters as a caption, or null. */
char *wording_scope(const struct comparison *comparison);
/** What the metric's total is of: "the whole run", or under filters "what is kept". Static. */
const char *wording_whole(const struct comparison *comparison);
/** What to call a measure in a table; and the metric's total, or null if a measure says the same.
 */
ALLOCATES char *wording_measure(const struct comparison *comparison, const struct measure *measure);
char *wording_total(const struct comparison *comparison);
/** "slower" or "faster" of a time, else "more" or "less"; or "noise". Static. */
const char *wording_change(enum verdict verdict, const char *unit);
/** The one-sentence verdict. `ranked` is from comparison_rank. */
ALLOCATES char *wording_verdict(const struct comparison *comparison, enum cost_kind kind,
                                const subject_list *ranked);
/** How far to trust the verdict, and what would make it firmer; then the comparison's caveats. */
void wording_notes(const struct comparison *comparison, string_list *notes);
/** What it was called, or where its change only moved to or from; else null. */
char *wording_move(const struct comparison *comparison, subject_id subject, enum cost_kind kind);
/** "+80 ms to +140 ms", or "" if the noise is unknown. */
ALLOCATES char *wording_interval(const char *unit, const struct change *change);
