// Answers the page's questions about a profile, as JSON (docs/page-protocol.md). It knows nothing
// of HTTP: the server and the HTML export both call it, from any thread.
#pragma once

#include "fireside/base/sink.h"
#include "fireside/profile/profile.h"
#include "page/params.h"

/** An unknown question is ERROR_NOT_FOUND, a bad parameter ERROR_USAGE. Discard `out` on error. */
MUST_USE struct error *page_answer(const struct profile *profile, const char *name,
                                   const struct params *params, struct sink *out);

struct selection;
/** The same for a selection that the caller has made; the query in `params` is not read. */
MUST_USE struct error *page_answer_selection(const struct selection *selection, const char *name,
                                             const struct params *params, struct sink *out);
