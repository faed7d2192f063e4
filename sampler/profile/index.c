// The file is a fixed head, then each column in the schema's order, padded to eight bytes, then the
// header as JSON, then a checksum of all that.
#include "fireside/profile/index.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "fireside/base/vec.h"
#include "fireside/profile/writer.h"

enum { ALIGNMENT = 8 };

struct head {
    char magic[8];
    uint32_t version, has_times, metric_count, default_metric;
    uint64_t string_bytes, header_bytes;
    uint32_t rows[TABLE_COUNT + TABLE_COUNT % 2];
    struct metric metrics[PROFILE_MAX_METRICS];
};

static const char magic[8] = { 'f', 'i', 'r', 'e', '.', 'i', 'd', 'x' };

struct section {
    void **data;
    uint64_t bytes;
};
typedef VEC(struct section) sections;

static void list_sections(struct profile *profile, uint64_t string_bytes, sections *out)
{
    uint64_t per_stack = profile->stacks.count * (uint64_t)sizeof(uint32_t);
    uint64_t starts = (profile->strings.count + (uint64_t)1) * sizeof(uint64_t);
    vec_push(out, (struct section){ (void **)&profile->strings.start, starts });
    vec_push(out, (struct section){ (void **)&profile->strings.bytes, string_bytes });
    vec_push(out, (struct section){ (void **)&profile->stacks.end, per_stack });
    vec_push(out, (struct section){ (void **)&profile->stacks.function, per_stack });
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        for (size_t i = 0; i < table_column_count(profile, table); i++) {
            struct column column = table_column(table, i);
            uint64_t bytes = table_row_count(profile, table) * (uint64_t)column_width(column.type);
            vec_push(out, (struct section){ column_data(profile, &column), bytes });
        }
}

static uint64_t padding_after(uint64_t bytes)
{
    return -bytes % ALIGNMENT;
}

static void write_section(struct sink *sink, XXH3_state_t *checksum, const char *data, size_t bytes)
{
    enum { PIECE = 64 << 10 }; // Small enough for the sink's buffer and the processor's cache.
    static const char zeros[ALIGNMENT];
    for (size_t done = 0; done < bytes; done += PIECE) {
        XXH3_64bits_update(checksum, data + done, MIN(bytes - done, PIECE));
        sink_write(sink, data + done, MIN(bytes - done, PIECE));
    }
    XXH3_64bits_update(checksum, zeros, padding_after(bytes));
    sink_write(sink, zeros, padding_after(bytes));
}

struct error *index_write(const struct profile *profile, struct sink *sink)
{
    AUTO(sink_deinit) struct sink header = { 0 };
    sink_json(&header, profile->header, false);
    struct head head = {
        .version = PROFILE_INDEX_VERSION,
        .has_times = profile->has_times,
        .metric_count = profile->metric_count,
        .default_metric = profile->default_metric,
        .string_bytes = profile->strings.start[profile->strings.count],
        .header_bytes = header.length,
    };
    memcpy(head.magic, magic, sizeof magic);
    memcpy(head.metrics, profile->metrics, sizeof head.metrics);
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        head.rows[table] = table_row_count(profile, table);

    XXH3_state_t checksum;
    XXH3_INITSTATE(&checksum);
    XXH3_64bits_reset(&checksum);
    write_section(sink, &checksum, (const char *)&head, sizeof head);
    AUTO(vec_deinit) sections all = { 0 };
    list_sections((struct profile *)profile, head.string_bytes, &all);
    vec_each (section, &all)
        write_section(sink, &checksum, *section->data, section->bytes);
    write_section(sink, &checksum, header.buffer, header.length);
    uint64_t digest = XXH3_64bits_digest(&checksum);
    sink_write(sink, &digest, sizeof digest);
    return sink_flush(sink);
}

void index_seal(char *bytes, size_t length)
{
    if (length < sizeof(uint64_t))
        return;
    uint64_t digest = XXH3_64bits(bytes, length - sizeof digest);
    memcpy(bytes + length - sizeof digest, &digest, sizeof digest);
}

static struct error *damaged(const char *how)
{
    return error_new(ERROR_BAD_INPUT, "the index is damaged: %s", how);
}

static struct error *point_into_mapping(struct profile *profile, bool verifies)
{
    char *bytes = profile->mapping;
    const struct head *head = profile->mapping;
    uint64_t digest, end = profile->mapping_bytes - sizeof digest, at = sizeof *head;
    if (memcmp(head->magic, magic, sizeof magic) != 0 || head->version != PROFILE_INDEX_VERSION)
        return error_new(ERROR_BAD_INPUT, "the index is of another version");
    memcpy(&digest, bytes + end, sizeof digest);
    if (end % ALIGNMENT || (verifies && digest != XXH3_64bits(bytes, end)))
        return damaged("its checksum is wrong");
    if (head->metric_count > PROFILE_MAX_METRICS)
        return damaged("it has too many metrics");

    profile->has_times = head->has_times;
    profile->metric_count = head->metric_count;
    profile->default_metric = head->default_metric;
    profile->strings.byte_capacity = head->string_bytes;
    memcpy(profile->metrics, head->metrics, sizeof profile->metrics);
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        *table_size(profile, table) = head->rows[table];

    AUTO(vec_deinit) sections all = { 0 };
    void *header = NULL;
    list_sections(profile, head->string_bytes, &all);
    vec_push(&all, (struct section){ &header, head->header_bytes });
    vec_each (section, &all) {
        if (section->bytes > end - at)
            return damaged("it is too short for its tables");
        *section->data = bytes + at;
        at += section->bytes + padding_after(section->bytes);
    }
    profile->header = json_loadb(header, head->header_bytes, JSON_ALLOW_NUL, NULL);
    return json_is_object(profile->header) ? NULL : damaged("its header is not a JSON object");
}

static struct error *map_index(int fd, bool verifies, struct profile **out)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return error_from_errno("cannot read the index");
    if ((uint64_t)status.st_size < sizeof(struct head) + sizeof(uint64_t))
        return damaged("it is cut short");
    void *mapping = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_SHARED | MAP_POPULATE, fd, 0);
    if (mapping == MAP_FAILED)
        return error_from_errno("cannot map the index");
    AUTO(profile_release) struct profile *profile = profile_retain(NEW(struct profile));
    profile->mapping = mapping;
    profile->mapping_bytes = (size_t)status.st_size;
    if ((profile->mapping_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0)) < 0)
        return error_from_errno("cannot keep the index open");
    TRY(point_into_mapping(profile, verifies));
    if (verifies)
        TRY(error_wrap(profile_validate(profile), "the index is damaged"));
    *out = TAKE(profile);
    return NULL;
}

struct error *index_open(int fd, struct profile **out)
{
    return map_index(fd, true, out);
}

struct error *index_reopen(int fd, struct profile **out)
{
    return map_index(fd, false, out);
}
