#include "runtime/python_code.h"

#include <sys/uio.h>
#include <unistr.h>

#include "binary/sorted.h"
#include "fireside/base/cursor.h"
#include "fireside/base/sink.h"
#include "process/process_memory.h"

enum {
    OBJECT_TYPE = 8,
    OBJECT_LENGTH = 16,
    STRING_STATE = 32,
    BYTES_DATA = 32,
    CODE_HEAD_BYTES = 144
};
enum { STATE_COMPACT = 1 << 5, STATE_ASCII = 1 << 6 };
enum {
    LONGEST_STRING = 4096,
    LONGEST_LINE_TABLE = 4 << 20,
    MAX_BYTES_HELD = 64 << 20,
    BATCH = 128,
    LONGEST_GAP = 1024 // Less than a page, so that no gap holds one that is not mapped.
};

static void code_destroy(struct python_code *code)
{
    if (!code)
        return;
    free(code->name.text);
    free(code->file.text);
    vec_deinit(&code->lines);
    free(code);
}
DEFINE_AUTO(struct python_code, code_destroy)

void python_codes_deinit(struct python_codes *codes)
{
    struct map_entry entry;
    for (size_t cursor = 0; map_next(&codes->by_address, &cursor, &entry);)
        code_destroy((struct python_code *)(uintptr_t)entry.value);
    map_deinit(&codes->by_address);
    codes->bytes_held = 0;
}

static bool read_string(const struct python_layout *layout, pid_t tid, uint64_t object,
                        struct python_string *out)
{
    char head[STRING_STATE + 1];
    if (read_process_memory(tid, object, head, sizeof head) != sizeof head)
        return false;
    unsigned state = (uint8_t)head[STRING_STATE], width = state >> 2 & 7;
    uint64_t length = bytes_unsigned((struct slice){ head, sizeof head }, OBJECT_LENGTH, 8);
    if (!(state & STATE_COMPACT) || (width != 1 && width != 2 && width != 4) || length > INT32_MAX)
        return false;
    out->address = object + (state & STATE_ASCII ? layout->ascii_bytes : layout->compact_bytes);
    out->bytes =
        MIN((length + 1) * width, LONGEST_STRING); // With its NUL, so that no longer one matches.
    char data[LONGEST_STRING];
    if (read_process_memory(tid, out->address, data, out->bytes) != out->bytes)
        return false;
    out->hash = hash_bytes(data, out->bytes);
    struct sink text = { 0 };
    for (size_t at = 0; at + width < out->bytes; at += width) {
        uint8_t encoded[4];
        int count = u8_uctomb(encoded,
                              (ucs4_t)bytes_unsigned((struct slice){ data, out->bytes }, at, width),
                              sizeof encoded);
        sink_slice(&text, count > 0 ? (struct slice){ (const char *)encoded, (size_t)count }
                                    : SLICE("\uFFFD"));
    }
    out->text = sink_take_string(&text);
    return true;
}

static void read_lines(const struct python_layout *layout, pid_t tid, uint64_t object,
                       struct python_code *code)
{
    uint64_t length = 0;
    read_process_memory(tid, object + OBJECT_LENGTH, &length, sizeof length);
    length = length > LONGEST_LINE_TABLE ? 0 : length;
    AUTO(free) char *table = mem_alloc(length + 1, 1);
    if (length && read_process_memory(tid, object + BYTES_DATA, table, length) == length)
        python_lines_read((struct slice){ table, length }, layout->minor, code->first_line,
                          &code->lines);
}

/** 0 if it is no code object. */
static uint64_t digest_of(const struct python_process *process, struct slice head)
{
    const struct python_layout *layout = process->layout;
    uint64_t fields[] = {
        bytes_unsigned(head, OBJECT_LENGTH, 8),
        bytes_unsigned(head, layout->code_first_line, 4),
        bytes_unsigned(head, layout->code_name, 8),
        bytes_unsigned(head, layout->code_file, 8),
        bytes_unsigned(head, layout->code_lines, 8),
        layout->code_version ? bytes_unsigned(head, layout->code_version, 4) : 0,
    };
    return bytes_unsigned(head, OBJECT_TYPE, 8) == process->code_type
               ? hash_bytes(fields, sizeof fields) | 1
               : 0;
}

static struct python_code *read_code_object(const struct python_process *process, pid_t tid,
                                            uint64_t address)
{
    const struct python_layout *layout = process->layout;
    char bytes[CODE_HEAD_BYTES];
    struct slice head = { bytes, read_process_memory(tid, address, bytes, sizeof bytes) };
    AUTO(code_destroy) struct python_code *code = NEW(struct python_code);
    code->digest = digest_of(process, head);
    code->first_line = (uint32_t)bytes_unsigned(head, layout->code_first_line, 4);
    if (!code->digest ||
        !read_string(layout, tid, bytes_unsigned(head, layout->code_name, 8), &code->name) ||
        !read_string(layout, tid, bytes_unsigned(head, layout->code_file, 8), &code->file))
        return NULL;
    read_lines(layout, tid, bytes_unsigned(head, layout->code_lines, 8), code);
    code->identity = hash_combine(hash_combine(code->name.hash, code->file.hash), code->first_line);
    return TAKE(code);
}

static uint64_t *slot_of(struct python_codes *codes, const struct python_process *process,
                         uint64_t address)
{
    return map_slot(&codes->by_address, hash_combine(hash_u64(address), (uint64_t)process->pid));
}

/** One piece of memory to read again, and what it must hash to. */
struct check {
    uint64_t address, bytes, hash;
    struct python_code *code;
    bool is_head;
    size_t offset; // In what is read.
};

struct checks {
    struct check all[3 * BATCH];
    size_t count;
};

static void add_string_check(struct checks *checks, struct python_code *code,
                             const struct python_string *string)
{
    checks->all[checks->count++] =
        (struct check){ string->address, string->bytes, string->hash, .code = code };
}

static int compare_checks(const void *a, const void *b)
{
    uint64_t left = ((const struct check *)a)->address, right = ((const struct check *)b)->address;
    return (left > right) - (left < right);
}

/**
 * The kernel looks up and pins the pages of each range apart, which costs more than copying a small
 * gap does. So neighbours share a range. Returns how many ranges there are.
 */
static size_t join_neighbours(struct checks *checks, struct iovec *ranges, size_t *bytes)
{
    qsort(checks->all, checks->count, sizeof *checks->all, compare_checks);
    size_t count = 0;
    uint64_t start = 0, end = 0;
    for (struct check *check = checks->all; check < checks->all + checks->count; check++) {
        if (!count || check->address > end + LONGEST_GAP) {
            start = end = check->address;
            count++;
        }
        uint64_t new_end = MAX(end, check->address + check->bytes);
        *bytes += new_end - end;
        end = new_end;
        check->offset = *bytes - (end - check->address);
        ranges[count - 1] = (struct iovec){ (void *)start, end - start };
    }
    return count;
}

/** Reads them all with one call, and takes the mark off each code object that has changed. */
static void run_checks(struct checks *checks, const struct python_process *process, pid_t tid)
{
    if (!checks->count)
        return;
    struct iovec ranges[COUNT_OF(checks->all)];
    size_t wanted = 0, range_count = join_neighbours(checks, ranges, &wanted);
    AUTO(free) char *bytes = mem_alloc(wanted, 1);
    ssize_t length =
        process_vm_readv(tid, &(struct iovec){ bytes, wanted }, 1, ranges, range_count, 0);
    struct slice all = { bytes, (size_t)MAX(length, 0) };
    bool string_changed = false;
    for (size_t i = 0; i < checks->count; i++) {
        const struct check *check = &checks->all[i];
        struct slice piece = slice_head(slice_skip(all, check->offset), check->bytes);
        if (check->is_head && digest_of(process, piece) != check->hash)
            check->code->checked_at = 0;
        string_changed |= !check->is_head && hash_bytes(piece.at, piece.length) != check->hash;
    }
    for (size_t i = 0; string_changed && i < checks->count; i++) // They share their files' names.
        checks->all[i].code->checked_at = 0;
}

static void check_batch(struct python_codes *codes, const struct python_process *process, pid_t tid,
                        const uint64_t *addresses, size_t count)
{
    struct checks checks;
    checks.count = 0;
    const struct python_string *last_file = NULL;
    for (size_t i = 0; i < count; i++) {
        struct python_code *code =
            (struct python_code *)(uintptr_t)*slot_of(codes, process, addresses[i]);
        if (!code || code->checked_at == codes->check_count)
            continue;
        code->checked_at = codes->check_count;
        checks.all[checks.count++] =
            (struct check){ addresses[i], CODE_HEAD_BYTES, code->digest, code, .is_head = true };
        // With no version to go by, a new object can have the old one's very pointers.
        if (process->layout->code_version)
            continue;
        add_string_check(&checks, code, &code->name);
        if (!last_file || last_file->address != code->file.address ||
            last_file->hash != code->file.hash)
            add_string_check(&checks, code, &code->file);
        last_file = &code->file;
    }
    run_checks(&checks, process, tid);
}

void python_codes_find(struct python_codes *codes, const struct python_process *process, pid_t tid,
                       const uint64_t *addresses, size_t count, const struct python_code **out)
{
    if (codes->bytes_held + codes->by_address.count * sizeof(struct python_code) > MAX_BYTES_HELD)
        python_codes_deinit(codes); // Most of them will be of processes that have ended.
    codes->check_count++;
    for (size_t first = 0; first < count; first += BATCH)
        check_batch(codes, process, tid, addresses + first, MIN(count - first, BATCH));
    for (size_t i = 0; i < count; i++) {
        uint64_t *slot = slot_of(codes, process, addresses[i]);
        struct python_code *code = (struct python_code *)(uintptr_t)*slot;
        if (!code || code->checked_at != codes->check_count) {
            code_destroy(code);
            code = codes->bytes_held / 2 > MAX_BYTES_HELD
                       ? NULL
                       : read_code_object(process, tid, addresses[i]);
            *slot = (uintptr_t)code;
            if (code) {
                code->checked_at = codes->check_count;
                codes->bytes_held += code->name.bytes + code->file.bytes +
                                     code->lines.count * sizeof *code->lines.at;
            }
        }
        out[i] = code;
    }
}

uint32_t python_code_line(const struct python_code *code, int64_t offset)
{
    size_t past = offset < 0 ? 0
                             : count_starting_by(code->lines.at, code->lines.count,
                                                 sizeof *code->lines.at, (uint64_t)offset);
    // A module's first instruction is on line 0.
    return past && code->lines.at[past - 1].line ? code->lines.at[past - 1].line : code->first_line;
}
