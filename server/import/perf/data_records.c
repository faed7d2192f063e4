// perf writes each CPU's buffer in turn, and then marks the end of a round. No later record can be
// older than the newest of the round before last, so only two rounds need be held and sorted.
#include "import/perf/data_records.h"

#include <inttypes.h>
#include <zstd.h>

#include "fireside/base/units.h"
#include "import/id_tables.h"

enum {
    HEADER_BYTES = sizeof(struct perf_event_header),
    UNPACK_BYTES = 128 << 10,
    MAX_ROUND_BYTES = 256 << 20
};
enum {
    FIRST_TOOL_RECORD = 64,
    RECORD_TRACING_DATA = 66,
    RECORD_END_OF_ROUND = 68,
    RECORD_TRACE_INFO = 70,
    RECORD_TRACE,
    RECORD_COUNTS = 76,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED_2 = 83,
    LAST_KNOWN_RECORD = 84,
    FIRST_SIMPLEPERF_RECORD = 1 << 15
};

struct queued {
    int64_t time_ns;
    uint64_t offset; // Among the bytes of all that were ever queued.
    uint32_t size, event;
};

struct reader {
    struct data_header *header;
    record_listener *listener;
    void *context;

    VEC(struct queued) queue;
    struct sink last_round, this_round;
    uint64_t round_offset; // That of this round's first record.
    int64_t newest_ns, safe_ns;

    ZSTD_DCtx *zstd;
    struct sink unpacked; // A record may continue in the next compressed one.
    uint64_t unpacked_total;

    uint64_t trace_kind, trace_bytes;
    size_t malformed, of_unknown_events, of_unknown_types, counts;
};

static bool parse(const struct reader *reader, const struct data_event *event, struct slice bytes,
                  struct perf_record *out)
{
    return (reader->header->is_swapped ? perf_record_parse_swapped
                                       : perf_record_parse)(&event->attributes, bytes, out);
}

static void deliver(struct reader *reader, struct data_event *event, struct slice bytes)
{
    struct perf_record record;
    if (parse(reader, event, bytes, &record))
        reader->listener(reader->context, event, &record, bytes);
    else
        reader->malformed++;
}

/** 0 if it has none. A sample's is near its start, which spares parsing each one twice. */
static int64_t time_of(const struct reader *reader, const struct data_event *event, uint32_t type,
                       struct slice bytes)
{
    uint64_t fields = event->attributes.sample_type;
    struct perf_record record;
    if (type != PERF_RECORD_SAMPLE || !(fields & PERF_SAMPLE_TIME))
        return parse(reader, event, bytes, &record) ? record.time_ns : 0;
    size_t words = !!(fields & PERF_SAMPLE_IDENTIFIER) + !!(fields & PERF_SAMPLE_IP) +
                   !!(fields & PERF_SAMPLE_TID);
    struct cursor cursor =
        data_cursor(reader->header, slice_skip(bytes, HEADER_BYTES + words * sizeof(uint64_t)));
    return (int64_t)cursor_unsigned(&cursor, sizeof(uint64_t));
}

static int by_time(const void *left, const void *right)
{
    const struct queued *a = left, *b = right;
    return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->offset, b->offset);
}

static void sort_queue(struct reader *reader)
{
    for (size_t i = 1; i < reader->queue.count; i++)
        if (reader->queue.at[i].time_ns < reader->queue.at[i - 1].time_ns) {
            vec_sort(&reader->queue, by_time);
            return;
        }
}

static struct slice bytes_of(const struct reader *reader, const struct queued *queued)
{
    bool is_older = queued->offset < reader->round_offset;
    const struct sink *round = is_older ? &reader->last_round : &reader->this_round;
    uint64_t start = reader->round_offset - (is_older ? round->length : 0);
    return (struct slice){ round->buffer + (queued->offset - start), queued->size };
}

/** Delivers all that is as old as the last round's newest, which frees that round's buffer. */
static void end_round(struct reader *reader)
{
    sort_queue(reader);
    size_t kept = 0;
    vec_each (queued, &reader->queue) {
        if (queued->time_ns > reader->safe_ns)
            reader->queue.at[kept++] = *queued;
        else
            deliver(reader, &reader->header->events.at[queued->event], bytes_of(reader, queued));
    }
    reader->queue.count = kept;
    reader->safe_ns = reader->newest_ns;
    reader->round_offset += reader->this_round.length;
    struct sink spare = reader->last_round;
    reader->last_round = reader->this_round;
    reader->this_round = spare;
    reader->this_round.length = 0;
}

static void read_kernel_record(struct reader *reader, uint32_t type, struct slice bytes)
{
    struct data_event *event = data_event_of_record(reader->header, type, bytes);
    int64_t time_ns = event ? time_of(reader, event, type, bytes) : 0;
    // `perf record --off-cpu` gives its sums the largest times there are, to have them come last.
    if (time_ns < 0 && type == PERF_RECORD_SAMPLE)
        time_ns = reader->newest_ns;
    if (!event) {
        reader->of_unknown_events++;
    } else if (time_ns <= 0) {
        deliver(reader, event, bytes);
    } else {
        vec_push(&reader->queue,
                 (struct queued){ time_ns, reader->round_offset + reader->this_round.length,
                                  (uint32_t)bytes.length,
                                  (uint32_t)(event - reader->header->events.at) });
        sink_slice(&reader->this_round, bytes);
        reader->newest_ns = MAX(reader->newest_ns, time_ns);
    }
    if (reader->this_round.length > MAX_ROUND_BYTES) // Old files have no rounds.
        end_round(reader);
}

static void read_record(struct reader *reader, uint32_t type, struct slice bytes)
{
    if (type < FIRST_TOOL_RECORD) {
        read_kernel_record(reader, type, bytes);
    } else if (type == RECORD_END_OF_ROUND) {
        end_round(reader);
    } else if (type == RECORD_TRACE_INFO) {
        struct cursor body = data_cursor(reader->header, slice_skip(bytes, HEADER_BYTES));
        reader->trace_kind = cursor_unsigned(&body, 4);
    } else if (!data_header_read_record(reader->header, type, bytes)) {
        reader->counts += type == RECORD_COUNTS;
        reader->of_unknown_types += type > LAST_KNOWN_RECORD && type < FIRST_SIMPLEPERF_RECORD;
    }
}

/** The size of the record that starts the bytes; HEADER_BYTES if even that much is missing. */
static size_t read_record_header(const struct reader *reader, struct slice bytes, uint32_t *type)
{
    struct cursor cursor = data_cursor(reader->header, bytes);
    *type = (uint32_t)cursor_unsigned(&cursor, 4);
    cursor_unsigned(&cursor, 2);
    size_t size = cursor_unsigned(&cursor, 2);
    return cursor.failed ? HEADER_BYTES : size;
}

/** False if the data is damaged. */
static bool read_unpacked(struct reader *reader)
{
    struct slice rest = sink_contents(&reader->unpacked);
    uint32_t type;
    for (size_t size; (size = read_record_header(reader, rest, &type)) <= rest.length;
         rest = slice_skip(rest, size)) {
        if (size < HEADER_BYTES)
            return false;
        read_record(reader, type, slice_head(rest, size));
    }
    memmove(reader->unpacked.buffer, rest.at, rest.length);
    reader->unpacked.length = rest.length;
    return true;
}

static bool is_too_large(const struct reader *reader)
{
    return reader->unpacked_total > (uint64_t)reader->header->import->options->limits.max_bytes;
}

/** The compressed records together are one zstd stream. False if it is damaged. */
static bool read_compressed(struct reader *reader, uint32_t type, struct slice bytes)
{
    struct cursor body = data_cursor(reader->header, slice_skip(bytes, HEADER_BYTES));
    uint64_t length = type == RECORD_COMPRESSED_2 ? cursor_unsigned(&body, 8) : body.rest.length;
    ZSTD_inBuffer packed = { body.rest.at, MIN(length, body.rest.length), 0 };
    reader->zstd = reader->zstd ?: ZSTD_createDCtx();
    for (bool is_full = true; (is_full || packed.pos < packed.size) && !is_too_large(reader);) {
        sink_make_room(&reader->unpacked, UNPACK_BYTES);
        ZSTD_outBuffer plain = { reader->unpacked.buffer + reader->unpacked.length, UNPACK_BYTES,
                                 0 };
        if (!reader->zstd || ZSTD_isError(ZSTD_decompressStream(reader->zstd, &plain, &packed)))
            return false;
        reader->unpacked.length += plain.pos;
        reader->unpacked_total += plain.pos;
        is_full = plain.pos == plain.size;
        if (!read_unpacked(reader))
            return false;
    }
    return true;
}

/** Two types of record are followed by data that their size leaves out. */
static uint64_t trailing_bytes(struct reader *reader, uint32_t type, struct slice bytes)
{
    struct cursor body = data_cursor(reader->header, slice_skip(bytes, HEADER_BYTES));
    if (type != RECORD_TRACE)
        return type == RECORD_TRACING_DATA ? (cursor_unsigned(&body, 4) + 7) & ~UINT64_C(7) : 0;
    uint64_t count = cursor_unsigned(&body, 8);
    reader->trace_bytes += count;
    return count;
}

static void read_all(struct reader *reader)
{
    struct import *import = reader->header->import;
    struct input *input = import->input;
    while (input_offset(input) < reader->header->records_end && !is_too_large(reader)) {
        uint32_t type;
        size_t size = read_record_header(reader, input_peek(input, HEADER_BYTES), &type);
        struct slice bytes = slice_head(input_peek(input, size), size);
        if (bytes.length < size) {
            if (bytes.length || !reader->header->is_pipe)
                import_cut_short(import);
            return;
        }
        bool is_compressed = type == RECORD_COMPRESSED || type == RECORD_COMPRESSED_2;
        if (size < HEADER_BYTES || (is_compressed && !read_compressed(reader, type, bytes))) {
            header_warn(import->builder->profile,
                        "the record at byte %" PRIu64
                        " is damaged; it and all after it were left out",
                        input_offset(input));
            return;
        }
        if (!is_compressed)
            read_record(reader, type, bytes);
        uint64_t left = trailing_bytes(reader, type, bytes);
        input_skip(input, size);
        for (size_t step; left && (step = MIN(left, input_peek(input, 1).length)); left -= step)
            input_skip(input, step);
        if (left)
            import_cut_short(import);
    }
}

static void add_warnings(const struct reader *reader)
{
    static const char *const traces[] = { "hardware trace", "Intel PT", "Intel BTS",
                                          "CoreSight",      "Arm SPE",  "s390 sampling",
                                          "HiSilicon PTT" };
    struct builder *builder = reader->header->import->builder;
    if (reader->trace_bytes)
        header_warn(builder->profile,
                    "its %s of %s data is not used; 'perf inject --itrace' turns it into samples",
                    format_bytes((double)reader->trace_bytes).text,
                    traces[reader->trace_kind < COUNT_OF(traces) ? reader->trace_kind : 0]);
    warn_of_count(builder, reader->counts, "counts from 'perf stat', which are not used");
    warn_of_count(builder, reader->malformed,
                  "records left out because they do not fit their event's layout");
    warn_of_count(builder, reader->of_unknown_events,
                  "records left out because the file does not describe their event");
    warn_of_count(builder, reader->of_unknown_types,
                  "records from a newer perf, which are not used");
}

struct error *data_records_read(struct data_header *header, record_listener *listener,
                                void *context)
{
    struct reader reader = { .header = header, .listener = listener, .context = context };
    read_all(&reader);
    reader.safe_ns = INT64_MAX;
    end_round(&reader);
    if (reader.unpacked.length || header->is_unfinished)
        import_cut_short(header->import);
    add_warnings(&reader);
    vec_deinit(&reader.queue);
    sink_deinit(&reader.last_round);
    sink_deinit(&reader.this_round);
    sink_deinit(&reader.unpacked);
    ZSTD_freeDCtx(reader.zstd);
    if (is_too_large(&reader))
        return error_new(ERROR_LIMIT, "its contents pass the limit of %s; raise it with --max-size",
                         format_bytes((double)header->import->options->limits.max_bytes).text);
    return NULL;
}
