// What the call graphs of a profile and of a diff share: all but their costs.
#pragma once

#include "analysis/views/call_diagram.h"
#include "page/reply.h"

struct calls_context {
    const struct source *sources;
    size_t source_count;
    const uint8_t *wanted; // The request's `matches`.
    /** Writes the cost columns of the diagram's nodes, or of its edges. */
    void (*put_costs)(const void *question, const struct call_diagram *diagram, bool is_edges);
    const void *question;
};

/** The members of the answer to `calls`. */
MUST_USE struct error *reply_calls(struct reply *reply, const struct params *params,
                                   const struct calls_context *calls);
