#include "support/importing.h"

#include <stdio.h>

#include "fireside/base/sink.h"
#include "fireside/profile/header.h"

struct profile *imported(struct slice bytes)
{
    struct import_options options = import_defaults();
    struct profile *profile = NULL;
    struct error *error = import_memory(bytes, &options, &profile);
    if (error)
        fail_msg("%s, in:\n%.*s", error->message, SLICE_ARGS(slice_head(bytes, 400)));
    return profile;
}

struct slice file_contents(const char *path)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        fail_msg("cannot open %s", path);
    struct sink bytes = { 0 };
    char piece[4096];
    for (size_t count; (count = fread(piece, 1, sizeof piece, file));)
        sink_write(&bytes, piece, count);
    fclose(file);
    size_t length = bytes.length;
    return (struct slice){ sink_take_string(&bytes), length };
}

struct profile *imported_fixture(const char *name)
{
    AUTO(free) char *path = mem_format("tests/fixtures/%s", name);
    struct slice bytes = file_contents(path);
    AUTO(free) const char *owner = bytes.at;
    return imported(bytes);
}

function_id function_named(const struct profile *profile, const char *name)
{
    for (function_id id = 1; id < profile->functions.count; id++)
        if (strcmp(profile_function_name(profile, id), name) == 0)
            return id;
    fail_msg("there is no function %s", name);
    return 0;
}

void assert_stacks(const struct profile *profile, const char *expected)
{
    AUTO(free) char *stacks = text_of_profile(profile, profile->default_metric);
    assert_string_equal(stacks, expected);
}

void assert_warning(const struct profile *profile, const char *text)
{
    for (size_t i = 0; text && header_warning(profile, i); i++)
        if (strstr(header_warning(profile, i), text))
            return;
    if (text || header_warning(profile, 0))
        fail_msg("expected the warning \"%s\", got: %s", text ?: "",
                 header_warning(profile, 0) ?: "none");
}
