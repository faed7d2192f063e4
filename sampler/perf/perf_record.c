#include "fireside/perf_record.h"

#include "fireside/base/cursor.h"

enum {
    WORD = 8,
    FIRST_TOOL_RECORD = 64, // From here on, types are the perf tool's and have no sample_id.
    MAX_BUILD_ID_BYTES = 20,
    // PERF_FORMAT_LOST and PERF_RECORD_MISC_MMAP_BUILD_ID, which are newer than some headers.
    FORMAT_LOST = 1 << 4,
    MISC_MMAP_BUILD_ID = 1 << 14,
    SAMPLE_ID_FIELDS = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
                       PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER,
};

static uint64_t word_if(struct cursor *cursor, bool is_present)
{
    return is_present ? cursor_unsigned(cursor, WORD) : 0;
}

static struct slice take_array(struct cursor *cursor, uint64_t count, size_t item_bytes)
{
    cursor->failed |= count > cursor->rest.length / item_bytes;
    struct slice array = slice_head(cursor->rest, cursor->failed ? 0 : count * item_bytes);
    cursor->rest = slice_skip(cursor->rest, array.length);
    return array;
}

static void take_ids(struct cursor *cursor, pid_t *first, pid_t *second)
{
    *first = (pid_t)cursor_unsigned(cursor, sizeof *first);
    *second = (pid_t)cursor_unsigned(cursor, sizeof *second);
}

/** From the thread to the CPU, samples and sample_id agree, but that only a sample has ADDR. */
static void take_common(struct cursor *cursor, uint64_t fields, struct perf_record *out)
{
    if (fields & PERF_SAMPLE_TID)
        take_ids(cursor, &out->pid, &out->tid);
    out->time_ns = (int64_t)word_if(cursor, fields & PERF_SAMPLE_TIME);
    if (fields & PERF_SAMPLE_ADDR)
        out->sample.address = cursor_unsigned(cursor, WORD);
    if (fields & PERF_SAMPLE_ID)
        out->id = cursor_unsigned(cursor, WORD);
    word_if(cursor, fields & PERF_SAMPLE_STREAM_ID);
    if (fields & PERF_SAMPLE_CPU)
        take_ids(cursor, (pid_t *)&out->cpu, &(pid_t){ 0 });
}

static struct slice take_counters(struct cursor *cursor, uint64_t format)
{
    const char *start = cursor->rest.at;
    uint64_t count = format & PERF_FORMAT_GROUP ? cursor_unsigned(cursor, WORD) : 1;
    word_if(cursor, format & PERF_FORMAT_TOTAL_TIME_ENABLED);
    word_if(cursor, format & PERF_FORMAT_TOTAL_TIME_RUNNING);
    size_t words = 1 + (size_t)__builtin_popcountll(format & (PERF_FORMAT_ID | FORMAT_LOST));
    take_array(cursor, count, words * WORD);
    return slice_between(start, cursor->rest.at);
}

static void parse_sample(struct cursor *cursor, const struct perf_event_attr *attributes,
                         struct perf_record *out)
{
    enum { BRANCH_COUNTERS = 1 << 19 }; // PERF_SAMPLE_BRANCH_COUNTERS, since Linux 6.8.
    uint64_t fields = attributes->sample_type, branch_fields = attributes->branch_sample_type;
    out->id = word_if(cursor, fields & PERF_SAMPLE_IDENTIFIER);
    out->sample.ip = word_if(cursor, fields & PERF_SAMPLE_IP);
    take_common(cursor, fields, out);
    out->sample.period = word_if(cursor, fields & PERF_SAMPLE_PERIOD);
    if (fields & PERF_SAMPLE_READ)
        out->sample.counters = take_counters(cursor, attributes->read_format);
    out->sample.callchain =
        take_array(cursor, word_if(cursor, fields & PERF_SAMPLE_CALLCHAIN), WORD);
    if (fields & PERF_SAMPLE_RAW)
        take_array(cursor, cursor_unsigned(cursor, sizeof(uint32_t)), 1);
    if (fields & PERF_SAMPLE_BRANCH_STACK) {
        uint64_t count = cursor_unsigned(cursor, WORD);
        word_if(cursor, branch_fields & PERF_SAMPLE_BRANCH_HW_INDEX);
        out->sample.branches = take_array(cursor, count, sizeof(struct perf_branch_entry));
        take_array(cursor, branch_fields & BRANCH_COUNTERS ? count : 0, WORD);
    }
    out->sample.register_abi = word_if(cursor, fields & PERF_SAMPLE_REGS_USER);
    uint64_t registers = out->sample.register_abi ? attributes->sample_regs_user : 0;
    out->sample.registers = take_array(cursor, (uint64_t)__builtin_popcountll(registers), WORD);
    out->sample.stack_room = word_if(cursor, fields & PERF_SAMPLE_STACK_USER);
    struct slice room = take_array(cursor, out->sample.stack_room, 1);
    out->sample.stack = slice_head(room, word_if(cursor, room.length));
}

static const char *take_name(struct cursor *cursor)
{
    cursor->failed |= !cursor->rest.length || !memchr(cursor->rest.at, '\0', cursor->rest.length);
    return bytes_string(cursor->rest, 0);
}

static void parse_mapping(struct cursor *cursor, struct perf_record *out)
{
    take_ids(cursor, &out->task.pid, &out->task.tid);
    out->task.start = cursor_unsigned(cursor, WORD);
    out->task.length = cursor_unsigned(cursor, WORD);
    out->task.file_offset = cursor_unsigned(cursor, WORD);
    if (out->type == PERF_RECORD_MMAP2) {
        // The device, inode and generation, or else a build id; then the protection and flags.
        struct slice file = take_array(cursor, 4, WORD);
        size_t id_bytes = MIN(bytes_unsigned(file, 0, 1), MAX_BUILD_ID_BYTES);
        if (out->misc & MISC_MMAP_BUILD_ID)
            out->task.build_id = slice_head(slice_skip(file, sizeof(uint32_t)), id_bytes);
        else
            out->task.inode = cursor_unsigned(
                &(struct cursor){ slice_skip(file, WORD), false, cursor->is_big_endian }, WORD);
    }
    out->task.name = take_name(cursor);
}

static void parse_body(struct cursor *cursor, struct perf_record *out)
{
    if (out->type == PERF_RECORD_MMAP || out->type == PERF_RECORD_MMAP2) {
        parse_mapping(cursor, out);
    } else if (out->type == PERF_RECORD_COMM) {
        take_ids(cursor, &out->task.pid, &out->task.tid);
        out->task.name = take_name(cursor);
    } else if (out->type == PERF_RECORD_FORK || out->type == PERF_RECORD_EXIT) {
        take_ids(cursor, &out->task.pid, &out->task.parent_pid);
        take_ids(cursor, &out->task.tid, &out->task.parent_tid);
    } else if (out->type == PERF_RECORD_LOST || out->type == PERF_RECORD_LOST_SAMPLES) {
        word_if(cursor, out->type == PERF_RECORD_LOST);
        out->lost = cursor_unsigned(cursor, WORD);
    }
}

static inline bool parse(const struct perf_event_attr *attributes, struct slice bytes,
                         bool is_swapped, struct perf_record *out)
{
    struct perf_event_header header;
    memset(out, 0, sizeof *out);
    if (bytes.length < sizeof header)
        return false;
    struct cursor start = { bytes, false, is_swapped };
    header.type = out->type = (uint32_t)cursor_unsigned(&start, sizeof header.type);
    out->misc = (uint16_t)cursor_unsigned(&start, sizeof header.misc);
    header.size = out->size = (uint16_t)cursor_unsigned(&start, sizeof header.size);
    if (header.size > bytes.length)
        return false;
    struct cursor body = cursor_at(slice_head(bytes, header.size), sizeof header);
    body.is_big_endian = is_swapped;
    if (header.type == PERF_RECORD_SAMPLE) {
        parse_sample(&body, attributes, out);
        return !body.failed;
    }
    bool has_sample_id = attributes->sample_id_all && header.type < FIRST_TOOL_RECORD;
    uint64_t fields = has_sample_id ? attributes->sample_type & SAMPLE_ID_FIELDS : 0;
    size_t id_bytes = (size_t)__builtin_popcountll(fields) * WORD;
    if (id_bytes > body.rest.length)
        return false;
    struct cursor sample_id = cursor_at(body.rest, body.rest.length - id_bytes);
    sample_id.is_big_endian = is_swapped;
    take_common(&sample_id, fields, out);
    if (fields & PERF_SAMPLE_IDENTIFIER)
        out->id = cursor_unsigned(&sample_id, WORD);
    body.rest.length -= id_bytes;
    parse_body(&body, out);
    return !body.failed;
}

bool perf_record_parse(const struct perf_event_attr *attributes, struct slice bytes,
                       struct perf_record *out)
{
    return parse(attributes, bytes, false, out);
}

bool perf_record_parse_swapped(const struct perf_event_attr *attributes, struct slice bytes,
                               struct perf_record *out)
{
    return parse(attributes, bytes, true, out);
}
