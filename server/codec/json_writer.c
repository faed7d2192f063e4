#include "codec/json_writer.h"

#include <math.h>

#include "fireside/base/escape.h"
#include "fireside/profile/writer.h"

struct sink *json_put_raw(struct json_writer *json, const char *key)
{
    if (json->needs_comma)
        sink_char(json->sink, ',');
    json->needs_comma = true;
    if (key) {
        sink_char(json->sink, '"');
        sink_text(json->sink, key);
        sink_text(json->sink, "\":");
    }
    return json->sink;
}

static void open_with(struct json_writer *json, const char *key, char bracket)
{
    sink_char(json_put_raw(json, key), bracket);
    json->needs_comma = false;
}

static void close_with(struct json_writer *json, char bracket)
{
    sink_char(json->sink, bracket);
    json->needs_comma = true;
}

void json_open_object(struct json_writer *json, const char *key)
{
    open_with(json, key, '{');
}

void json_close_object(struct json_writer *json)
{
    close_with(json, '}');
}

void json_open_array(struct json_writer *json, const char *key)
{
    open_with(json, key, '[');
}

void json_close_array(struct json_writer *json)
{
    close_with(json, ']');
}

void json_put_int(struct json_writer *json, const char *key, int64_t value)
{
    sink_int(json_put_raw(json, key), value);
}

void json_put_real(struct json_writer *json, const char *key, double value, int digits)
{
    if (!isfinite(value))
        json_put_text(json, key, NULL);
    else if (fabs(value) < 0x1p62 && value == trunc(value))
        json_put_int(json, key, (int64_t)value);
    else
        sink_printf(json_put_raw(json, key), "%.*g", digits, value);
}

void json_put_bool(struct json_writer *json, const char *key, bool value)
{
    sink_text(json_put_raw(json, key), value ? "true" : "false");
}

void json_put_text(struct json_writer *json, const char *key, const char *text)
{
    if (text)
        escape_json(json_put_raw(json, key), text);
    else
        sink_text(json_put_raw(json, key), "null");
}

void json_put_value(struct json_writer *json, const char *key, const json_t *value)
{
    sink_json(json_put_raw(json, key), value ? value : json_null(), false);
}
