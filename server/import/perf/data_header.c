// The layouts are those of tools/perf/Documentation/perf.data-file-format.txt in Linux.
#include "import/perf/data_header.h"

#include <inttypes.h>

#include "import/perf/event_names.h"

enum {
    WORD = 8,
    PIPE_HEADER_BYTES = 16,
    FILE_HEADER_BYTES = 104,
    OLD_HEADER_BYTES = 72,
    SECTION_BYTES = 16,
    FEATURE_BITS = 256,
    MAX_SECTION_BYTES = 256 << 20,
    MAX_EVENTS = 1 << 16,
    BUILD_ID_BYTES = 20
};
enum {
    FEATURE_BUILD_ID = 2,
    FEATURE_HOST,
    FEATURE_RELEASE,
    FEATURE_VERSION,
    FEATURE_ARCHITECTURE,
    FEATURE_CPU_COUNT,
    FEATURE_CPU,
    FEATURE_COMMAND = 11,
    FEATURE_EVENTS,
    FEATURE_FOLDER = 24,
    FEATURE_SIMPLEPERF_FILES = 128,
    FEATURE_SIMPLEPERF_FILES_2 = 132
};
enum {
    RECORD_ATTRIBUTES = 64,
    RECORD_EVENT_TYPE,
    RECORD_BUILD_ID = 67,
    RECORD_ID_INDEX = 69,
    RECORD_EVENT_UPDATE = 78,
    RECORD_FEATURE = 80
};

struct section {
    uint64_t offset, size;
};

static struct section take_section(struct cursor *cursor)
{
    uint64_t offset = cursor_unsigned(cursor, WORD);
    return (struct section){ offset, cursor_unsigned(cursor, WORD) };
}

static struct slice take_bytes(struct cursor *cursor, uint64_t count)
{
    struct slice bytes = slice_head(cursor->rest, count);
    cursor->failed |= bytes.length < count;
    cursor->rest = slice_skip(cursor->rest, count);
    return bytes;
}

static struct slice before_nul(struct slice bytes)
{
    return slice_take_until(&bytes, '\0');
}

static struct slice take_string(struct cursor *cursor)
{
    return before_nul(take_bytes(cursor, cursor_unsigned(cursor, 4)));
}

/** Replaces what `bytes` held. A section that the file lacks in part is short. */
static struct cursor load(const struct data_header *header, struct section section,
                          struct sink *bytes)
{
    bytes->length = 0;
    input_read_at(header->import->input, section.offset,
                  MIN(section.size, (uint64_t)MAX_SECTION_BYTES), bytes);
    return data_cursor(header, sink_contents(bytes));
}

uint64_t data_bit_fields(const struct data_header *header, uint64_t word)
{
    if (!header->is_swapped)
        return word;
    uint64_t reversed = 0;
    for (int bit = 0; bit < 64; bit++)
        reversed |= (word >> bit & 1) << (63 - bit);
    return reversed;
}

/** Only the fields that decide a record's layout or an event's name are kept. */
static struct perf_event_attr parse_attributes(const struct data_header *header, struct slice bytes)
{
    struct cursor cursor = data_cursor(header, bytes);
    struct perf_event_attr attributes = { .type = (uint32_t)cursor_unsigned(&cursor, 4) };
    cursor_unsigned(&cursor, 4);
    attributes.config = cursor_unsigned(&cursor, WORD);
    attributes.sample_period = cursor_unsigned(&cursor, WORD);
    attributes.sample_type = cursor_unsigned(&cursor, WORD);
    attributes.read_format = cursor_unsigned(&cursor, WORD);
    uint64_t flags = data_bit_fields(header, cursor_unsigned(&cursor, WORD));
    memcpy((char *)&attributes + offsetof(struct perf_event_attr, read_format) + WORD, &flags,
           WORD);
    if (header->is_swapped) // Its two bits were reversed with the rest.
        attributes.precise_ip = (attributes.precise_ip >> 1 | attributes.precise_ip << 1) & 3;
    cursor.rest = slice_skip(bytes, offsetof(struct perf_event_attr, branch_sample_type));
    attributes.branch_sample_type = cursor_unsigned(&cursor, WORD);
    attributes.sample_regs_user = cursor_unsigned(&cursor, WORD);
    return attributes;
}

static void add_event(struct data_header *header, struct slice attributes, struct cursor ids)
{
    if (header->events.count == MAX_EVENTS)
        return;
    while (ids.rest.length >= WORD)
        *map_slot(&header->event_of_id, cursor_unsigned(&ids, WORD)) = header->events.count;
    vec_push(&header->events, (struct data_event){ parse_attributes(header, attributes), NULL });
}

static void replace(char **text, struct slice value)
{
    free(*text);
    *text = mem_strndup(value.at, value.length);
}

static void read_event_names(struct data_header *header, struct cursor cursor)
{
    uint64_t count = cursor_unsigned(&cursor, 4), attribute_bytes = cursor_unsigned(&cursor, 4);
    for (size_t i = 0; i < count && !cursor.failed; i++) {
        take_bytes(&cursor, attribute_bytes);
        uint64_t id_count = cursor_unsigned(&cursor, 4);
        struct slice name = take_string(&cursor);
        struct cursor ids = data_cursor(header, take_bytes(&cursor, id_count * WORD));
        struct data_event *event =
            id_count ? data_event_with_id(header, cursor_unsigned(&ids, WORD)) : NULL;
        event = event ?: i < header->events.count ? &header->events.at[i] : NULL;
        if (event && name.length && !cursor.failed)
            replace(&event->name, name);
    }
}

static void read_event_type(struct data_header *header, struct cursor *cursor)
{
    enum { NAME_BYTES = 64 };
    uint64_t config = cursor_unsigned(cursor, WORD);
    string_id name =
        builder_string(header->import->builder, before_nul(take_bytes(cursor, NAME_BYTES)));
    *map_slot(&header->name_of_config, config) = name;
}

char *build_id_to_hex(struct slice bytes)
{
    struct sink hex = { 0 };
    for (size_t i = 0; i < bytes.length; i++)
        sink_printf(&hex, "%02x", (uint8_t)bytes.at[i]);
    return sink_take_string(&hex);
}

/** False at the end of the table. */
static bool take_build_id(struct data_header *header, struct cursor *cursor)
{
    enum { HAS_SIZE = 1 << 15, FIXED_BYTES = 36 };
    cursor_unsigned(cursor, 4);
    uint64_t misc = cursor_unsigned(cursor, 2), size = cursor_unsigned(cursor, 2);
    cursor_unsigned(cursor, 4);
    struct slice id = take_bytes(cursor, BUILD_ID_BYTES + 4);
    struct slice path = before_nul(take_bytes(cursor, size - MIN(size, (uint64_t)FIXED_BYTES)));
    if (cursor->failed || size < FIXED_BYTES)
        return false;
    size_t length =
        misc & HAS_SIZE ? MIN((uint8_t)id.at[BUILD_ID_BYTES], BUILD_ID_BYTES) : BUILD_ID_BYTES;
    while (!(misc & HAS_SIZE) && length && !bytes_unsigned(id, length - 4, 4))
        length -= 4; // Before Linux 5.10 a shorter id was padded with zeros.
    AUTO(free) char *hex = build_id_to_hex(slice_head(id, length));
    uint64_t mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    // The kernel is listed under its vmlinux if perf found one.
    if (mode == PERF_RECORD_MISC_KERNEL && slice_find(path, "vmlinu"))
        path = SLICE("[kernel.kallsyms]");
    if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
        return true;
    string_id text = builder_string(header->import->builder, slice_of(hex));
    *map_slot(&header->build_id_of, hash_bytes(path.at, path.length)) = text;
    return true;
}

static void read_command(struct profile *profile, struct cursor cursor)
{
    enum { MAX_WORDS = 1000 };
    json_t *words = json_array();
    for (uint64_t count = cursor_unsigned(&cursor, 4);
         count-- && cursor.rest.length && json_array_size(words) < MAX_WORDS;)
        json_array_append_new(words, json_text(take_string(&cursor)));
    json_object_set_new(profile->header, "command", words);
}

static void read_feature(struct data_header *header, uint64_t feature, struct cursor cursor)
{
    struct profile *profile = header->import->builder->profile;
    struct slice text = take_string(&(struct cursor){ cursor.rest, false, cursor.is_big_endian });
    if (feature == FEATURE_HOST || feature == FEATURE_RELEASE) {
        replace(feature == FEATURE_HOST ? &header->host : &header->release, text);
        header_set_text(profile, feature == FEATURE_HOST ? "host" : "os", text);
    } else if (feature == FEATURE_ARCHITECTURE) {
        replace(&header->architecture, text);
    } else if (feature == FEATURE_CPU) {
        header_set_text(profile, "cpu", text);
    } else if (feature == FEATURE_COMMAND) {
        read_command(profile, cursor);
    } else if (feature == FEATURE_EVENTS) {
        read_event_names(header, cursor);
    } else if (feature == FEATURE_SIMPLEPERF_FILES || feature == FEATURE_SIMPLEPERF_FILES_2) {
        header_warn(profile, "the names that simpleperf saved in it are not used; for those, open "
                             "the output of its report_sample.py");
    }
    header->is_in_parts |= feature == FEATURE_FOLDER;
    while (feature == FEATURE_BUILD_ID && take_build_id(header, &cursor))
        continue;
}

static void read_features(struct data_header *header, struct cursor bitmap)
{
    AUTO(sink_deinit) struct sink bytes = { 0 };
    uint64_t words[FEATURE_BITS / 64], table_offset = header->records_end;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = cursor_unsigned(&bitmap, WORD);
    // A 32-bit machine of the other byte order wrote halves; perf always names its host.
    for (size_t i = 0, is_halved = header->is_swapped && !(words[0] >> FEATURE_HOST & 1);
         is_halved && i < COUNT_OF(words); i++)
        words[i] = words[i] << 32 | words[i] >> 32;
    for (uint64_t feature = 0; feature < FEATURE_BITS; feature++) {
        if (!(words[feature / 64] >> feature % 64 & 1))
            continue;
        struct cursor entry = load(header, (struct section){ table_offset, SECTION_BYTES }, &bytes);
        struct section section = take_section(&entry);
        table_offset += SECTION_BYTES;
        bool is_wanted = feature >= FEATURE_BUILD_ID && feature <= FEATURE_EVENTS;
        struct cursor contents = load(header, is_wanted ? section : (struct section){ 0 }, &bytes);
        if (entry.failed || (is_wanted && bytes.length < section.size))
            import_cut_short(header->import);
        else
            read_feature(header, feature, contents);
    }
}

static struct error *read_events(struct data_header *header, struct section section,
                                 uint64_t entry_bytes)
{
    AUTO(sink_deinit) struct sink bytes = { 0 };
    AUTO(sink_deinit) struct sink id_bytes = { 0 };
    if (entry_bytes < PERF_ATTR_SIZE_VER0 + SECTION_BYTES)
        return error_new(ERROR_BAD_INPUT,
                         "byte 16: this perf.data is damaged: an event cannot take %" PRIu64
                         " bytes",
                         entry_bytes);
    uint64_t id_room = MAX_SECTION_BYTES;
    for (struct cursor entries = load(header, section, &bytes);
         entries.rest.length >= entry_bytes;) {
        struct slice attributes = take_bytes(&entries, entry_bytes - SECTION_BYTES);
        struct section ids = take_section(&entries);
        add_event(header, attributes,
                  load(header, (struct section){ ids.offset, MIN(ids.size, id_room) }, &id_bytes));
        id_room -= id_bytes.length;
    }
    if (bytes.length < section.size)
        import_cut_short(header->import);
    return NULL;
}

struct error *data_header_read(struct data_header *header)
{
    struct input *input = header->import->input;
    struct slice start = input_peek(input, FILE_HEADER_BYTES);
    header->is_swapped = slice_starts_with(start, "2ELIFREP");
    if (!header->is_swapped && !slice_starts_with(start, "PERFILE2"))
        return error_new(ERROR_BAD_INPUT, "byte 0: a perf.data starts with 'PERFILE2'");
    struct cursor cursor = data_cursor(header, slice_skip(start, WORD));
    uint64_t header_bytes = cursor_unsigned(&cursor, WORD);
    header->records_end = UINT64_MAX;
    header->is_pipe = header_bytes == PIPE_HEADER_BYTES;
    if (header->is_pipe || start.length < FILE_HEADER_BYTES) {
        input_skip(input, header->is_pipe ? PIPE_HEADER_BYTES : start.length);
        header->is_unfinished = !header->is_pipe;
        return NULL;
    }
    AUTO(sink_deinit) struct sink bytes = { 0 };
    AUTO(sink_deinit) struct sink type_bytes = { 0 };
    TRY(input_allow_seeking(input));
    cursor =
        load(header, (struct section){ PIPE_HEADER_BYTES, FILE_HEADER_BYTES - PIPE_HEADER_BYTES },
             &bytes);
    uint64_t entry_bytes = cursor_unsigned(&cursor, WORD);
    TRY(read_events(header, take_section(&cursor), entry_bytes));
    struct section records = take_section(&cursor);
    for (struct cursor types = load(header, take_section(&cursor), &type_bytes); types.rest.length;)
        read_event_type(header, &types);
    header->is_unfinished = !records.size;
    if (records.size)
        header->records_end = records.offset + MIN(records.size, UINT64_MAX - records.offset);
    if (records.size && header_bytes > OLD_HEADER_BYTES)
        read_features(header, cursor);
    input_seek(input, records.offset);
    return NULL;
}

bool data_header_read_record(struct data_header *header, uint32_t type, struct slice record)
{
    enum { UPDATE_NAME = 2 };
    struct cursor body = data_cursor(header, slice_skip(record, sizeof(struct perf_event_header)));
    if (type == RECORD_ATTRIBUTES) {
        struct cursor size = data_cursor(header, slice_skip(body.rest, 4));
        struct slice attributes =
            take_bytes(&body, cursor_unsigned(&size, 4) ?: PERF_ATTR_SIZE_VER0);
        add_event(header, attributes, body);
    } else if (type == RECORD_EVENT_TYPE) {
        read_event_type(header, &body);
    } else if (type == RECORD_BUILD_ID) {
        body.rest = record;
        take_build_id(header, &body);
    } else if (type == RECORD_FEATURE) {
        uint64_t feature = cursor_unsigned(&body, WORD);
        read_feature(header, feature, body);
    } else if (type == RECORD_EVENT_UPDATE) {
        bool is_name = cursor_unsigned(&body, WORD) == UPDATE_NAME;
        struct data_event *event = data_event_with_id(header, cursor_unsigned(&body, WORD));
        if (is_name && event)
            replace(&event->name, before_nul(body.rest));
    } else {
        return false;
    }
    return true;
}

struct data_event *data_event_with_id(const struct data_header *header, uint64_t id)
{
    const uint64_t *index = map_find(&header->event_of_id, id);
    return index ? &header->events.at[*index] : NULL;
}

struct data_event *data_event_of_record(const struct data_header *header, uint32_t type,
                                        struct slice record)
{
    if (header->events.count < 2)
        return header->events.at;
    // perf sees to it that the id is at the same place in every event's records.
    const struct perf_event_attr *first = &header->events.at->attributes;
    uint64_t fields = first->sample_type;
    bool is_sample = type == PERF_RECORD_SAMPLE;
    if (!(fields & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)) ||
        (!is_sample && !first->sample_id_all))
        return header->events.at;
    uint64_t between = is_sample
                           ? PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR
                           : PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
    size_t distance = WORD * (1 + (fields & PERF_SAMPLE_IDENTIFIER
                                       ? 0
                                       : (size_t)__builtin_popcountll(fields & between)));
    struct cursor cursor = data_cursor(
        header,
        slice_skip(record, is_sample ? distance : record.length - MIN(distance, record.length)));
    uint64_t id = cursor_unsigned(&cursor, WORD);
    // What perf itself made up, such as the mappings at the start, has no id.
    return data_event_with_id(header, id) ?: is_sample && id ? NULL : header->events.at;
}

const char *data_event_name(const struct data_header *header, struct data_event *event)
{
    if (event->name)
        return event->name;
    const uint64_t *old = map_find(&header->name_of_config, event->attributes.config);
    bool is_given = old && *old &&
                    (event->attributes.type == PERF_TYPE_TRACEPOINT || header->events.count == 1);
    return event->name =
               is_given
                   ? mem_strdup(profile_text(header->import->builder->profile, (string_id)*old))
                   : perf_event_name(&event->attributes);
}

const char *data_build_id(const struct data_header *header, struct slice path)
{
    const uint64_t *id = map_find(&header->build_id_of, hash_bytes(path.at, path.length));
    return profile_text(header->import->builder->profile, id ? (string_id)*id : 0);
}

void data_header_deinit(struct data_header *header)
{
    vec_each (event, &header->events)
        free(event->name);
    vec_deinit(&header->events);
    free(header->host);
    free(header->release);
    free(header->architecture);
    map_deinit(&header->event_of_id);
    map_deinit(&header->build_id_of);
    map_deinit(&header->name_of_config);
}
