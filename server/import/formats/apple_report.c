#include "import/formats/apple_report.h"

#include <ctype.h>
#include <time.h>

#include "import/frame_text.h"
#include "import/sample_times.h"
#include "import/text.h"

enum { MAX_KEY_BYTES = 40, UUID_DIGITS = 32 };

struct apple_report apple_report_start(struct import *import)
{
    builder_metric(import->builder, SLICE("samples"), UNIT_SAMPLES, BASIS_COUNTED);
    return (struct apple_report){ .builder = import->builder, .outline.import = import };
}

bool apple_split_field(struct slice line, struct slice *key, struct slice *value)
{
    *value = line;
    *key = slice_take_until(value, ':');
    *value = slice_trim(*value);
    return key->length < line.length && key->length <= MAX_KEY_BYTES && *line.at >= 'A' &&
           *line.at <= 'Z';
}

/** "2021-07-22 14:04:41.982 -0700". */
static void read_start(struct profile *profile, struct slice value)
{
    AUTO(free) char *text = mem_strndup(value.at, value.length);
    struct tm local = { 0 }, zone = { 0 };
    const char *rest = strptime(text, "%Y-%m-%d %H:%M:%S", &local);
    if (!rest || local.tm_year < 70 || !strptime(rest + strcspn(rest, "+-"), "%z", &zone))
        return;
    header_set_start(profile, MIN(timegm(&local) - zone.tm_gmtoff, UINT32_MAX) * NS_PER_SECOND);
}

void apple_read_field(struct apple_report *report, struct slice key, struct slice value)
{
    static const struct {
        const char *key, *field;
    } fields[] = { { "Path", "command" }, { "OS Version", "os" }, { "Hardware model", "cpu" } };
    struct profile *profile = report->builder->profile;
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (slice_is(key, fields[i].key) && !*header_text(profile, fields[i].field))
            header_set_text(profile, fields[i].field, value);
    if (slice_is(key, "Date/Time") && !*header_text(profile, "start"))
        read_start(profile, value);
}

process_id apple_read_process(struct apple_report *report, struct slice value)
{
    uint64_t pid = 0;
    const char *bracket = slice_find(value, " [");
    if (bracket) {
        struct slice digits = slice_between(bracket + 2, slice_end(value));
        slice_take_decimal(&digits, &pid);
        value = slice_between(value.at, bracket);
    }
    return builder_process(report->builder, pid > INT32_MAX ? 0 : (int64_t)pid, value);
}

void apple_read_image(struct apple_report *report, struct slice line)
{
    const char *opening = slice_find(line, " <");
    struct slice rest = slice_between(opening ? opening + 2 : slice_end(line), slice_end(line));
    struct slice uuid = slice_take_until(&rest, '>'), path = slice_trim(rest);
    const char *slash = slice_find_last(path, "/");
    if (!slash)
        return;
    char digits[UUID_DIGITS];
    size_t count = 0;
    for (size_t i = 0; i < uuid.length && count < sizeof digits; i++)
        if (isxdigit((unsigned char)uuid.at[i]))
            digits[count++] = (char)tolower((unsigned char)uuid.at[i]);
    struct builder *builder = report->builder;
    string_id name = builder_string(builder, slice_between(slash + 1, slice_end(path)));
    uint64_t *image = map_slot(&report->images, name);
    if (!*image) {
        *image = (uint64_t)builder_string(builder, path) << 32;
        *image |= builder_string(builder, (struct slice){ digits, count });
    }
}

bool apple_image_is_cut(struct slice line)
{
    // An image's file is named as its identifier is, or as its bundle: Kit.framework/Kit.
    const char *slash = slice_find_last(line, "/");
    if (!slash)
        return slice_starts_with(line, "0") || slice_starts_with(line, "*");
    struct slice before = slice_between(line.at, slash), file = slice_skip(line, before.length + 1);
    AUTO(free) char *identifier = mem_format("%.*s ", SLICE_ARGS(file));
    AUTO(free) char *bundle = mem_format("/%.*s.", SLICE_ARGS(file));
    return !file.length || (!slice_find(before, identifier) && !slice_find(before, bundle));
}

void apple_report_finish(struct apple_report *report)
{
    struct profile *profile = report->builder->profile;
    outline_finish(&report->outline);
    for (module_id module = 1; module < profile->modules.count; module++) {
        const uint64_t *image = map_find(&report->images, profile->modules.path[module]);
        if (image && *image >> 32) {
            profile->modules.path[module] = (string_id)(*image >> 32);
            profile->modules.build_id[module] = (string_id)*image;
        }
    }
    functions_adopt_files(profile);
}

void apple_report_deinit(struct apple_report *report)
{
    outline_deinit(&report->outline);
    map_deinit(&report->images);
}
