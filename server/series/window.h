// One window that an agent sent becomes a block, and the facts that the catalogue keeps of it.
#pragma once

#include "series/block.h"

enum { MAX_SERIES_LABELS = 64, MAX_SERVICE_BYTES = 200, MAX_FUTURE_SECONDS = 600 };

/** What the server that received a request says of it. */
struct ingest_limits {
    int64_t now;       // In Unix seconds.
    int64_t oldest;    // The earliest start that --keep would not remove at once.
    int64_t max_bytes; // Once decompressed.
};

/** Everything is borrowed. */
struct window {
    const char *service;
    json_t *labels;
    int64_t start, duration_ms; // 0 to take the profile's own.
    struct slice bytes;         // A profile, perhaps compressed.
    const char *format;         // An importer's name, or null.
    /** By metric, or by "" for the only one: {"display-name", "units", "aggregation"}. May be null.
     */
    const json_t *metric_config;
};

/** The outcome of each window is two protobuf fields; the second is absent after a refusal. */
enum {
    // JSON: {service, start, until, key, source, metrics, series}, or {error, kind}. `key` is a
    // word
    // and a space, the same whenever the same window is sent. `source` is a hash of its labels.
    // `series` has each set of labels in it as text, by an id.
    OUTCOME_FACTS = 1,
    OUTCOME_BLOCK = 2,
};

MUST_USE struct error *window_check_service(const char *name);
/** Appends the window's outcome, and never fails, so that a bad one harms no other. */
void window_convert(const struct window *window, const struct ingest_limits *limits,
                    struct sink *out);
/** Appends the plain bytes, whether or not they were compressed. */
MUST_USE struct error *window_unpack(struct slice bytes, const struct ingest_limits *limits,
                                     struct sink *out);
