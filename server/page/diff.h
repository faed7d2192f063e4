// Answers the page's questions about two sets of runs, as page.h does about one profile. It knows
// nothing of HTTP, and any thread may call it.
#pragma once

#include "fireside/base/sink.h"
#include "fireside/profile/profile.h"
#include "page/params.h"

/**
 * Each side has at least one run; the profiles are borrowed. An unknown question is
 * ERROR_NOT_FOUND, and a bad parameter or sides that cannot be compared ERROR_USAGE. Discard `out`
 * on error.
 */
MUST_USE struct error *page_answer_diff(struct profile *const *base, size_t base_count,
                                        struct profile *const *new, size_t new_count,
                                        const char *name, const struct params *params,
                                        struct sink *out);

struct comparison;
/** The comparison that the parameters ask for, through the cache. */
MUST_USE struct error *page_compare(struct profile *const *base, size_t base_count,
                                    struct profile *const *new, size_t new_count,
                                    const struct params *params, struct comparison **out);
/** The same for a comparison that the caller has made; the query in `params` is not read. */
MUST_USE struct error *page_answer_comparison(const struct comparison *comparison, const char *name,
                                              const struct params *params, struct sink *out);
