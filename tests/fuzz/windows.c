// What agents send, and the blocks in which it is stored.
#include <zstd.h>

#include "codec/protobuf.h"
#include "series/chart.h"
#include "series/compact.h"
#include "series/merge.h"
#include "series/pyroscope.h"
#include "targets.h"

static const int64_t NOW = 1800000000;

/** The sum of the first record's first metric, or -1 if the blocks cannot be read. */
static int64_t total_of(struct slice blocks, json_t **metric)
{
    AUTO(range_deinit) struct range range = { mem_strdup("fuzz"), .until = 2 * NOW };
    AUTO(scan_deinit) struct scan scan = { &range, blocks, .with_rows = false };
    if (!*metric && scan_next(&scan))
        *metric = json_deep_copy(kind_metric(scan.kind, 0));
    if (!*metric)
        return -1;
    range.metric = mem_strdup(label_value(*metric, NULL, "name"));
    AUTO(sink_deinit) struct sink chart = { 0 };
    error_free(chart_write(&range, (struct chart_request){ NOW / 10, "host", "main", false },
                           blocks, &chart));
    AUTO(profile_release) struct profile *profile = NULL;
    AUTO(error_free) struct error *error = series_merge(&range, *metric, blocks, &profile);
    return error ? -1 : profile_metric_total(profile, profile->default_metric);
}

/** A window that was accepted must have the same sum at every level. */
static void check_block(struct slice block, bool is_sound)
{
    AUTO(json_decref) json_t *metric = NULL;
    int64_t total = total_of(block, &metric);
    REQUIRE(total >= 0 || !is_sound);
    for (enum series_level level = LEVEL_FINE; level <= LEVEL_HOUR; level++) {
        AUTO(sink_deinit) struct sink compacted = { 0 };
        AUTO(error_free) struct error *error = series_compact(level, 0, block, &compacted);
        REQUIRE(!is_sound || (!error && total_of(sink_contents(&compacted), &metric) == total));
    }
}

/** The first byte says which protocol the rest is in. */
void fuzz_push(struct slice bytes)
{
    static const char *const types[] = { "application/proto", "application/json",
                                         "multipart/form-data; boundary=b", "" };
    struct ingest_limits limits = { NOW, 0, 1 << 20 };
    size_t type = bytes.length ? (uint8_t)bytes.at[0] % COUNT_OF(types) : 0;
    struct params params = { &(struct param){ "name", "fuzz{host=a}" }, 1 };
    AUTO(sink_deinit) struct sink outcomes = { 0 };
    error_free(type < 2 ? pyroscope_push(types[type], slice_skip(bytes, 1), &limits, &outcomes)
                        : pyroscope_ingest(&params, types[type], slice_skip(bytes, 1), &limits,
                                           &outcomes));
    struct slice rest = sink_contents(&outcomes);
    for (struct protobuf_field field; protobuf_take_field(&rest, &field);)
        if (field.number == OUTCOME_BLOCK)
            check_block(field.bytes, true);
}

/** The bytes are a block's sections before compression, as the fields of a protobuf message. */
void fuzz_block(struct slice bytes)
{
    AUTO(sink_deinit) struct sink block = { 0 };
    sink_text(&block, BLOCK_MAGIC);
    for (struct protobuf_field field; protobuf_take_field(&bytes, &field);) {
        size_t room = ZSTD_compressBound(field.bytes.length);
        AUTO(free) char *packed = mem_alloc(room, 1);
        size_t length = ZSTD_compress(packed, room, field.bytes.at, field.bytes.length, 1);
        protobuf_write_varint(&block, length);
        sink_write(&block, packed, length);
    }
    check_block(sink_contents(&block), false);
}
