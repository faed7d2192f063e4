// Writes a profile as chunked JSON (docs/profile-format.md), all at once or while it grows.
#pragma once

#include "fireside/base/sink.h"
#include "fireside/profile/schema.h"

enum { PROFILE_FORMAT_VERSION = 1 };

/** Start with `{ .sink = sink }`. Rows are written once, so later changes to them are lost. */
struct profile_writer {
    struct sink *sink;
    json_t *header; // As last written; null before the first chunk.
    metric_id metric_count;
    uint32_t rows[TABLE_COUNT];
    bool has_chunks;
};

/**
 * Writes and flushes whatever is new, header fields included. Then it empties the profile's samples
 * and spans, so that a recording's memory does not grow with time.
 */
MUST_USE struct error *profile_writer_drain(struct profile_writer *writer, struct profile *profile);
/** Writes whatever is new, ends the document and flushes. */
MUST_USE struct error *profile_writer_finish(struct profile_writer *writer,
                                             const struct profile *profile);
void profile_writer_deinit(struct profile_writer *writer);
DEFINE_AUTO_IN_PLACE(struct profile_writer, profile_writer_deinit)

MUST_USE struct error *profile_write_json(const struct profile *profile, struct sink *sink);
/** Writes a value of bounded size, compactly or indented, in ASCII. */
void sink_json(struct sink *sink, const json_t *value, bool indented);
