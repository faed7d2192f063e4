#include "fireside/profile/header.h"

#include "fireside/base/escape.h"

json_t *json_text(struct slice text)
{
    AUTO(free) char *mended = utf8_mend(text);
    return json_string(mended);
}

void header_set_text(struct profile *profile, const char *field, struct slice text)
{
    json_object_set_new(profile->header, field, json_text(text));
}

void header_set_integer(struct profile *profile, const char *field, int64_t value)
{
    json_object_set_new(profile->header, field, json_integer(value));
}

void header_set_flag(struct profile *profile, const char *field)
{
    json_object_set_new(profile->header, field, json_true());
}

void header_set_label(struct profile *profile, struct slice key, struct slice value)
{
    if (!json_is_object(json_object_get(profile->header, "labels")))
        json_object_set_new(profile->header, "labels", json_object());
    AUTO(free) char *mended = utf8_mend(key);
    json_object_set_new(json_object_get(profile->header, "labels"), mended, json_text(value));
}

void header_warn(struct profile *profile, const char *format, ...)
{
    AUTO(free) char *warning = FORMAT_ARGUMENTS(format);
    if (!json_is_array(json_object_get(profile->header, "warnings")))
        json_object_set_new(profile->header, "warnings", json_array());
    json_array_append_new(json_object_get(profile->header, "warnings"),
                          json_text(slice_of(warning)));
}

static const char *text_of(const json_t *value)
{
    return json_is_string(value) ? json_string_value(value) : "";
}

const char *header_text(const struct profile *profile, const char *field)
{
    return text_of(json_object_get(profile->header, field));
}

int64_t header_integer(const struct profile *profile, const char *field)
{
    return json_integer_value(json_object_get(profile->header, field));
}

bool header_flag(const struct profile *profile, const char *field)
{
    return json_is_true(json_object_get(profile->header, field));
}

const char *header_warning(const struct profile *profile, size_t index)
{
    const json_t *warning = json_array_get(json_object_get(profile->header, "warnings"), index);
    return warning ? text_of(warning) : NULL;
}

char *header_command_line(const struct profile *profile)
{
    const json_t *command = json_object_get(profile->header, "command");
    struct sink line = { 0 };
    sink_text(&line, text_of(command)); // An imported file may know only the whole line.
    for (size_t i = 0; i < json_array_size(command); i++) {
        sink_text(&line, i ? " " : "");
        escape_shell(&line, text_of(json_array_get(command, i)));
    }
    return sink_take_string(&line);
}
